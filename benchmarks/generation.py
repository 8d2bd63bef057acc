"""Generation through the engine, beside a bare llama_decode loop. Usage: python -m benchmarks.generation [MODEL]"""

import ctypes
import statistics
import sys
import time
from typing import Any

import llama_cpp
import numpy as np

from benchmarks.common import MODEL, fresh_engine, header, row
from offline_assistant.hub import models
from offline_assistant.inference.llama_weights import LlamaWeights
from offline_assistant.inference.vocabulary import Vocabulary
from offline_assistant.settings import Settings

QUESTION = "Write a long story about a lighthouse keeper."
TOKENS, ROUNDS = 128, 5


def bare_rate(context: Any, vocabulary: Vocabulary, prompt_length: int) -> float:
    """Greedy, with nothing else to do, from the same depth."""
    llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
    tokens, started = (vocabulary.tokenize(QUESTION) * 20)[:prompt_length], 0.0
    for step in range(TOKENS + 1):
        started = time.perf_counter() if step == 1 else started
        array = (ctypes.c_int32 * len(tokens))(*tokens)
        assert llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(array, len(tokens))) == 0
        tokens = [int(np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(context, -1), (vocabulary.size,)).argmax())]
    return TOKENS / (time.perf_counter() - started)


def engine_rate(client: Any) -> tuple[float, int]:
    """From the first streamed token to the last, with the model's default sampling. Also gives the prompt's length."""
    messages, times = [{"role": "user", "content": QUESTION}], []
    options = {"max_tokens": TOKENS + 1, "stream_options": {"include_usage": True}}
    for chunk in client.chat.completions.create(model="gpt-4", messages=messages, stream=True, **options):
        times += [time.perf_counter()] * bool(chunk.choices and chunk.choices[0].delta.content)
    return (chunk.usage.completion_tokens - 1) / (times[-1] - times[0]), chunk.usage.prompt_tokens


def main(name: str) -> None:
    weights = LlamaWeights(models.obtain(name).path)
    parameters = llama_cpp.llama_context_default_params()
    parameters.n_threads = parameters.n_threads_batch = Settings().cpu_threads
    context, vocabulary = llama_cpp.llama_init_from_model(weights.handle, parameters), Vocabulary(weights.handle)
    ours, bare = [], []
    with fresh_engine(name) as (client, _):
        for _ in range(ROUNDS):
            rate, prompt_length = engine_rate(client)
            ours.append(rate)
            bare.append(bare_rate(context, vocabulary, prompt_length))
    header("Model", "Engine, tokens/s", "Bare loop, tokens/s", "Ratio")
    row(name, statistics.median(ours), statistics.median(bare), statistics.median(ours) / statistics.median(bare))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else MODEL)
