"""What this build of llama.cpp can compute on."""

import ctypes
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import llama_cpp

from offline_assistant.inference.llama_log import capture_log

_CPU, _GPUS = 0, (1, 2)
# For the buffers that a batch is computed in, and for other programs.
_RESERVED_BYTES = 1024**3


@dataclass(frozen=True)
class Device:
    name: str
    is_gpu: bool
    free_bytes: int
    total_bytes: int


def _function(name: str, result: Any, *arguments: Any) -> Any:
    # Through libllama: a wheel holds libggml under several names, and each copy would keep its own list of devices.
    return ctypes.CFUNCTYPE(result, *arguments)((name, llama_cpp.llama_cpp._lib))


@cache
def start_backends() -> None:
    """A bundle's build has one library for each kind of CPU, of which ggml loads the best that runs here."""
    capture_log()
    if not _function("ggml_backend_reg_count", ctypes.c_size_t)():
        folder = Path(llama_cpp.__file__).with_name("lib")
        _function("ggml_backend_load_all_from_path", None, ctypes.c_char_p)(bytes(folder))
    llama_cpp.llama_backend_init()


def devices() -> list[Device]:
    start_backends()
    pointer, found = ctypes.c_void_p, []
    for index in range(_function("ggml_backend_dev_count", ctypes.c_size_t)()):
        handle = _function("ggml_backend_dev_get", pointer, ctypes.c_size_t)(index)
        kind = _function("ggml_backend_dev_type", ctypes.c_int, pointer)(handle)
        name = _function("ggml_backend_dev_description", ctypes.c_char_p, pointer)(handle).decode().strip()
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        memory = _function("ggml_backend_dev_memory", None, pointer, pointer, pointer)
        memory(handle, ctypes.byref(free), ctypes.byref(total))
        if kind in (_CPU, *_GPUS):
            found.append(Device(name, kind in _GPUS, free.value, total.value))
    return found


def gpus() -> list[Device]:
    return [device for device in devices() if device.is_gpu]


def cpu_name() -> str:
    return next(device.name for device in devices() if not device.is_gpu)


def features() -> list[str]:
    """The instruction sets and options that the loaded code uses."""
    start_backends()
    return re.findall(r"(\w+) = 1\b", llama_cpp.llama_print_system_info().decode())


def layers_that_fit(available: list[Device], layers: int, needed_bytes: int) -> int:
    """Of `layers`, over which the weights and the state, `needed_bytes` in all, are spread evenly."""
    free = sum(max(0, device.free_bytes - _RESERVED_BYTES) for device in available)
    return min(layers, free * layers // needed_bytes)
