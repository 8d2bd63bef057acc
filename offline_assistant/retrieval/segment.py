"""A fixed group of documents with its keyword and vector indexes. A row is a chunk's place in the group."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from offline_assistant.retrieval.document import Document
from offline_assistant.retrieval.embedder import Vectors

Rows = NDArray[np.int64]
if sys.platform == "darwin":
    # FAISS and torch each bring an OpenMP there, and the second to start would abort. FAISS runs no threads of its own.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
# Above this many chunks, one bit to a dimension finds the candidates, and their full vectors then rank them.
_EXACT_LIMIT = 16_384
_CANDIDATES_EXACT, _CANDIDATES_BY_BITS = 64, 512


class Segment:
    """Not thread-safe."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = list(documents)
        sizes = [len(document.chunks) for document in documents]
        self.first_rows = np.cumsum([0, *sizes])
        self.size = int(self.first_rows[-1])
        self.document_of = np.repeat(np.arange(len(sizes)), sizes)
        self.lengths = np.concatenate([document.terms_per_chunk for document in documents])
        self.total_length = int(self.lengths.sum())

        term_ids = np.concatenate([document.term_ids for document in documents]).astype(np.uint64)
        packed = np.sort(term_ids << np.uint64(32) | np.arange(len(term_ids), dtype=np.uint64))
        order = packed.astype(np.uint32)
        self._term_ids = (packed >> np.uint64(32)).astype(np.uint32)
        self._rows = np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)[order]
        self._counts = np.concatenate([document.term_counts for document in documents])[order]

        self._index: Any = None
        self._centre: Vectors | None = None
        self._indexed = np.zeros(self.size, bool)
        self._unfinished = list(range(len(documents)))

    def postings(self, term_id: int) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        """The rows that hold a term, and how often each does."""
        key = np.uint32(term_id)
        start, end = self._term_ids.searchsorted(key), self._term_ids.searchsorted(key, "right")
        return self._rows[start:end], self._counts[start:end]

    def unfinished(self) -> list[int]:
        """The documents that still lack vectors."""
        self._add_new_vectors()
        return self._unfinished

    def nearest(self, query: Vectors, allowed: NDArray[np.bool_] | None) -> Rows:
        """Candidate rows, among those with vectors and, if `allowed` is given, in the documents that it marks."""
        self._add_new_vectors()
        if self._index is None:
            return np.empty(0, np.int64)
        parameters = faiss.SearchParameters()
        if allowed is not None:
            bitmap = np.packbits(allowed[self.document_of], bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))  # FAISS keeps neither alive.
            parameters.sel = selector
        count = _CANDIDATES_EXACT if self._centre is None else _CANDIDATES_BY_BITS
        rows: Rows = self._index.search(self._encode(query[None]), count, params=parameters)[1][0]
        return rows[rows >= 0]

    def locate(self, rows: Rows) -> list[tuple[Document, int]]:
        places = self.document_of[rows]
        chunks = rows - self.first_rows[places]
        return [(self.documents[place], chunk) for place, chunk in zip(places.tolist(), chunks.tolist(), strict=True)]

    def _add_new_vectors(self) -> None:
        # FAISS's own threads would keep spinning afterwards, on the cores that the model needs.
        faiss.omp_set_num_threads(1)
        unfinished = []
        for place in self._unfinished:
            document, first = self.documents[place], self.first_rows[place]
            embedded = document.embedded.copy()
            new = np.flatnonzero(embedded & ~self._indexed[first : first + len(embedded)])
            if new.size:
                if self._index is None:
                    self._make_index(document.vectors.shape[1])
                self._index.add_with_ids(self._encode(document.vectors[new].astype(np.float32)), new + first)
                self._indexed[new + first] = True
            if (document.wanted & ~embedded).any():
                unfinished.append(place)
        self._unfinished = unfinished

    def _make_index(self, width: int) -> None:
        if sum(int(document.wanted.sum()) for document in self.documents) <= _EXACT_LIMIT:
            self._index = faiss.IndexIDMap(faiss.IndexFlatIP(width))
            return
        # All of a model's vectors lean one way, so their signs say little until that is taken out.
        sample = [
            document.vectors[np.flatnonzero(document.embedded)[:: 1 + self.size // 4096]] for document in self.documents
        ]
        self._centre = np.concatenate([vectors for vectors in sample if vectors.size]).mean(axis=0, dtype=np.float32)
        self._index = faiss.IndexBinaryIDMap(faiss.IndexBinaryFlat(-(-width // 8) * 8))

    def _encode(self, vectors: Vectors) -> NDArray[Any]:
        return vectors if self._centre is None else np.packbits(vectors > self._centre, axis=1)
