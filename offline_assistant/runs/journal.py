"""Records what a run does, and announces each change once it is stored."""

from typing import Any, TypeVar

from offline_assistant.runs import states
from offline_assistant.runs.events import (
    CellStarted,
    Event,
    Events,
    ItemEnded,
    ItemStarted,
    RunChanged,
    StepChanged,
    Written,
)
from offline_assistant.store.records import (
    Citation,
    CodeCall,
    FileLink,
    FunctionCall,
    Item,
    Logs,
    Message,
    Run,
    RunStatus,
    Step,
    StepStatus,
    Usage,
    new_id,
)
from offline_assistant.store.store import Store

T = TypeVar("T", bound=Item)
_INTERRUPTED = "The engine stopped while this cell ran. It may have run in part, and all variables are lost."


class Journal:
    """Clients may change a record's metadata at any time, so every change here starts from the stored row."""

    def __init__(self, store: Store, events: Events, run_id: str) -> None:
        self._store, self._events, self._run_id = store, events, run_id

    @property
    def run(self) -> Run:
        return self._store.runs.get(self._run_id)

    def move(self, status: RunStatus, **fields: Any) -> Run:
        with self._store.transaction():
            run = self.run
            assert status in states.NEXT[run.status], f"{run.status} cannot become {status}"
            run = run.model_copy(update={"status": status, **fields})
            if status not in states.ACTIVE:
                run.ended_at = self._store.now()
                self._close_what_is_open(run)
            self._announce(RunChanged(self._store.runs.save(run)))
        return run

    def begin(self, item: T) -> T:
        """Open a step with its first item."""
        with self._store.transaction():
            run = self.run
            item.id = new_id("msg_") if isinstance(item, Message) else ""
            step = self._store.steps.add(Step(thread_id=run.thread_id, run_id=run.id, message_id=item.id or None))
            self._announce(StepChanged(step, []))
            item.step_id = step.id
            return self._add(item, run)

    def write(self, piece: str | Citation | FileLink) -> None:
        self._events.prepare(self._run_id, Written(piece))()

    def start_cell(self, cell: CodeCall) -> None:
        """Stored before the cell runs, so that a restart never runs it twice."""
        cell.started = True
        self.save(cell)
        self._announce(CellStarted(cell.code))

    def end(self, item: Item, usage: Usage | None = None) -> None:
        """Finish an item and its step."""
        with self._store.transaction():
            self._end_item(item)
            self.end_step(self._store.steps.get(str(item.step_id)), "completed", usage)

    def save(self, item: Item) -> None:
        with self._store.transaction():
            if isinstance(item, Message) and isinstance(stored := self._store.items.find(id=item.id), Message):
                item.metadata = stored.metadata
            self._store.items.save(item)

    def call_functions(self, calls: list[FunctionCall], usage: Usage) -> None:
        """Their step stays open until the outputs arrive."""
        with self._store.transaction():
            self._end_item(self.begin(calls[0]))
            for call in calls[1:]:
                call.step_id = calls[0].step_id
                self._end_item(self._add(call, self.run))
            step = self._store.steps.get(str(calls[0].step_id))
            step.usage = usage
            self._store.steps.save(step)

    def add_usage(self, usage: Usage) -> None:
        with self._store.transaction():
            run = self.run
            run.usage += usage
            self._store.runs.save(run)

    def open_steps(self) -> list[Step]:
        return [step for step in self._store.steps.all(parent=self._run_id) if step.status == "in_progress"]

    def end_step(self, step: Step, status: StepStatus, usage: Usage | None = None) -> None:
        step.status, step.ended_at, step.usage = status, self._store.now(), usage or step.usage
        self._announce(StepChanged(self._store.steps.save(step), self._store.items.all(step_id=step.id)))

    def drop_unfinished(self) -> None:
        """Before a run resumes. A cell that had started is reported, never run again; the rest is written anew."""
        for step in self.open_steps():
            items = self._store.items.all(step_id=step.id)
            if items and isinstance(cell := items[0], CodeCall) and cell.started:
                cell.failed, cell.outputs = True, [Logs(text=_INTERRUPTED)]
                self.end(cell)
                continue
            for item in items:
                self._store.items.delete(item)
            self._store.steps.delete(step)

    def _add(self, item: T, run: Run) -> T:
        item.thread_id, item.run_id, item.status = run.thread_id, run.id, "in_progress"
        self._store.append(item)
        self._announce(ItemStarted(item))
        return item

    def _end_item(self, item: Item, incomplete_reason: str | None = None) -> None:
        item.status = "incomplete" if incomplete_reason else "completed"
        if isinstance(item, Message):
            item.ended_at, item.incomplete_reason = self._store.now(), incomplete_reason
        self.save(item)
        self._announce(ItemEnded(item))

    def _close_what_is_open(self, run: Run) -> None:
        status, reason = states.LEFT_OPEN[run.status]
        for step in self.open_steps():
            for item in self._store.items.all(step_id=step.id):
                if item.status == "in_progress":
                    self._end_item(item, reason)
            step.error = run.error
            self.end_step(step, status)

    def _announce(self, event: Event) -> None:
        self._store.db.after_commit(self._events.prepare(self._run_id, event))
