"""Gathers this installation as wheels, at the very versions that run here."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from itertools import chain
from pathlib import Path

import platformdirs
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from offline_assistant.errors import ProductError
from offline_assistant.hub.catalog import catalog_path
from offline_assistant.terminal import console

PROJECT, LLAMA = "offline-assistant", "llama-cpp-python"
# One library for each generation of CPU, of which the best is chosen at start.
_PORTABLE = (
    "-DLLAVA_BUILD=OFF -DLLAMA_OPENSSL=OFF -DGGML_NATIVE=OFF -DGGML_BACKEND_DL=ON -DGGML_CPU_ALL_VARIANTS=ON "
    "-DCMAKE_INSTALL_BINDIR=llama_cpp/lib"
)
# The usual build needs libGL, which servers often lack.
_REPLACED = {"opencv-python": "opencv-python-headless"}
_TORCH_INDEX = "https://download.pytorch.org/whl/"


def dependencies() -> dict[str, str]:
    """Name to installed version, for all that the project needs, however indirectly."""
    versions: dict[str, str] = {}
    waiting, seen = [(PROJECT, "")], set()
    while waiting:
        seen.add(wanted := waiting.pop())
        name, extra = wanted
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            installed = metadata.distribution(_REPLACED.get(name, name))
        versions[_REPLACED.get(name, name)] = installed.version
        for needed in map(Requirement, installed.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                waiting += {(str(canonicalize_name(needed.name)), each) for each in ("", *needed.extras)} - seen
    del versions[PROJECT]
    return versions


def least_python_patch() -> int:
    """Some packages refuse the early patch releases of this Python."""
    stated = (
        found.metadata.get_all("Requires-Python", [])
        for name in dependencies()
        for found in metadata.distributions(name=name)
    )
    accepted = SpecifierSet(",".join(chain.from_iterable(stated)))
    major, minor, own = sys.version_info[:3]
    return next((patch for patch in range(own) if f"{major}.{minor}.{patch}" in accepted), own)


def gather(folder: Path) -> None:
    folder.mkdir()
    versions = dependencies()
    llama = _portable_llama(versions.pop(LLAMA))
    shutil.copyfile(llama, folder / llama.name)
    console.print(f"Fetching {len(versions)} packages.")
    torch = versions.pop("torch")
    _make_wheels(folder, *(f"{name}=={version}" for name, version in versions.items()))
    try:
        _make_wheels(folder, f"torch=={torch}")
    except ProductError:
        if "+" not in torch:
            raise
        _make_wheels(folder, f"torch=={torch}", "--index-url", _TORCH_INDEX + torch.partition("+")[2])
    _pack_project(folder)


def _portable_llama(version: str) -> Path:
    """Kept for the next bundle. pip's own cache would give the build for this CPU alone."""
    options = f"{_PORTABLE} {os.environ.get('CMAKE_ARGS', '')}"
    key = hashlib.sha256(f"{version} {options}".encode()).hexdigest()[:12]
    folder = platformdirs.user_cache_path(PROJECT) / f"portable-llama-{key}"
    if not list(folder.glob("*.whl")):
        console.print("Compiling llama.cpp for every CPU of this architecture. It takes up to half an hour, once.")
        with tempfile.TemporaryDirectory() as scratch:
            _make_wheels(
                folder, f"{LLAMA}=={version}", "--no-binary", LLAMA, "--cache-dir", scratch, CMAKE_ARGS=options
            )
    return next(folder.glob("*.whl"))


def _make_wheels(folder: Path, *arguments: str, **variables: str) -> None:
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", str(folder), *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, errors="replace")
    if done.returncode:
        errors = [line.strip() for line in done.stderr.splitlines() if "error" in line.lower()]
        raise ProductError(f"pip could not make a wheel: {' '.join(errors[-2:])[:400]}")


def _pack_project(folder: Path) -> None:
    """From the installed files, so that it works alike in a checkout and outside one."""
    package, installed = Path(__file__).parents[1], metadata.distribution(PROJECT)
    stem = f"{package.name}-{installed.version}"
    paths = (path for path in sorted(package.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    contents = {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in paths}
    contents[f"{package.name}/hub/catalog.toml"] = catalog_path().read_bytes()
    for name in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE"):
        contents[f"{stem}.dist-info/{name}"] = str(installed.read_text(name)).encode()
    record = [
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}"
        for name, data in contents.items()
    ]
    contents[f"{stem}.dist-info/RECORD"] = "\n".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in contents.items():
            wheel.writestr(name, data)
