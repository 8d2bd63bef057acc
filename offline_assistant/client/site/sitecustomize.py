"""Python runs this at start-up in programs under `offline-assistant exec`. It adapts openai once that is imported."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any


def _adapt(module: Any) -> None:
    shim = importlib.import_module("offline_assistant_shim")
    if module.__name__ != "openai":
        shim.accept_file_ids(module)
    elif hasattr(module, "OpenAI") and os.environ.get("OPENAI_BASE_URL"):
        shim.default_base_url(module, os.environ["OPENAI_BASE_URL"])


class _AfterImport:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in ("openai", "openai.resources.beta"):
            return None
        finders = (finder for finder in sys.meta_path if not isinstance(finder, _AfterImport))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    _adapt(module)

            spec.loader.exec_module = execute_and_adapt
        return spec


def _run_hidden_sitecustomize() -> None:
    """This file hides any that the user's Python has."""
    here = os.path.dirname(os.path.abspath(__file__))
    spec = importlib.machinery.PathFinder.find_spec(
        "sitecustomize", [p for p in sys.path if os.path.abspath(p) != here]
    )
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, _AfterImport())
_run_hidden_sitecustomize()
