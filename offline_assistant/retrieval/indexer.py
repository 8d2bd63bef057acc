"""Works through files in the background: it reads them at once, and embeds them while the model is idle."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from offline_assistant.errors import Cancelled, ProductError, log_failure
from offline_assistant.reading.errors import Unreadable
from offline_assistant.retrieval.document import Document
from offline_assistant.retrieval.documents import Documents
from offline_assistant.store.records import Failure, StoreFile
from offline_assistant.store.store import Store

_BATCH = 32
# Loading torch takes several seconds, which its higher rate repays only on a backlog of this many chunks.
BULK_CHUNKS = 2000
_SAVE_SECONDS = 30
_YIELD_SECONDS = 0.05
# Even a busy engine embeds a batch this often, or a store would never be completed.
_MAX_YIELD_SECONDS = 5


class Indexer:
    def __init__(self, store: Store, documents: Documents, is_idle: Callable[[], bool]) -> None:
        self._store, self._documents, self._is_idle = store, documents, is_idle
        self._wake, self._closing = threading.Event(), threading.Event()
        self._has_new_files = True
        self._saved_at = time.monotonic()
        self._thread = threading.Thread(target=self._work, name="indexer", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self, *, new_files: bool) -> None:
        self._has_new_files |= new_files
        self._wake.set()

    def read(self, entry: StoreFile) -> Document | None:
        """The entry's document; None if it cannot be read, which is then recorded."""
        try:
            document = self._documents.open(entry)
        except Unreadable as error:
            self._settle(entry.document_key, Failure(code=error.code, message=str(error)), only=entry)
            return None
        with self._store.transaction():
            if not self._store.store_files.find(document_key=entry.document_key):  # It was deleted meanwhile.
                self._documents.erase(entry.document_key)
                return None
        return document

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._documents.close()
        self._thread.join()
        for document in list(self._documents.unfinished.values()):
            with suppress(OSError):  # They can be made again.
                document.save_vectors()

    def _work(self) -> None:
        while not self._closing.is_set():
            self._wake.clear()
            try:
                if self._has_new_files:
                    self._read_new_files()
                elif self._documents.unfinished:
                    self._embed_some()
                else:
                    self._wake.wait()
            except Cancelled:
                return
            except Exception as error:  # A full disk, say. Entries stay in progress, and are tried again.
                log_failure("Indexing failed", error)
                self._has_new_files = True
                self._closing.wait(_MAX_YIELD_SECONDS)

    def _read_new_files(self) -> None:
        self._has_new_files = False
        for entry in self._store.store_files.all(status="in_progress"):
            if self._closing.is_set():
                return
            key = entry.document_key
            if key not in self._documents.unfinished and (document := self.read(entry)) and not document.missing().size:
                self._settle(key, None, size=len(document.text.encode()))

    def _embed_some(self) -> None:
        deadline = time.monotonic() + _MAX_YIELD_SECONDS
        while not self._is_idle() and time.monotonic() < deadline:
            if self._closing.wait(_YIELD_SECONDS) or self._has_new_files:
                return
        unfinished = self._documents.unfinished.copy()
        for key, document in list(unfinished.items())[:1]:
            backlog = 0
            is_bulk = any((backlog := backlog + other.missing().size) > BULK_CHUNKS for other in unfinished.values())
            try:
                document.embed(document.missing()[:_BATCH], bulk=is_bulk)
            except ProductError as error:
                self._documents.erase(key)
                self._settle(key, Failure(code="server_error", message=str(error)))
                return
            is_done = not document.missing().size
            if is_done or time.monotonic() - self._saved_at > _SAVE_SECONDS:
                document.save_vectors()
                self._saved_at = time.monotonic()
            if is_done:
                self._documents.unfinished.pop(key, None)
                self._settle(key, None, size=len(document.text.encode()))

    def _settle(self, key: str, error: Failure | None, size: int = 0, only: StoreFile | None = None) -> None:
        with self._store.transaction():
            for entry in self._store.store_files.all(document_key=key):
                if entry.seq == only.seq if only else entry.status == "in_progress":
                    entry.status, entry.error, entry.usage_bytes = "failed" if error else "completed", error, size
                    self._store.store_files.save(entry)
