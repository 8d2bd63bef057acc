"""Finds installed weights, and pulls missing ones."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from offline_assistant.errors import ProductError
from offline_assistant.hub.catalog import CHECKOUT_MODELS, Entry, chat_models, embedding_source, hosted_vocabulary_repo
from offline_assistant.settings import models_dir
from offline_assistant.terminal import console

HOSTED_VOCABULARY_FILE = "hosted_tokenizer.json"


@dataclass(frozen=True)
class Weights:
    path: Path
    sampling: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.stem


def installed() -> dict[str, Weights]:
    """Chat models on this machine: the catalog's first, in its order."""
    paths = {path.stem: path for folder in (CHECKOUT_MODELS, models_dir()) for path in sorted(folder.glob("*.gguf"))}
    listed = {name: Weights(paths[name], entry.sampling) for name, entry in chat_models().items() if name in paths}
    return listed | {name: Weights(path) for name, path in paths.items() if name not in listed}


def find(name: str) -> Weights | None:
    """The weights for a name or a GGUF path, if they are here."""
    path = Path(name).expanduser()
    if path.suffix.lower() == ".gguf" and path.is_file():
        path = path.absolute()
        return next((weights for weights in installed().values() if weights.path == path), Weights(path))
    return installed().get(name) or installed().get(name.lower())


def obtain(name: str | None) -> Weights:
    """The named model, or else the best one here; pulled first if need be."""
    if name is None:
        return next(iter(installed().values()), None) or _first_start()
    return find(name) or pull(name)


def fits(entry: Entry) -> bool:
    return psutil.virtual_memory().total >= entry.memory_gb * 2**30


def pull(name: str) -> Weights:
    """Fetch a catalog model and the embedding model, after which nothing needs the network."""
    entry = chat_models().get(name.lower())
    if entry is None:
        if name.lower().endswith(".gguf"):
            raise ProductError(f"There is no model file at {name}.")
        known = ", ".join(chat_models() | installed())
        raise ProductError(f"Unknown model {name!r}. Choose one of {known}, or give the path of a .gguf file.")
    with _lock():
        if entry.name not in installed():
            _fetch(entry, models_dir() / f"{entry.name}.gguf")
    embedding_folder()
    return installed()[entry.name]


def embedding_path() -> Path:
    return models_dir() / embedding_source()[0].split("/")[1]


def embedding_folder() -> Path:
    """The embedding model's folder, pulled first if need be."""
    folder = embedding_path()
    if folder.exists():
        return folder
    from offline_assistant.hub.download import Refused, download
    from offline_assistant.hub.export import export_graph

    with _lock():
        if not folder.exists():
            repo, files = embedding_source()
            console.print(f"Fetching the embedding model {repo}.")
            partial = folder.with_name(f"{folder.name}.part")
            for file in files:
                download(repo, file, partial / file)
            with suppress(Refused):
                download(hosted_vocabulary_repo(), "tokenizer.json", partial / HOSTED_VOCABULARY_FILE)
            export_graph(partial)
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
    from offline_assistant.hub.convert import SOURCE_FILES, convert

    source = target.with_name(f"{entry.name}.source")
    for file in SOURCE_FILES:
        download(entry.repo, file, source / file)
    with console.status(f"Converting {entry.name} to GGUF"):
        convert(source, target, entry.name, str(entry.quantize))
    shutil.rmtree(source)


@contextmanager
def _lock() -> Iterator[None]:
    models_dir().mkdir(parents=True, exist_ok=True)
    with FileLock(models_dir() / ".lock"):
        yield
