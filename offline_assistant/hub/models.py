"""Finds installed weights, and pulls missing ones."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock

from offline_assistant import machine
from offline_assistant.errors import ProductError
from offline_assistant.hub.catalog import CHECKOUT_MODELS, Entry, chat_models, embedding_source, hosted_vocabulary_repo
from offline_assistant.inference import gguf_files
from offline_assistant.settings import models_dir
from offline_assistant.terminal import console

HOSTED_VOCABULARY_FILE = "hosted_tokenizer.json"
SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_ON_THE_HUB = re.compile(r"([\w.-]+/[\w.-]+):(.+\.gguf)", re.IGNORECASE)


@dataclass(frozen=True)
class Weights:
    path: Path
    sampling: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return gguf_files.model_name(self.path.name)

    @property
    def memory_gb(self) -> float:
        """The weights, with room for their state, the embedding model and the system."""
        entry = chat_models().get(self.name)
        return entry.memory_gb if entry else round(gguf_files.size(self.path) / 2**30 * 1.2 + 2, 1)


def installed() -> dict[str, Weights]:
    """Chat models on this machine: the catalog's first, in its order."""
    paths = {
        gguf_files.model_name(path.name): path
        for folder in (CHECKOUT_MODELS, models_dir())
        for path in sorted(folder.glob("*.gguf"))
        if path == gguf_files.parts(path)[0]
    }
    listed = {name: Weights(paths[name], entry.sampling) for name, entry in chat_models().items() if name in paths}
    return listed | {name: Weights(path) for name, path in paths.items() if name not in listed}


def find(name: str) -> Weights | None:
    """The weights for a name, a GGUF path or `owner/repo:file.gguf`, if they are here."""
    path = Path(name).expanduser()
    if path.suffix.lower() == ".gguf" and path.is_file():
        path = gguf_files.parts(path.absolute())[0]
        return next((weights for weights in installed().values() if weights.path == path), Weights(path))
    if source := _ON_THE_HUB.fullmatch(name):
        weights = installed().get(gguf_files.model_name(source[2]))
        return (
            weights
            if weights and _origin(weights.path).exists() and _origin(weights.path).read_text() == source[1]
            else None
        )
    return installed().get(name) or installed().get(name.lower())


def obtain(name: str | None) -> Weights:
    """The named model, or else the best one here that fits; pulled first if need be."""
    if name is None:
        return min(installed().values(), key=lambda weights: not fits(weights), default=None) or _first_start()
    return find(name) or pull(name)


def fits(model: Entry | Weights) -> bool:
    return machine.memory().total >= model.memory_gb * 2**30


def pull(name: str) -> Weights:
    """Install a model and the embedding model, after which nothing needs the network."""
    entry, path = chat_models().get(name.lower()), Path(name).expanduser()
    with _lock():
        if entry:
            if (name := entry.name) not in installed():
                _fetch(entry, models_dir() / f"{name}.gguf")
        elif path.is_file():
            name = _copy_in(path)
        elif source := _ON_THE_HUB.fullmatch(name):
            name = weights.name if (weights := find(name)) else _fetch_parts(source[1], source[2])
        elif name.lower().endswith(".gguf"):
            raise ProductError(f"There is no model file at {name}.")
        elif name not in installed():
            known = ", ".join(chat_models() | installed())
            raise ProductError(f"Unknown model {name!r}. Choose one of {known}, a .gguf file or owner/repo:file.gguf.")
    embedding_folder()
    return installed()[name]


def remove(weights: Weights) -> None:
    for path in (*gguf_files.parts(weights.path), _origin(weights.path)):
        path.unlink(missing_ok=True)


def embedding_path() -> Path:
    return models_dir() / embedding_source()[0].split("/")[1]


def embedding_folder() -> Path:
    """The embedding model's folder, pulled first if need be."""
    folder = embedding_path()
    if folder.exists():
        return folder
    from offline_assistant.hub.download import Refused, download

    with _lock():
        if not folder.exists():
            repo, files = embedding_source()
            console.print(f"Fetching the embedding model {repo}.")
            partial = folder.with_name(f"{folder.name}.part")
            for file in files:
                download(repo, file, partial / file)
            with suppress(Refused):
                download(hosted_vocabulary_repo(), "tokenizer.json", partial / HOSTED_VOCABULARY_FILE)
            _apart("export", partial)
            partial.rename(folder)
    return folder


def _first_start() -> Weights:
    from offline_assistant.hub.download import Refused

    for entry in chat_models().values():
        if not fits(entry):
            console.print(f"Passing over {entry.name}: it needs {entry.memory_gb:g} GB of memory.")
            continue
        try:
            weights = pull(entry.name)
        except Refused as refusal:
            if entry.name in installed():  # It was the embedding model; another chat model would not help.
                raise
            console.print(f"Passing over {entry.name}. {refusal}")
        else:
            console.print(f"Using {entry.name}: the best catalog model that fits this machine and that the hub serves.")
            return weights
    raise ProductError("The hub refuses every model in the catalog. Name a GGUF file with --model.")


def _fetch(entry: Entry, target: Path) -> None:
    from offline_assistant.hub.download import download

    console.print(f"Fetching {entry.name} ({entry.download_gb:g} GB) into {target.parent}.")
    if entry.file:
        download(entry.repo, entry.file, target)
        return
    source = target.with_name(f"{entry.name}.source")
    for file in SOURCE_FILES:
        download(entry.repo, file, source / file)
    with console.status(f"Converting {entry.name} to GGUF"):
        _apart("convert", source, target, entry.name, str(entry.quantize))
    shutil.rmtree(source)


def _fetch_parts(repo: str, filename: str) -> str:
    from offline_assistant.hub.download import download

    names = gguf_files.part_names(filename)
    targets = _free_places(names)
    # The first part comes last, since it is what makes a model installed.
    for name, target in reversed(list(zip(names, targets, strict=True))):
        _origin(targets[0]).write_text(repo)
        download(repo, name, target)
    try:
        gguf_files.check(targets[0])
    except ProductError:
        remove(Weights(targets[0]))
        raise
    return Weights(targets[0]).name


def _copy_in(path: Path) -> str:
    from offline_assistant.inference.llama_weights import LlamaWeights

    LlamaWeights(path, vocabulary_only=True).close()
    sources = gguf_files.parts(path.absolute())
    if all(weights.path != sources[0] for weights in installed().values()):
        for source, target in reversed(list(zip(sources, _free_places([part.name for part in sources]), strict=True))):
            os.replace(shutil.copyfile(source, f"{target}.part"), target)
    return gguf_files.model_name(path.name)


def _free_places(names: list[str]) -> list[Path]:
    if (name := gguf_files.model_name(names[0])) in installed():
        raise ProductError(f"A model called {name} is already installed. Use it, or `models remove` it first.")
    return [models_dir() / f"{PurePosixPath(name).stem}.gguf" for name in names]


def _origin(path: Path) -> Path:
    """Names the repository, since many hold a file of the same name."""
    return path.with_suffix(".origin")


def _apart(module: str, *arguments: Path | str) -> None:
    """These need torch, which would keep much memory here, and on macOS can crash a process that holds FAISS."""
    command = [sys.executable, "-P", "-m", f"offline_assistant.hub.{module}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or "it was killed, perhaps for lack of memory"
        raise ProductError(f"Could not {module} the model ({cause}). Run it again to resume.")


@contextmanager
def _lock() -> Iterator[None]:
    models_dir().mkdir(parents=True, exist_ok=True)
    with FileLock(models_dir() / ".lock"):
        yield
