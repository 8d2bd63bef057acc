"""One file's text, chunks, keywords and vectors. All of it is derived, and is made again if lost."""

import hashlib
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offline_assistant.reading.blocks import CELL_SEPARATOR
from offline_assistant.reading.terms import fold
from offline_assistant.retrieval.embedder import Embedder
from offline_assistant.retrieval.extract import save_arrays

# In longer tables only the first rows get vectors: their rows differ in names and figures, which keywords find.
_MAX_EMBEDDED_ROWS = 200
_SAMPLE_ROWS = 8


def read_arrays(path: Path) -> dict[str, Any] | None:
    """None if the file is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            return dict(archive)
    except Exception:
        return None


def vectors_suffix(embedder: Embedder) -> str:
    return f".{hashlib.sha256(embedder.name.encode()).hexdigest()[:12]}.vectors"


def label_cells(header: str, row: str) -> str:
    """A row with each cell under its column's name, which small models read far better than a grid."""
    names, cells = header.split(CELL_SEPARATOR), row.split(CELL_SEPARATOR)
    names += [""] * (len(cells) - len(names))
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=False) if cell)


class Document:
    def __init__(self, path: Path, arrays: dict[str, Any], embedder: Embedder) -> None:
        self.path = path
        self.text: str = arrays["text"].tobytes().decode()
        self.chunks: NDArray[Any] = arrays["chunks"]
        self.blocks: NDArray[np.int32] = self.chunks["block"]
        self.term_ids: NDArray[np.uint32] = arrays["term_ids"]
        self.term_counts: NDArray[np.uint8] = arrays["term_counts"]
        self.terms_per_chunk: NDArray[np.uint32] = arrays["terms_per_chunk"]
        self._embedder = embedder
        self._vectors_path = path.with_suffix(vectors_suffix(embedder))
        self._lock = threading.Lock()
        self.vectors: NDArray[np.float16] = np.zeros((len(self.chunks), 0), np.float16)
        self.embedded = np.zeros(len(self.chunks), bool)
        place_in_block = np.arange(len(self.chunks)) - np.searchsorted(self.blocks, self.blocks)
        self.wanted = (self.chunks["table_rows"] <= _MAX_EMBEDDED_ROWS) | (place_in_block < _SAMPLE_ROWS)
        if saved := read_arrays(self._vectors_path):
            self._put(saved["rows"], saved["vectors"])

    def missing(self) -> NDArray[np.intp]:
        """The chunks that should have a vector and do not yet."""
        return np.flatnonzero(self.wanted & ~self.embedded)

    def embed(self, rows: Iterable[int], *, bulk: bool = False) -> None:
        needed = [row for row in rows if not self.embedded[row]]
        if needed:
            self._put(needed, self._embedder.embed([self._in_context(row) for row in needed], bulk=bulk))

    def save_vectors(self) -> None:
        with self._lock:
            rows = np.flatnonzero(self.embedded)
            if self.path.exists():
                save_arrays(self._vectors_path, {"rows": rows, "vectors": self.vectors[rows]})

    def erase(self) -> None:
        with self._lock:
            self.path.unlink(missing_ok=True)

    def span(self, first: int, last: int) -> str:
        return self.text[self.chunks["start"][first] : self.chunks["end"][last]]

    def heading(self, row: int) -> str:
        return self.text[self.chunks["heading_start"][row] : self.chunks["heading_end"][row]]

    def _in_context(self, row: int) -> str:
        text, heading = self.span(row, row), self.heading(row)
        if self.chunks["table_rows"][row]:
            return fold(label_cells(heading, text))
        return fold(text if text.startswith(heading) else f"{heading}\n{text}")

    def _put(self, rows: Any, vectors: NDArray[Any]) -> None:
        with self._lock:
            if not self.vectors.shape[1]:
                self.vectors = np.zeros((len(self.chunks), vectors.shape[1]), np.float16)
            self.vectors[rows] = vectors
            self.embedded[rows] = True
