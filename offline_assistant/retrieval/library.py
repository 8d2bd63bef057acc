"""Search over vector stores. The store's records say what each holds; everything here follows them."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from offline_assistant.errors import Cancelled
from offline_assistant.reading.isolation import Isolated
from offline_assistant.retrieval.documents import Documents, document_key
from offline_assistant.retrieval.embedder import Embedder
from offline_assistant.retrieval.indexer import Indexer
from offline_assistant.retrieval.locate import locate
from offline_assistant.store.records import Chunking, File, StoreFile
from offline_assistant.store.store import Store

if TYPE_CHECKING:
    from offline_assistant.retrieval.search import Search
    from offline_assistant.retrieval.shelf import Shelf

SEARCHABLE = ("in_progress", "completed")


class Library:
    def __init__(self, store: Store, folder: Path, embedder: Embedder, is_idle: Callable[[], bool]) -> None:
        self.embedder = embedder
        self._store = store
        self._documents = Documents(folder, store.blobs, embedder)
        self._documents.keep_only(set(store.store_files.values("document_key")))
        self._shelves: dict[str, Shelf] = {}
        self._painter = Isolated()
        self._stale: set[str] = set()
        self._lock = threading.Lock()
        self._searches: set[object] = set()
        self._indexer = Indexer(store, self._documents, is_idle)
        store.store_files.on_write = self._stale.add
        self._indexer.start()

    @property
    def is_searching(self) -> bool:
        return bool(self._searches)

    def add(self, store_id: str, file: File, chunking: Chunking | None = None, **fields: Any) -> StoreFile:
        """Put a file in a store, in place of any earlier entry for it. Indexing starts once that is committed."""
        key = document_key(file, chunking)
        entry = StoreFile(
            id=file.id, store_id=store_id, filename=file.filename, document_key=key, chunking=chunking, **fields
        )
        with self._store.transaction():
            if earlier := self._store.store_files.find(id=file.id, parent=store_id):
                self.remove(earlier)
            self._store.store_files.add(entry)
            self._store.db.after_commit(lambda: self._indexer.wake(new_files=True))
        return entry

    def remove(self, entry: StoreFile) -> None:
        """Its text and vectors go too, unless another entry has the same content."""
        with self._store.transaction():
            self._store.store_files.delete(entry)
            self._store.db.after_commit(lambda: self._release(entry))

    def cancel(self, entry: StoreFile) -> None:
        with self._store.transaction():
            cancelled = entry.model_copy(update={"status": "cancelled", "document_key": ""})
            self._store.store_files.save(cancelled)
            self._store.db.after_commit(lambda: self._release(entry))

    def text(self, entry: StoreFile) -> str:
        document = self._indexer.read(entry) if entry.status in SEARCHABLE else None
        return document.text if document else ""

    def locate(self, file: File, quote: str, page: int | None) -> dict[str, Any]:
        entry = self._store.store_files.find(id=file.id, status=SEARCHABLE)
        return locate(
            self._indexer.read(entry) if entry else None, self._store.blobs.path(file.id), quote, page, self._painter
        )

    def progress(self, entry: StoreFile) -> float:
        """The share of the file that has its vectors."""
        if document := self._documents.unfinished.get(entry.document_key):
            return 1 - document.missing().size / int(document.wanted.sum())
        return float(entry.status == "completed")

    @contextmanager
    def searching(
        self,
        store_ids: Sequence[str],
        filters: Mapping[str, Any] | None = None,
        cancel: threading.Event | None = None,
        optional: Collection[str] = (),
    ) -> Iterator["Search"]:
        """Waits for the text of the stores' files, but for the `optional` ones. Vectors are made as they are needed."""
        from offline_assistant.retrieval.ranking import Scope
        from offline_assistant.retrieval.search import Search

        cancel = cancel or threading.Event()
        self._searches.add(ticket := object())
        try:
            shelves = [self._shelf(store_id, cancel, optional) for store_id in dict.fromkeys(store_ids)]
            with self._lock:
                scope = Scope(shelves, filters)
            yield Search(scope, self.embedder, self._lock, cancel)
        finally:
            self._searches.remove(ticket)
            if self._documents.unfinished:
                self._indexer.wake(new_files=False)

    def close(self) -> None:
        self._indexer.close()
        self._painter.close()

    def _shelf(self, store_id: str, cancel: threading.Event, optional: Collection[str]) -> "Shelf":
        from offline_assistant.retrieval.shelf import Shelf

        while True:
            with self._lock:
                if store_id in self._shelves and store_id not in self._stale:
                    return self._shelves[store_id]
                with self._store.transaction():
                    entries = self._store.store_files.all(parent=store_id, status=SEARCHABLE)
                    pairs = [(entry, self._documents.opened(entry)) for entry in entries]
                    held = [(entry, document) for entry, document in pairs if document]
                    if len(held) == len(entries):
                        self._stale.discard(store_id)
                    else:
                        self._stale.add(store_id)
                awaited = [entry for entry, document in pairs if not document and entry.id not in optional]
                if not awaited:
                    self._shelves[store_id] = self._shelves.get(store_id, Shelf()).holding(held)
                    return self._shelves[store_id]
            # Outside the lock, so that a slow file holds up only the searches that need it.
            for entry in awaited:
                _wait_for(partial(self._indexer.read, entry), cancel)

    def _release(self, entry: StoreFile) -> None:
        if not self._store.store_files.find(document_key=entry.document_key):
            self._documents.erase(entry.document_key)
        if not self._store.vector_stores.find(id=entry.store_id):
            self._shelves.pop(entry.store_id, None)


def _wait_for(work: Callable[[], object], cancel: threading.Event) -> None:
    """Parsing goes on after a cancel, since the file is still wanted; only the wait for it ends."""
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            work()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)
        if cancel.is_set():
            raise Cancelled
    if errors:
        raise errors[0]
