"""Loads a GGUF file, and sizes its context and its share of the GPU."""

import ctypes
from contextlib import closing
from pathlib import Path
from typing import Any

import llama_cpp

from offline_assistant import machine
from offline_assistant.errors import ProductError
from offline_assistant.inference import devices, gguf_files
from offline_assistant.inference.llama_log import capture_log, last_error

_CONTEXT_STEPS = (32768, 16384, 8192, 4096, 2048)
_SIGNS_OF_A_CUT = ("file bounds", "failed to read", "end of file", "exceeds")


class LlamaWeights:
    def __init__(self, path: Path, gpu_layers: int = 0, *, vocabulary_only: bool = False) -> None:
        gguf_files.check(path)
        self._path, self._gpu_layers = path, gpu_layers
        devices.start_backends()
        capture_log()
        params = llama_cpp.llama_model_default_params()
        params.n_gpu_layers, params.vocab_only = gpu_layers, vocabulary_only
        self.handle: Any = llama_cpp.llama_model_load_from_file(bytes(gguf_files.parts(path)[0]), params)
        if not self.handle and any(sign in last_error() for sign in _SIGNS_OF_A_CUT):
            raise ProductError(f"{path} is cut short or damaged. Fetch or copy it again.")
        if not self.handle:
            raise ProductError(f"Could not load {path} ({last_error()}). Fetch it again, or choose another model.")

    @classmethod
    def placed(cls, path: Path, context: int | None, gpu_layers: int | None) -> "LlamaWeights":
        """With as many layers on the GPU as fit there, unless `gpu_layers` says."""
        gpus, size = devices.gpus(), gguf_files.size(path)
        room = machine.memory().total + sum(gpu.free_bytes for gpu in gpus)
        if size > room:
            raise ProductError(
                f"{path.name} takes {size / 1e9:.1f} GB, and this machine has {room / 1e9:.1f} GB of memory. "
                "Choose a smaller model or quantization; `offline-assistant models list` shows what fits."
            )
        if gpus and gpu_layers is None:
            with closing(cls(path, vocabulary_only=True)) as header:
                state = header.token_bytes() * (context or header.default_context())
                gpu_layers = devices.layers_that_fit(gpus, header.number("block_count") + 1, size + state)
        return cls(path, gpu_layers or 0)

    def metadata(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def number(self, key: str) -> int:
        """One of the architecture's own; 0 if it has none, or one for each layer."""
        value = self.metadata(f"{self.metadata('general.architecture')}.{key}")
        return int(value) if value.isdecimal() else 0

    @property
    def chat_template(self) -> str | None:
        for name in (b"tool_use", None):
            if template := llama_cpp.llama_model_chat_template(self.handle, name):
                return str(template, "utf-8")
        return None

    @property
    def device(self) -> str:
        layers = self.number("block_count") + 1
        names = ", ".join(gpu.name for gpu in devices.gpus() if self._gpu_layers)
        return f"{names} ({min(self._gpu_layers, layers)} of {layers} layers)" if names else devices.cpu_name()

    def token_bytes(self) -> int:
        """The state of one token."""
        heads = self.number("attention.head_count") or 1
        head_size = self.number("attention.key_length") or self.number("embedding_length") // heads
        attending = self.number("block_count") // (self.number("full_attention_interval") or 1)
        return 4 * head_size * (self.number("attention.head_count_kv") or heads) * attending

    def default_context(self) -> int:
        """The largest step within the trained length whose state takes at most an eighth of the memory."""
        affordable = machine.memory().total / 8 / max(1, self.token_bytes())
        size = next((step for step in _CONTEXT_STEPS if step <= affordable), _CONTEXT_STEPS[-1])
        return min(size, self.number("context_length") or size)

    def fingerprint(self, context: int) -> str:
        """Stands for all that shapes saved state."""
        return f"{gguf_files.digest(self._path)} {llama_cpp.__version__} {context} {self.device}"

    def close(self) -> None:
        llama_cpp.llama_model_free(self.handle)
