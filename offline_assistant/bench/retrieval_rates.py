"""Times embedding and search, on made-up text whose words are as unevenly common as real ones."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from offline_assistant.bench import corpus
from offline_assistant.bench.model_rates import seconds_of
from offline_assistant.bench.report import Result
from offline_assistant.retrieval.embedder import Embedder

CORPUS_SIZES = (1_000, 10_000, 100_000)
_QUERIES, _EMBEDDED_CHUNKS, _CHUNK_WORDS = 60, 64, 30
_WORDS = ["".join(parts) for parts in product([c + v for c in "kmnrs" for v in "aiou"], repeat=3)]


def retrieval_rates(embedder: Embedder, repeats: int) -> Iterator[Result]:
    random = np.random.default_rng(0)
    chunks = [_sentence(random, _CHUNK_WORDS) for _ in range(CORPUS_SIZES[0])]
    sample = chunks[:_EMBEDDED_CHUNKS]
    tokens = sum(embedder.count_tokens(sample))
    for setting, bulk in (("a few files", False), ("a large backlog", True)):
        vectors = embedder.embed(sample, bulk=bulk)
        values = [tokens / seconds_of(partial(embedder.embed, sample, bulk=bulk)) for _ in range(repeats)]
        yield Result(measure="Embedding", setting=setting, unit="tokens/s", values=values)
    arrays, queries = corpus.extracted("\n\n".join(chunks).encode()), [_sentence(random, 6) for _ in range(_QUERIES)]
    for size in CORPUS_SIZES:
        search = corpus.search_of(corpus.scope_of(corpus.multiplied(arrays, vectors, size, embedder)), embedder)
        search.best(queries[:1], 10)
        times = [[1000 * seconds_of(partial(search.best, [query], 10)) for query in queries] for _ in range(repeats)]
        for name, percentile in (("median", 50), ("95th percentile", 95)):
            values = np.percentile(times, percentile, axis=1).tolist()
            yield Result(measure=f"Search, {name}", setting=f"{size:,} chunks", unit="ms", values=values)


def _sentence(random: np.random.Generator, length: int) -> str:
    return " ".join(_WORDS[rank % len(_WORDS)] for rank in random.zipf(1.2, length)).capitalize() + "."
