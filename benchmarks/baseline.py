"""Plain retrieval to compare with: the same embedder in float32, 250-token chunks, and a flat FAISS index."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import faiss
import numpy as np
import platformdirs

from offline_assistant.hub import models
from offline_assistant.reading.sentences import estimate_tokens, sentence_spans
from offline_assistant.retrieval.embedder import load_sentence_transformer

CHUNK_TOKENS = 250
PROMPT = (
    "Context:\n{context}\n\nAnswer briefly from the context. If it does not hold the answer, "
    "say so.\nQuestion: {question}"
)


@cache
def encoder() -> Any:
    return load_sentence_transformer(models.embedding_folder(), "float32")


def chunks_of(text: str) -> Iterator[str]:
    start = end = 0
    for first, last in sentence_spans(text):
        if end > start and estimate_tokens(text[start:last]) > CHUNK_TOKENS:
            yield text[start:end]
            start = first
        end = last
    yield text[start:end]


def cached_vectors(chunks: Sequence[str]) -> Any:
    """For measures of quality alone; timed measures embed afresh."""
    folder = platformdirs.user_cache_path("offline-assistant-tests", ensure_exists=True)
    path = folder / f"baseline-{hashlib.sha256(repr(chunks).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        np.save(path, encoder().encode(list(chunks)))
    return np.load(path)


class Baseline:
    def __init__(self, chunks: Sequence[str], vectors: Any = None) -> None:
        self.chunks = chunks
        vectors = encoder().encode(list(chunks)) if vectors is None else vectors
        self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Baseline":
        chunks = [chunk for text in texts for chunk in chunks_of(text)]
        return cls(chunks, cached_vectors(chunks))

    def ranked(self, query: str, count: int) -> list[int]:
        return [at for at in self._index.search(encoder().encode([query]), count)[1][0].tolist() if at >= 0]

    def search(self, query: str, count: int = 3) -> list[str]:
        return [self.chunks[at] for at in self.ranked(query, count)]

    def answer(self, client: Any, question: str) -> str:
        prompt = PROMPT.format(context="\n\n".join(self.search(question)), question=question)
        messages = [{"role": "user", "content": prompt}]
        reply = client.chat.completions.create(model="gpt-4", messages=messages, temperature=0, max_tokens=256)
        return str(reply.choices[0].message.content)
