"""The calls into llama.cpp that evaluate a batch, and move a sequence's state."""

import ctypes
from collections.abc import Sequence
from typing import Any

import llama_cpp
import numpy as np

from offline_assistant.errors import ProductError
from offline_assistant.inference.contention import Contention
from offline_assistant.inference.decoder import Logits, Part
from offline_assistant.inference.llama_log import last_error
from offline_assistant.inference.llama_weights import LlamaWeights
from offline_assistant.inference.scheduler import MAX_BATCH, SLOTS
from offline_assistant.inference.speculation import MAX_DRAFT
from offline_assistant.inference.state_files import State


class LlamaContext:
    """Not thread-safe: the decoder's thread owns it."""

    def __init__(self, weights: LlamaWeights, size: int, threads: int) -> None:
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = size
        params.n_batch = params.n_ubatch = MAX_BATCH
        params.n_seq_max = SLOTS
        params.n_outputs_max = params.n_outputs_max_per_seq = max(SLOTS, MAX_DRAFT + 1)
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

    def decode(self, parts: Sequence[Part]) -> list[list[Logits]]:
        batch, row, wanted_rows = self._batch, 0, []
        for part in parts:
            end = row + len(part.tokens)
            wanted_rows.append(range(end - part.outputs, end))
            for position, token in enumerate(part.tokens, part.position):
                batch.token[row], batch.pos[row], batch.logits[row] = token, position, row in wanted_rows[-1]
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, part.slot
                row += 1
        batch.n_tokens = row
        if status := llama_cpp.llama_decode(self.handle, batch):
            raise ProductError(f"llama.cpp could not evaluate a batch (status {status}: {last_error()}).")
        return [list(map(self._logits, rows)) for rows in wanted_rows]

    def _logits(self, row: int) -> Logits:
        pointer: Any = llama_cpp.llama_get_logits_ith(self.handle, row)
        return np.ctypeslib.as_array(pointer, (self._vocabulary_size,))

    def use_threads(self, threads: int) -> None:
        llama_cpp.llama_set_n_threads(self.handle, threads, threads)

    def truncate(self, slot: int, length: int) -> None:
        if not llama_cpp.llama_memory_seq_rm(self._memory, slot, length or -1, -1):
            raise ProductError("llama.cpp could not rewind this model's state.")

    def save(self, slot: int) -> State:
        state = np.empty(llama_cpp.llama_state_seq_get_size(self.handle, slot), np.uint8)
        # On a failure this is empty, and `restore` then refuses it.
        return state[: llama_cpp.llama_state_seq_get_data(self.handle, _pointer(state), state.size, slot)]

    def restore(self, slot: int, state: State) -> bool:
        return bool(llama_cpp.llama_state_seq_set_data(self.handle, _pointer(state), state.size, slot))

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self.handle)


class YieldingContext(LlamaContext):
    """Uses fewer threads while other programs keep cores busy."""

    def __init__(self, weights: LlamaWeights, size: int, threads: int) -> None:
        super().__init__(weights, size, threads)
        self._contention = Contention(threads)

    def decode(self, parts: Sequence[Part]) -> list[list[Logits]]:
        self.use_threads(self._contention.threads())
        return super().decode(parts)


def _pointer(state: State) -> Any:
    return state.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
