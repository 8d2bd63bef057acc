"""Keeps llama.cpp's log off the terminal, and remembers its errors for our own messages."""

import ctypes
from collections import deque

import llama_cpp

_ERROR_LEVEL = 4
_errors: deque[str] = deque(maxlen=8)


def _remember(level: int, text: bytes, _: object) -> None:
    if level == _ERROR_LEVEL:
        _errors.append(text.decode(errors="replace").strip())


_callback = llama_cpp.llama_log_callback(_remember)


def capture_log() -> None:
    _errors.clear()
    llama_cpp.llama_log_set(_callback, ctypes.c_void_p())


def last_error() -> str:
    """The first error since `capture_log` is the cause; later ones only repeat that something failed."""
    return _errors[0] if _errors else "llama.cpp gave no reason"
