"""Writes the folder that carries the program and its weights across an air gap."""

import json
import re
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from email import message_from_bytes
from pathlib import Path

from offline_assistant.errors import ProductError
from offline_assistant.hub import catalog, installer, models, wheels
from offline_assistant.inference import gguf_files
from offline_assistant.terminal import console

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# What the compiled llama.cpp needs of the compiler's own, and a machine with only Python may lack.
_RUNTIME = re.compile(r"(lib(?:gomp|stdc\+\+|gcc_s)\.so\.\d+) => (\S+)")


def write_bundle(out: Path, names: Sequence[str], *, models_only: bool) -> None:
    """`out` appears only once whole."""
    if out.exists():
        raise ProductError(f"{out} already exists. Name a new folder.")
    chosen = [models.obtain(name) for name in names] or [models.obtain(None)]
    partial = out.with_name(f"{out.name}.part")
    (partial / "licences").mkdir(parents=True)
    try:
        _add_models(partial, chosen)
        if not models_only:
            wheels.gather(partial / "wheels")
            _add_licences(partial)
            _add_runtime(partial / "runtime")
        Path(shutil.copyfile(installer.__file__, partial / "install")).chmod(0o755)
        about = None if models_only else installer.this_platform() | {"least_patch": wheels.least_python_patch()}
        (partial / installer.ABOUT).write_text(json.dumps(about))
        console.print("Writing checksums.")
        paths = sorted(filter(Path.is_file, partial.rglob("*")), key=lambda path: (path.name == installer.ABOUT, path))
        lines = [f"{installer.digest(path)}  {path.relative_to(partial).as_posix()}\n" for path in paths]
        (partial / installer.CHECKSUMS).write_text("".join(lines), "utf-8")
        partial.rename(out)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _add_models(folder: Path, chosen: Sequence[models.Weights]) -> None:
    embedding = models.embedding_folder()
    shutil.copytree(embedding, folder / "models" / embedding.name, copy_function=shutil.copyfile)
    notes = [f"{embedding.name}: from {catalog.embedding_source()[0]}. Apache-2.0."]
    notes.append(f"{models.HOSTED_VOCABULARY_FILE}: from {catalog.hosted_vocabulary_repo()}. Apache-2.0.")
    for weights in chosen:
        console.print(f"Copying {weights.name}.")
        gguf_files.check(weights.path)
        for part in gguf_files.parts(weights.path):
            shutil.copyfile(part, folder / "models" / f"{part.stem}.gguf")
        entry = catalog.chat_models().get(weights.name)
        source = (
            f"from {entry.repo}. {entry.licence}." if entry else "not in the catalog. Its publisher has its licence."
        )
        notes.append(f"{weights.name}: {source}")
    (folder / "licences/models.txt").write_text("\n".join(notes) + "\n", "utf-8")
    if (embedding / "LICENSE").exists():
        shutil.copyfile(embedding / "LICENSE", folder / "licences/Apache-2.0.txt")


def _add_licences(folder: Path) -> None:
    summary = []
    for path in sorted(folder.glob("wheels/*.whl")):
        with zipfile.ZipFile(path) as wheel:
            names = wheel.namelist()
            about = message_from_bytes(wheel.read(next(n for n in names if re.fullmatch(r"[^/]+-info/METADATA", n))))
            texts = [
                b"==== %s\n%s\n" % (name.encode(), wheel.read(name))
                for name in names
                if _LICENCE_FILE.match(Path(name).name) and not name.endswith((".py", "/"))
            ]
        classes = [line.rpartition(":: ")[2] for line in about.get_all("Classifier", []) if line.startswith("License")]
        stated = about["License-Expression"] or ", ".join(classes) or str(about["License"] or "see its files")[:80]
        summary.append(f"{about['Name']} {about['Version']}: {' '.join(stated.split())}\n")
        if texts:
            (folder / "licences" / f"{about['Name']}.txt").write_bytes(b"".join(texts))
    summary.append("runtime/: GCC's run-time libraries, GPL-3.0-or-later WITH GCC-exception-3.1\n")
    (folder / "licences/packages.txt").write_text("".join(summary), "utf-8")


def _add_runtime(folder: Path) -> None:
    import llama_cpp

    if shutil.which("ldd"):
        libraries = Path(llama_cpp.__file__).parent.glob("lib/libggml*.so")
        linked = subprocess.run(["ldd", *libraries], capture_output=True, text=True).stdout
        folder.mkdir()
        for name, path in set(_RUNTIME.findall(linked)):
            shutil.copyfile(path, folder / name)
