"""Deletes a record together with all that derives from it, so that none of its text stays behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from offline_assistant.errors import BadRequest
from offline_assistant.runs.lifecycle import Runs
from offline_assistant.runs.loop import Parts
from offline_assistant.runs.states import ACTIVE
from offline_assistant.store.records import (
    Assistant,
    Citation,
    CodeCall,
    File,
    ImagePart,
    Item,
    Message,
    Resources,
    Run,
    SearchCall,
    TextPart,
    Thread,
    VectorStore,
)
from offline_assistant.store.table import Cursor


class Deletion:
    def __init__(self, parts: Parts, runs: Runs, forget: Callable[[str], None]) -> None:
        """`forget` drops an owner's cached state and traces. It comes before the commit, so a crash leaves none."""
        self._store, self._library, self._interpreter = parts.store, parts.library, parts.interpreter
        self._runs, self._forget = runs, forget

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """A transaction after which the database's log holds nothing that it deleted."""
        with self._store.transaction():
            yield
            self._store.db.after_commit(self._store.db.erase_log)

    def file(self, file: File) -> None:
        store = self._store
        with self.erasing():
            for entry in store.store_files.all(id=file.id):
                self._library.remove(entry)
            for owner in self._users(file.id):
                self._detach(owner, file.id)
                self._forget(owner.id)
            self._remove_excerpts(file.id)
            for run in store.runs.mentioning(file.id):  # Their prompts held its preview.
                self._forget(store.threads.get(run.thread_id).session_id)
            store.files.delete(file)
            store.db.after_commit(lambda: store.blobs.delete(file.id))
        self._interpreter.forget_file(file.id)

    def expired_files(self) -> None:
        for file in self._store.files.due(self._store.now()):
            self.file(file)

    def vector_store(self, vector_store: VectorStore) -> None:
        with self.erasing():
            for entry in self._store.store_files.all(parent=vector_store.id):
                self._library.remove(entry)
            for owner in self._users(vector_store.id):
                self._detach(owner, vector_store.id)
            self._store.store_files.delete_children(vector_store.id)
            self._store.batches.delete_children(vector_store.id)
            self._store.vector_stores.delete(vector_store)

    def item(self, item: Item) -> None:
        with self.erasing():
            if item.status == "in_progress":
                raise BadRequest(f"Can't delete {item.id} while a run {item.run_id} is writing it.")
            self._store.items.delete(item)
            # The search that was made for a message holds its text as the query.
            after = self._store.items.page(Cursor(limit=1, order="asc", after=item.id), parent=item.thread_id).records
            if (
                after
                and isinstance(search := after[0], SearchCall)
                and isinstance(item, Message)
                and search.query == item.text
            ):
                search.query, search.passages, search.note = "", [], ""
                self._store.items.save(search)
            self._forget(self._store.threads.get(item.thread_id).session_id)

    def response(self, run: Run, *, with_items: bool = False) -> None:
        """A conversation keeps the items of a deleted response, unless `with_items`."""
        store, thread = self._store, self._store.threads.get(run.thread_id)
        if thread.kind != "conversation":
            self.thread(thread)
            return
        if run.status in ACTIVE:
            self._runs.stop(thread.id)
        with self.erasing():
            for item in store.items.all(run_id=run.id) + store.items.all(input_of=run.id) if with_items else ():
                store.items.delete(item)
            store.steps.delete_children(run.id)
            store.runs.delete(run)

    def thread(self, thread: Thread) -> None:
        """Files that its cells wrote stay, as uploaded ones do: programs download them afterwards."""
        store, is_deleted = self._store, False
        while not is_deleted:
            self._runs.stop(thread.id)
            with self.erasing():
                if is_deleted := not self._runs.active(thread.id):
                    for run_id in store.runs.values("id", parent=thread.id):
                        store.steps.delete_children(run_id)
                    for later in store.threads.all(continues=thread.id):
                        later.continues = thread.continues
                        store.threads.save(later)
                    store.runs.delete_children(thread.id)
                    store.items.delete_children(thread.id)
                    store.threads.delete(thread)
                    self._own_stores(thread.id)
                    self._forget(thread.session_id)
        if not thread.root_id or not store.threads.find(id=thread.root_id):
            self._interpreter.end(thread.session_id)

    def assistant(self, assistant: Assistant, *, cascade: bool) -> None:
        """`cascade` also takes the threads that no other assistant ran on, and the files that only these used."""
        store = self._store
        thread_ids = dict.fromkeys(store.runs.values("parent", assistant_id=assistant.id) if cascade else ())
        threads = [
            store.threads.get(id)
            for id in thread_ids
            if set(store.runs.values("assistant_id", parent=id)) == {assistant.id}
        ]
        owners: list[Assistant | Thread] = [assistant, *threads] if cascade else []
        candidates = {file_id for owner in owners for file_id in self._files_of(owner)}
        for thread in threads:
            self.thread(thread)
        with self.erasing():
            store.assistants.delete(assistant)
            self._own_stores(assistant.id)
            for store_id in {id for owner in owners for id in owner.resources.store_ids}:
                if (unused := store.vector_stores.find(id=store_id)) and not self._users(store_id):
                    self.vector_store(unused)
            self._forget(assistant.id)
        for file_id in candidates:
            is_used = self._users(file_id) or store.store_files.find(id=file_id) or store.items.mentioning(file_id)
            if not is_used and (file := store.files.find(id=file_id)):
                self.file(file)

    def _users(self, id: str) -> list[Assistant | Thread]:
        owners: list[Assistant | Thread] = [*self._store.assistants.mentioning(id), *self._store.threads.mentioning(id)]
        return [owner for owner in owners if id in _held_ids(owner)]

    def _detach(self, owner: Assistant | Thread, id: str) -> None:
        owner.resources = Resources(**{name: [other for other in ids if other != id] for name, ids in owner.resources})
        if isinstance(owner, Thread):
            owner.workspace = {name: other for name, other in owner.workspace.items() if other != id}
            self._store.threads.save(owner)
        else:
            self._store.assistants.save(owner)

    def _own_stores(self, owner_id: str) -> None:
        for vector_store in self._store.vector_stores.all(owner_id=owner_id):
            if not self._users(vector_store.id):
                self.vector_store(vector_store)

    def _files_of(self, owner: Assistant | Thread) -> set[str]:
        ids = _held_ids(owner) | set(self._store.store_files.values("id", parent=tuple(owner.resources.store_ids)))
        for item in self._store.items.all(parent=owner.id, kind=("code_call", "message")):
            if isinstance(item, CodeCall):
                ids |= {
                    *item.files.values(),
                    *(chart.file_id for chart in item.outputs if isinstance(chart, ImagePart)),
                }
            elif isinstance(item, Message):
                ids |= {attachment.file_id for attachment in item.attachments}
        return {id for id in ids if id.startswith("file-")}

    def _remove_excerpts(self, file_id: str) -> None:
        """Answers stay as they were written, but the passages and quotes copied from the file go with it."""
        for item in self._store.items.mentioning(file_id):
            if isinstance(item, SearchCall):
                item.passages = [passage for passage in item.passages if passage.file_id != file_id]
            elif isinstance(item, Message):
                for note in (note for part in item.parts if isinstance(part, TextPart) for note in part.annotations):
                    if isinstance(note, Citation) and note.file_id == file_id:
                        note.quote = ""
            self._store.items.save(item)
            self._forget(self._store.threads.get(item.thread_id).session_id)


def _held_ids(owner: Assistant | Thread) -> set[str]:
    written = owner.workspace.values() if isinstance(owner, Thread) else ()
    return {*written, *(id for _, ids in owner.resources for id in ids)}
