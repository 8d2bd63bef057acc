"""What an engine is started with. An explicit value beats its OFFLINE_ASSISTANT_<NAME> variable."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from offline_assistant import machine
from offline_assistant.errors import ProductError

_HOME = "offline-assistant"
_LEAST = {"threads": 1, "context": 512, "gpu_layers": 0}


def variable(name: str) -> str | None:
    return os.environ.get(f"OFFLINE_ASSISTANT_{name.upper()}") or None


def models_dir() -> Path:
    """An installation from a bundle has a folder of its own, whoever runs it."""
    bundled = Path(sys.prefix, "share", _HOME, "models")
    usual = bundled if bundled.is_dir() else platformdirs.user_data_path(_HOME) / "models"
    return Path(variable("models_dir") or usual).expanduser().absolute()


@dataclass(frozen=True)
class Settings:
    data_dir: Path = field(default_factory=lambda: platformdirs.user_data_path(_HOME) / "data")
    model: str | None = None
    threads: int | None = None
    context: int | None = None
    gpu_layers: int | None = None
    model_url: str | None = None
    model_key: str | None = field(default=None, repr=False)
    no_sandbox: bool = False
    cell_seconds: float = 120

    @property
    def cpu_threads(self) -> int:
        return self.threads or machine.cores()

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        values = {}
        for name in cls.__dataclass_fields__:
            value = variable(name) if given.get(name) is None else given[name]
            if value is not None:
                values[name] = _parse(name, value)
        return cls(**values)


def _parse(name: str, value: Any) -> Any:
    text = str(value)
    if name == "data_dir":
        return Path(text).expanduser().resolve()
    if name == "no_sandbox":
        return text.lower() in ("1", "true", "yes")
    if name.startswith("model"):
        return text
    least = _LEAST.get(name, 1)
    if not text.isdecimal() or int(text) < least:
        raise ProductError(f"{name.replace('_', '-')} must be a whole number of at least {least}, not {text!r}.")
    return int(text)
