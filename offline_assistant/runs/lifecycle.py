"""Creates, queues, resumes, cancels and expires runs, and holds the thread lock."""

import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from offline_assistant.errors import BadRequest, Cancelled, Overloaded, message_of
from offline_assistant.runs import states
from offline_assistant.runs.events import Events, RunChanged
from offline_assistant.runs.journal import Journal
from offline_assistant.store.records import Failure, FunctionCall, FunctionOutput, Item, Run, RunStatus
from offline_assistant.store.store import Store

MAX_QUEUED = 1000
_RETRY_SECONDS = 0.5
Outcome = tuple[RunStatus, Mapping[str, Any]]


@dataclass
class _Work:
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


class Runs:
    def __init__(
        self,
        store: Store,
        advance: Callable[[Journal, threading.Event], Outcome],
        on_thread_changed: Callable[[str], None],
        workers: int,
    ) -> None:
        self._store, self._advance, self._on_thread_changed = store, advance, on_thread_changed
        self.events = Events()
        self._queue: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._working: dict[str, _Work] = {}
        self._closing = False
        self._workers = [threading.Thread(target=self._work, name="run", daemon=True) for _ in range(workers)]

    @property
    def is_idle(self) -> bool:
        return not self._working and self._queue.empty()

    @property
    def load(self) -> tuple[int, int]:
        """How many runs are at work, and how many wait."""
        return len(self._working), self._queue.qsize()

    def start(self) -> None:
        """Take up what the last process left, so that no thread stays locked."""
        for run in self._store.runs.all(status=states.WORKING):
            journal = self._journal(run.id)
            with self._store.transaction():
                if run.status == "cancelling":
                    journal.move("cancelled")
                elif run.status == "in_progress" and run.interruptions:
                    message = "The engine stopped twice while working on this run."
                    journal.move("failed", error=Failure(code="server_error", message=message))
                else:
                    if run.status == "in_progress":
                        journal.drop_unfinished()
                        journal.move("queued", interruptions=1)
                    self._enqueue(run.id)
        for worker in self._workers:
            worker.start()

    def active(self, thread_id: str) -> Run | None:
        return self._store.runs.find(status=states.ACTIVE, parent=thread_id)

    def post(self, thread_id: str, items: Sequence[Item]) -> None:
        """Add a client's items to a thread that no run holds."""
        with self._store.transaction():
            if run := self.active(thread_id):
                raise BadRequest(f"Can't add messages to {thread_id} while a run {run.id} is active.")
            for item in items:
                item.thread_id = thread_id
                self._store.append(item)
            if items:
                self._on_thread_changed(thread_id)

    def create(self, run: Run, items: Sequence[Item] = ()) -> Run:
        with self._store.transaction():
            if other := self.active(run.thread_id):
                raise BadRequest(f"Thread {run.thread_id} already has an active run {other.id}.")
            if self._queue.qsize() >= MAX_QUEUED:
                raise Overloaded(f"{MAX_QUEUED} runs are already waiting. Try again later.")
            self.post(run.thread_id, items)
            self._store.db.after_commit(self.events.prepare(run.id, RunChanged(self._store.runs.add(run))))
            self._enqueue(run.id)
        return run

    def awaited_calls(self, run: Run) -> list[FunctionCall]:
        steps = self._journal(run.id).open_steps() if run.status == "requires_action" else []
        return [
            item for step in steps for item in self._store.items.all(step_id=step.id) if isinstance(item, FunctionCall)
        ]

    def submit(self, run_id: str, outputs: Sequence[FunctionOutput]) -> Run:
        journal = self._journal(run_id)
        with self._store.transaction():
            run = journal.run
            if run.status != "requires_action":
                raise BadRequest(f'Runs in status "{run.status}" do not accept tool outputs.')
            calls = self.awaited_calls(run)
            expected, given = [call.call_id for call in calls], [output.call_id for output in outputs]
            if sorted(expected) != sorted(given):
                raise BadRequest(f"Expected tool outputs for call_ids {expected}, got {given}")
            for output in outputs:
                output.thread_id, output.run_id, output.step_id = run.thread_id, run.id, calls[0].step_id
                self._store.append(output)
            for step in journal.open_steps():
                journal.end_step(step, "completed")
            run = journal.move("queued", expires_at=None)
            self._enqueue(run_id)
        return run

    def cancel(self, run_id: str) -> Run:
        journal = self._journal(run_id)
        with self._store.transaction():
            run = journal.run
            if run.status not in states.ACTIVE:
                raise BadRequest(f"Cannot cancel run with status '{run.status}'.")
            was_running = run.status in ("in_progress", "cancelling")
            if run.status != "cancelling":
                run = journal.move("cancelling")
            if was_running and (work := self._working.get(run_id)):
                self._store.db.after_commit(work.cancel.set)
            else:
                journal.move("cancelled")
        return run

    def stop(self, thread_id: str) -> None:
        """Cancel the thread's run, if it has one, and wait for it to end. Call outside any transaction."""
        with self._store.transaction():
            run = self.active(thread_id)
            work = self._working.get(self.cancel(run.id).id) if run else None
        if work:
            work.ended.wait()

    def expire_due(self) -> None:
        with self._store.transaction():
            for run in self._store.runs.due(self._store.now()):
                self._journal(run.id).move("expired")

    def close(self) -> None:
        """Runs under way go back to the queue, for the next engine on this folder."""
        with self._store.transaction():
            self._closing = True
            for work in self._working.values():
                work.cancel.set()
        for _ in self._workers:
            self._queue.put(None)
        for worker in self._workers:
            worker.join()

    def _journal(self, run_id: str) -> Journal:
        return Journal(self._store, self.events, run_id)

    def _enqueue(self, run_id: str) -> None:
        self._store.db.after_commit(lambda: self._queue.put(run_id))

    def _work(self) -> None:
        while run_id := self._queue.get():
            work = _Work()
            try:
                self._take_on(run_id, work)
            except Exception as error:
                self._give_up(run_id, _failure(error))
            finally:
                with self._store.transaction():
                    if self._working.get(run_id) is work:
                        del self._working[run_id]
                work.ended.set()

    def _give_up(self, run_id: str, failure: Failure) -> None:
        """The store itself failed, as on a full disk. The thread is freed as soon as that can be written."""
        journal = self._journal(run_id)
        while not self._closing:
            with suppress(sqlite3.Error):
                with self._store.transaction():
                    run = self._store.runs.find(id=run_id)
                    if run and run.status == "cancelling":
                        journal.move("cancelled")
                    elif run and run.status in states.WORKING:
                        journal.move("failed", error=failure)
                return
            time.sleep(_RETRY_SECONDS)

    def _take_on(self, run_id: str, work: _Work) -> None:
        journal = self._journal(run_id)
        with self._store.transaction():
            run = self._store.runs.find(id=run_id)
            if self._closing or run is None or run.status != "queued":
                return
            self._working[run_id] = work
            journal.move("in_progress", started_at=run.started_at or self._store.now())
        status, fields = self._outcome(journal, work.cancel)
        with self._store.transaction():
            if journal.run.status == "cancelling":
                status, fields = "cancelled", {}
            elif status == "queued":
                journal.drop_unfinished()
            elif status == "requires_action":
                fields = {"expires_at": self._store.now() + states.TOOL_OUTPUT_SECONDS}
            journal.move(status, **fields)
        self._on_thread_changed(run.thread_id)

    def _outcome(self, journal: Journal, cancel: threading.Event) -> Outcome:
        try:
            return self._advance(journal, cancel)
        except Cancelled:
            return "queued", {}
        except BadRequest as error:
            return "failed", {"error": Failure(code="invalid_prompt", message=str(error))}
        except Exception as error:
            return "failed", {"error": _failure(error)}


def _failure(error: Exception) -> Failure:
    return Failure(code="server_error", message=message_of("A run failed", error))
