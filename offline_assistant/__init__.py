"""OpenAI's Assistants API, fully offline, in one Python process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from offline_assistant.errors import ProductError

if TYPE_CHECKING:
    from offline_assistant.client.clients import AsyncOpenAI, OpenAI

__all__ = ["AsyncOpenAI", "OpenAI", "ProductError"]


def __getattr__(name: str) -> Any:
    # The SDK takes most of a second to import, which the command line should not pay.
    if name in ("OpenAI", "AsyncOpenAI"):
        return getattr(import_module("offline_assistant.client.clients"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
