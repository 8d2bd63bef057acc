"""Searchable documents that live in memory alone."""

import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from offline_assistant.retrieval.chunking import DEFAULT_TOKENS
from offline_assistant.retrieval.document import Document, read_arrays
from offline_assistant.retrieval.embedder import Embedder
from offline_assistant.retrieval.extract import extract
from offline_assistant.retrieval.ranking import Scope
from offline_assistant.retrieval.search import Search
from offline_assistant.retrieval.shelf import Shelf
from offline_assistant.store.records import StoreFile

UNSAVED = Path("unsaved.npz")


def extracted(text: bytes) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_bytes(text)
        extract(f"{folder}/text", ".txt", f"{folder}/arrays.npz", DEFAULT_TOKENS, 0)
        return read_arrays(Path(folder, "arrays.npz")) or {}


def multiplied(arrays: dict[str, Any], vectors: Any, size: int, embedder: Embedder) -> list[Document]:
    """Copies of one text, of `size` chunks in all, whose vectors are random blends of two of `vectors`."""
    random, count = np.random.default_rng(0), len(arrays["chunks"])
    documents = []
    for _ in range(-(-size // count)):
        documents.append(Document(UNSAVED, {name: array.copy() for name, array in arrays.items()}, embedder))
        first = np.resize(vectors, (count, vectors.shape[1])).astype(np.float32)
        blend = first + random.uniform(0.3, 1, (count, 1)) * random.permutation(first)
        documents[-1].vectors = (blend / np.linalg.norm(blend, axis=1, keepdims=True)).astype(np.float16)
        documents[-1].embedded[:] = True
    return documents


def scope_of(documents: list[Document]) -> Scope:
    entry = StoreFile(id="file-0", store_id="", filename="", document_key="")
    return Scope([Shelf().holding([(entry, document) for document in documents])], None)


def search_of(scope: Scope, embedder: Embedder) -> Search:
    return Search(scope, embedder, threading.Lock(), threading.Event())
