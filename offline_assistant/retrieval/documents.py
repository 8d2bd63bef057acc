"""The index folder: one entry to each distinct content, shared by every store that holds it."""

import hashlib
import threading
from collections.abc import Collection
from pathlib import Path, PurePath

from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.isolation import Isolated
from offline_assistant.retrieval.chunking import DEFAULT_TOKENS
from offline_assistant.retrieval.document import Document, read_arrays, vectors_suffix
from offline_assistant.retrieval.embedder import Embedder
from offline_assistant.store.blobs import Blobs
from offline_assistant.store.records import Chunking, File, StoreFile

# Raise this when extraction, chunking or keywords change: every document is then read again.
_VERSION = 2
PARSE_SECONDS = 1800


def document_key(file: File, chunking: Chunking | None) -> str:
    return hashlib.sha256(f"{file.sha256} {_suffix(file.filename)} {chunking}".encode()).hexdigest()[:32]


def _suffix(filename: str) -> str:
    return PurePath(filename.strip()).suffix.lower()


class Documents:
    def __init__(self, folder: Path, blobs: Blobs, embedder: Embedder) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._blobs, self._embedder = folder, blobs, embedder
        self._suffixes = (".npz", vectors_suffix(embedder))
        self._parser = Isolated()
        self._parsing = threading.Lock()
        self._open: dict[str, Document] = {}
        self.unfinished: dict[str, Document] = {}

    def open(self, entry: StoreFile) -> Document:
        """From memory, from the folder, or else from the file itself. Raises Unreadable."""
        key = entry.document_key
        if document := self._open.get(key):
            return document
        path = self._folder / f"{key}-{_VERSION}.npz"
        arrays = read_arrays(path)
        if arrays is None:
            with self._parsing:
                arrays = read_arrays(path) or self._extract(entry, path)
        document = self._open.setdefault(key, Document(path, arrays, self._embedder))
        if document.missing().size:
            self.unfinished[key] = document
        return document

    def opened(self, entry: StoreFile) -> Document | None:
        return self._open.get(entry.document_key)

    def erase(self, key: str) -> None:
        self.unfinished.pop(key, None)
        if document := self._open.pop(key, None):
            document.erase()
        for suffix in (*self._suffixes, ".part"):
            (self._folder / f"{key}-{_VERSION}{suffix}").unlink(missing_ok=True)

    def keep_only(self, keys: Collection[str]) -> None:
        """Remove what a crash, an older release or another embedding model left."""
        for path in self._folder.iterdir():
            key, _, version = path.name.partition(".")[0].partition("-")
            if key not in keys or version != str(_VERSION) or not path.name.endswith(self._suffixes):
                path.unlink()

    def close(self) -> None:
        self._parser.close()

    def _extract(self, entry: StoreFile, path: Path) -> dict[str, object]:
        chunking = entry.chunking or Chunking(max_tokens=DEFAULT_TOKENS, overlap_tokens=0)
        self._parser.call(
            "offline_assistant.retrieval.extract:extract",
            str(self._blobs.path(entry.id)),
            _suffix(entry.filename),
            str(path),
            chunking.max_tokens,
            chunking.overlap_tokens,
            seconds=PARSE_SECONDS,
        )
        if arrays := read_arrays(path):
            return arrays
        raise Unreadable("The file's index could not be saved.", "server_error")
