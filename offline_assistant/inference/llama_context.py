"""The calls into llama.cpp: loading weights, evaluating a batch, and moving a sequence's state."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
import psutil

from offline_assistant.errors import ProductError
from offline_assistant.inference.decoder import Logits, Part, State
from offline_assistant.inference.llama_log import capture_log, last_error
from offline_assistant.inference.scheduler import MAX_BATCH, SLOTS

_CONTEXT_STEPS = (32768, 16384, 8192, 4096, 2048)
_ALL_LAYERS = -1


class LlamaWeights:
    def __init__(self, path: Path, gpu_layers: int | None = None, *, vocabulary_only: bool = False) -> None:
        capture_log()
        llama_cpp.llama_backend_init()
        params = llama_cpp.llama_model_default_params()
        params.n_gpu_layers = _ALL_LAYERS if gpu_layers is None else gpu_layers
        params.vocab_only = vocabulary_only
        self.handle: Any = llama_cpp.llama_model_load_from_file(bytes(path), params)
        if not self.handle:
            raise ProductError(f"Could not load {path} ({last_error()}). Fetch it again, or choose another model.")

    def metadata(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    @property
    def chat_template(self) -> str | None:
        for name in (b"tool_use", None):
            if template := llama_cpp.llama_model_chat_template(self.handle, name):
                return str(template, "utf-8")
        return None

    def default_context(self) -> int:
        """The largest step within the trained length whose state takes at most an eighth of the memory."""
        architecture = self.metadata("general.architecture")
        head_size = int(self.metadata(f"{architecture}.attention.key_length") or 0) or (
            llama_cpp.llama_model_n_embd(self.handle) // max(1, llama_cpp.llama_model_n_head(self.handle))
        )
        interval = int(self.metadata(f"{architecture}.full_attention_interval") or 1)
        heads = llama_cpp.llama_model_n_head_kv(self.handle) or llama_cpp.llama_model_n_head(self.handle)
        token_bytes = 4 * head_size * heads * llama_cpp.llama_model_n_layer(self.handle) // interval
        affordable = psutil.virtual_memory().total / 8 / max(1, token_bytes)
        size = next((step for step in _CONTEXT_STEPS if step <= affordable), _CONTEXT_STEPS[-1])
        return min(size, llama_cpp.llama_model_n_ctx_train(self.handle) or size)

    def close(self) -> None:
        llama_cpp.llama_model_free(self.handle)


class LlamaContext:
    """Not thread-safe: the decoder's thread owns it."""

    def __init__(self, weights: LlamaWeights, size: int, threads: int) -> None:
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = size
        params.n_batch = params.n_ubatch = MAX_BATCH
        params.n_seq_max = params.n_outputs_max = SLOTS
        params.n_threads = params.n_threads_batch = threads
        params.kv_unified = True
        params.swa_full = False
        params.no_perf = True
        self.handle: Any = llama_cpp.llama_init_from_model(weights.handle, params)
        if not self.handle:
            raise ProductError(f"Could not make a context of {size} tokens ({last_error()}). Try a smaller --context.")
        self.size = size
        self.can_rewind = not (
            llama_cpp.llama_model_is_recurrent(weights.handle)
            or llama_cpp.llama_model_is_hybrid(weights.handle)
            or llama_cpp.llama_model_n_swa(weights.handle)
        )
        self._memory: Any = llama_cpp.llama_get_memory(self.handle)
        self._batch = llama_cpp.llama_batch_init(MAX_BATCH, 0, 1)
        self._vocabulary_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(weights.handle))

    def decode(self, parts: Sequence[Part]) -> list[Logits | None]:
        batch, row, last_rows = self._batch, 0, []
        for part in parts:
            for offset, token in enumerate(part.tokens):
                batch.token[row], batch.pos[row], batch.logits[row] = token, part.position + offset, False
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, part.slot
                row += 1
            batch.logits[row - 1] = part.wants_logits
            last_rows.append(row - 1)
        batch.n_tokens = row
        if status := llama_cpp.llama_decode(self.handle, batch):
            raise ProductError(f"llama.cpp could not evaluate a batch (status {status}: {last_error()}).")
        return [self._logits(row) if part.wants_logits else None for part, row in zip(parts, last_rows, strict=True)]

    def _logits(self, row: int) -> Logits:
        pointer: Any = llama_cpp.llama_get_logits_ith(self.handle, row)
        return np.ctypeslib.as_array(pointer, (self._vocabulary_size,))

    def truncate(self, slot: int, length: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, slot, length or -1, -1)

    def save(self, slot: int) -> State:
        state = np.empty(llama_cpp.llama_state_seq_get_size(self.handle, slot), np.uint8)
        llama_cpp.llama_state_seq_get_data(self.handle, _pointer(state), state.size, slot)
        return state

    def restore(self, slot: int, state: State) -> bool:
        return bool(llama_cpp.llama_state_seq_set_data(self.handle, _pointer(state), state.size, slot))

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self.handle)


def _pointer(state: State) -> Any:
    return state.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
