"""Which files the tools of an assistant or a thread can use."""

from collections.abc import Iterable, Sequence

from offline_assistant.errors import BadRequest
from offline_assistant.retrieval.library import Library
from offline_assistant.store.records import Assistant, Attachment, Resources, Run, Thread, VectorStore
from offline_assistant.store.store import Store

_MAX_NAME_BYTES = 200


class Attachments:
    """Methods change the owner's record in place; the caller saves it, in the same transaction."""

    def __init__(self, store: Store, library: Library) -> None:
        self._store, self._library = store, library

    def new_store(self, **fields: object) -> VectorStore:
        return self._store.vector_stores.add(
            VectorStore.model_validate({"last_active_at": self._store.now(), **fields})
        )

    def check(self, resources: Resources) -> None:
        for file_id in resources.code_file_ids + resources.shared_file_ids:
            self._store.files.get(file_id)
        for store_id in resources.store_ids:
            self._store.vector_stores.get(store_id)

    def attach(self, thread: Thread, attachments: Sequence[Attachment]) -> None:
        resources = thread.resources
        for attachment in attachments:
            file_id = self._store.files.get(attachment.file_id).id
            if attachment.tools == ["code_interpreter"]:
                resources.code_file_ids = _union(resources.code_file_ids, [file_id])
            elif attachment.tools == ["file_search"]:
                self._index(thread, [file_id])
            elif attachment.tools:
                resources.shared_file_ids = _union(resources.shared_file_ids, [file_id])

    def index_shared(self, owner: Assistant | Thread) -> None:
        """Files given to all tools are indexed only once something is to search them."""
        self._index(owner, owner.resources.shared_file_ids)

    def all_file_ids(self, resources: Resources) -> list[str]:
        in_stores = (self._store.store_files.values("id", parent=store_id) for store_id in resources.store_ids)
        return _union(resources.shared_file_ids, resources.code_file_ids, *in_stores)

    def set_file_ids(self, assistant: Assistant, file_ids: Sequence[str]) -> None:
        """Make `all_file_ids` return just these, leaving stores that others may share as they are."""
        wanted, old = set(file_ids), assistant.resources
        kept_stores = []
        for store_id in old.store_ids:
            unwanted = [entry for entry in self._store.store_files.all(parent=store_id) if entry.id not in wanted]
            if self._store.vector_stores.get(store_id).owner_id == assistant.id:
                for entry in unwanted:
                    self._library.remove(entry)
            elif unwanted:
                continue
            kept_stores.append(store_id)
        assistant.resources = old.model_copy(
            update={"store_ids": kept_stores, "code_file_ids": [], "shared_file_ids": _union(file_ids)}
        )
        self.check(assistant.resources)

    def usable_stores(self, store_ids: Iterable[str]) -> list[str]:
        """Those that still exist, marked as just used. Raises BadRequest for one that has expired."""
        usable, now = [], self._store.now()
        with self._store.transaction():
            for store in filter(None, (self._store.vector_stores.find(id=store_id) for store_id in store_ids)):
                if store.expires_at is not None and store.expires_at <= now:
                    raise BadRequest(f"Vector store {store.id} has expired.", code="expired")
                if now - store.last_active_at > 60:
                    store.last_active_at = now
                    self._store.vector_stores.save(store)
                usable.append(store.id)
        return usable

    def code_files(self, run: Run, thread: Thread) -> dict[str, str]:
        """Path under /mnt/data to file id. What cells wrote takes the place of what was attached."""
        files: dict[str, str] = {}
        lists = (
            ids for held in (run.resources, thread.resources) for ids in (held.code_file_ids, held.shared_file_ids)
        )
        for file in filter(None, (self._store.files.find(id=file_id) for file_id in _union(*lists))):
            stem, dot, suffix = _safe_name(file.filename).rpartition(".")
            name, copy = stem + dot + suffix, 1
            while name in files:
                copy += 1
                name = f"{stem} ({copy}).{suffix}" if stem else f"{dot}{suffix} ({copy})"
            files[name] = file.id
        return files | {name: id for name, id in thread.workspace.items() if self._store.files.find(id=id)}

    def _index(self, owner: Assistant | Thread, file_ids: Sequence[str]) -> None:
        store_ids = owner.resources.store_ids
        present = (
            {id for store_id in store_ids for id in self._store.store_files.values("id", parent=store_id)}
            if file_ids
            else set()
        )
        if missing := [file_id for file_id in file_ids if file_id not in present]:
            # Never into a store that others may search.
            own = next((s for s in self._store.vector_stores.all(owner_id=owner.id) if s.id in store_ids), None)
            if own is None:
                own = self.new_store(owner_id=owner.id)
                owner.resources.unlisted_store_ids += [own.id] * bool(store_ids)
                store_ids.append(own.id)
            for file_id in missing:
                self._library.add(own.id, self._store.files.get(file_id))


def _union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(id for ids in lists for id in ids))


def _safe_name(filename: str) -> str:
    """The last part of the name alone, so that it cannot be a path."""
    name = "".join(c for c in filename.replace("\\", "/").rpartition("/")[2] if c.isprintable() or c == "\u3000")
    return name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip(". ") or "file"
