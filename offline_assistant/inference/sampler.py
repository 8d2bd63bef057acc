"""Picks a token from logits, through a llama.cpp sampler chain unless the choice is greedy."""

import ctypes
import weakref

import llama_cpp
import numpy as np

from offline_assistant.inference.decoder import Logits
from offline_assistant.inference.model import Sampling

_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
_PENALTY_WINDOW = 4096


class Sampler:
    def __init__(self, sampling: Sampling, vocabulary_size: int) -> None:
        penalties = (sampling.frequency_penalty, sampling.presence_penalty)
        self._chain = None
        if not sampling.temperature and not any(penalties):
            return
        seed = llama_cpp.LLAMA_DEFAULT_SEED if sampling.seed is None else sampling.seed % llama_cpp.LLAMA_DEFAULT_SEED
        stages = [
            llama_cpp.llama_sampler_init_penalties(vocabulary_size, _PENALTY_WINDOW, 1.0, *penalties),
            llama_cpp.llama_sampler_init_top_k(sampling.top_k),
            llama_cpp.llama_sampler_init_temp(sampling.temperature or 0.0),
            llama_cpp.llama_sampler_init_top_p(1.0 if sampling.top_p is None else sampling.top_p, 1),
            llama_cpp.llama_sampler_init_dist(seed),
        ]
        self._chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
        weakref.finalize(self, llama_cpp.llama_sampler_free, self._chain).atexit = False
        for stage in stages:
            llama_cpp.llama_sampler_chain_add(self._chain, stage)
        self._ids = np.arange(vocabulary_size, dtype=np.int32)
        self._candidates = np.zeros(vocabulary_size, _CANDIDATE)

    def pick(self, logits: Logits) -> int:
        if self._chain is None:
            return int(logits.argmax())
        self._candidates["id"], self._candidates["logit"] = self._ids, logits
        pointer = self._candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(pointer, len(logits), -1, False)
        llama_cpp.llama_sampler_apply(self._chain, ctypes.byref(array))
        token = int(array.data[array.selected].id)
        llama_cpp.llama_sampler_accept(self._chain, token)
        return token
