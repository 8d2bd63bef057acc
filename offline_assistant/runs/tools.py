"""Runs the two built-in tools for one run, and records what they did."""

import threading
from collections.abc import Collection, Sequence

from offline_assistant.interpreter.interpreter import Interpreter
from offline_assistant.reading.tables import DELIMITED, WORKBOOKS
from offline_assistant.retrieval.library import Library
from offline_assistant.runs import window
from offline_assistant.runs.journal import Journal
from offline_assistant.runs.requests import user_messages
from offline_assistant.runs.resources import Attachments
from offline_assistant.store.records import CodeCall, Item, Passage, SearchCall, SearchTool, Usage
from offline_assistant.store.store import Store

_DEFAULT_RESULTS = 10
_NAMED_FAILURES = 5
_RECENT_TOKENS = 2048
_LARGE_BYTES = 500_000


class SearchTooling:
    def __init__(
        self, store: Store, library: Library, journal: Journal, tool: SearchTool, cancel: threading.Event
    ) -> None:
        self._store, self._library, self._journal, self._tool, self._cancel = store, library, journal, tool, cancel
        run, attachments = journal.run, Attachments(store, library)
        with store.transaction():
            thread = store.threads.get(run.thread_id)
            if thread.resources.shared_file_ids:
                attachments.index_shared(thread)
                store.threads.save(thread)
            self.store_ids = attachments.usable_stores(run.resources.store_ids + thread.resources.store_ids)
        self._recent, _ = window.recent_items(store, thread, 0, _RECENT_TOKENS, last_messages=8)

    def search_for_message(
        self, context_size: int, scale: float, computed: Collection[str], *, forced: bool
    ) -> str | None:
        """Before the model's first turn, so that none is spent on restating the question.

        `computed` are the ids of the files that the interpreter has. Returns the id of the search, if one is recorded.
        """
        asked = user_messages(self._recent)
        if not forced and not (asked and self.store_ids and asked[-1] is self._recent[-1]):
            return None
        earlier, message = ["", "", *(message.text for message in asked)][-2:]
        attached = next(([file.file_id for file in m.attachments] for m in reversed(asked) if m.attachments), [])
        optional = () if forced else set(filter(self._is_large_table, computed))
        with self._library.searching(self.store_ids, self._tool.filters, self._cancel, optional) as search:
            found = search.for_message(message, earlier, attached, self._count, context_size / 3, scale)
            passages = found.passages if found else []
            if forced and not passages:
                passages = search.best([message], min(self._count, 3))
        # A few rows would tempt the model to guess what it can compute from all of them.
        is_for_code = bool(passages) and passages[0].is_table and passages[0].file_id in computed
        # Where another tool may hold the answer, a search that fell short is not worth telling of.
        is_for_others = found is not None and found.is_doubtful and len(self._journal.run.tools) > 1
        if not forced and (is_for_code or is_for_others):
            found, passages = None, []
        note = self._failures(self._recent)
        if found or note or forced:
            call = SearchCall(query=message, note=note)
            if not passages or (found and found.is_doubtful):
                call.relevance = "doubtful" if passages or note else "none"
            elif found and found.is_weak:
                call.relevance = "weak"
            return self._record(call, passages)
        return None

    def search_for_model(self, query: str, usage: Usage) -> str:
        with self._library.searching(self.store_ids, self._tool.filters, self._cancel) as search:
            found = search.best([query], min(self._count, 5))
        return self._record(SearchCall(query=query, by_model=True), found, usage)

    @property
    def _count(self) -> int:
        return self._tool.max_results or _DEFAULT_RESULTS

    def _is_large_table(self, file_id: str) -> bool:
        """Its rows would take seconds to read, only to be left to the interpreter."""
        file = self._store.files.find(id=file_id)
        return bool(file and file.size > _LARGE_BYTES and file.filename.lower().endswith(DELIMITED + WORKBOOKS))

    def _record(self, call: SearchCall, found: list[Passage], usage: Usage | None = None) -> str:
        with self._store.transaction():
            self._journal.begin(call)
            least = self._tool.score_threshold or 0
            call.passages = [p for p in found if p.score >= least and self._store.files.find(id=p.file_id)]
            self._journal.end(call, usage)
        return call.id

    def _failures(self, recent: Sequence[Item]) -> str:
        """Files that could not be read, unless the model was told of them just before."""
        failed = self._store.store_files.all(status="failed", parent=tuple(self.store_ids))[-_NAMED_FAILURES:]
        note = "\n".join(
            f"{entry.filename} could not be searched. {entry.error.message}" for entry in failed if entry.error
        )
        return "" if any(isinstance(item, SearchCall) and item.note == note for item in recent) else note


def run_cell(
    store: Store,
    interpreter: Interpreter,
    journal: Journal,
    cell: CodeCall,
    files: dict[str, str],
    cancel: threading.Event,
) -> None:
    """Leaves the cell's step open, with its outputs stored."""
    journal.start_cell(cell)
    result = interpreter.execute(store.threads.get(cell.thread_id).session_id, cell.code, files, cancel)
    cell.outputs, cell.failed, cell.files = result.outputs, result.failed, result.written
    with store.transaction():
        journal.save(cell)
        thread = store.threads.get(cell.thread_id)
        thread.workspace = {
            name: id for name, id in thread.workspace.items() if name not in result.removed
        } | result.written
        store.threads.save(thread)
