"""The models that can be pulled by name."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

CHECKOUT_MODELS = Path(__file__).parents[2] / "models"


@dataclass(frozen=True)
class Entry:
    name: str
    repo: str
    file: str | None = None
    quantize: str | None = None
    download_gb: float = 0
    memory_gb: float = 0
    summary: str = ""
    licence: str = ""
    sampling: dict[str, Any] = field(default_factory=dict)


def catalog_path() -> Path:
    packaged = Path(__file__).with_name("catalog.toml")
    return packaged if packaged.exists() else CHECKOUT_MODELS / "catalog.toml"


@cache
def _catalog() -> dict[str, Any]:
    return tomllib.loads(catalog_path().read_text("utf-8"))


def chat_models() -> dict[str, Entry]:
    return {name: Entry(name, **fields) for name, fields in _catalog()["chat"].items()}


def hosted_vocabulary_repo() -> str:
    return str(_catalog()["embedding"]["hosted_vocabulary_repo"])


def embedding_source() -> tuple[str, list[str]]:
    """The repository, and the files of it that sentence-transformers needs."""
    return _catalog()["embedding"]["repo"], _catalog()["embedding"]["files"]
