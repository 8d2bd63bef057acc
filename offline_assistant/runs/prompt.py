"""Builds the request for a run's next model turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from offline_assistant.errors import PromptTooLong
from offline_assistant.inference.model import Model, Request
from offline_assistant.retrieval.embedder import Embedder
from offline_assistant.runs import transcript, window
from offline_assistant.runs.requests import base_request
from offline_assistant.store.records import CodeCall, Item, Message, Run, Thread, ToolChoice, Window
from offline_assistant.store.store import Store
from offline_assistant.store.table import Cursor

_MAX_REPLY_ROOM = 2048
_MAX_OUTPUT_TOKENS = 4096


class OverBudget(Exception):
    """What is left of the run's `max_prompt_tokens` cannot hold a prompt."""


@dataclass(frozen=True)
class Prompt:
    request: Request
    items: Sequence[Item]


class PromptBuilder:
    def __init__(self, store: Store, model: Model, embedder: Embedder, run: Run, file_notes: Mapping[str, str]) -> None:
        self._store, self._model, self._embedder, self._run, self._file_notes = store, model, embedder, run, file_notes
        self._room = model.context_size - min(model.context_size // 4, _MAX_REPLY_ROOM)
        self._shorten = cache(lambda text: window.shorten(model, text, min(self._room // 4, _MAX_OUTPUT_TOKENS)))

    def build(self, thread: Thread, choice: ToolChoice, offer_search: bool) -> Prompt:
        run, model = self._run, self._model
        start = thread.window.start_seq if thread.window.budget == self._room and run.truncates else 0
        own = sum(isinstance(item, Message) for item in self._store.items.all(run_id=run.id))
        items, overflows = window.recent_items(
            self._store, thread, start, self._room, run.last_messages and run.last_messages + own
        )
        base = base_request(run, choice, items, model, self._embedder)
        base = replace(base, functions=[*base.functions, *[transcript.SEARCH] * offer_search])
        base = replace(
            base, parallel=run.parallel_tool_calls, owner=thread.session_id if thread.kind != "scratch" else ""
        )
        budget = self._budget(base)
        opening = self._opening(thread, budget) if run.last_messages is None else []

        def request(shown: Sequence[Item]) -> Request:
            return self._request(base, [item for item in opening if not shown or item.seq < shown[0].seq], shown)

        if not overflows and model.count_prompt(whole := request(items)) <= budget:
            return Prompt(whole, items)
        if not run.truncates and budget == self._room:
            raise PromptTooLong(model.count_prompt(request(items)), budget, "With truncation disabled, the prompt")
        # Dropping half at once costs one evaluation of the rest; dropping little would cost one on every turn.
        target = (budget + model.count_prompt(request([]))) // 2 if budget == self._room else budget
        items = items[window.later_start(items, lambda shown: model.count_prompt(request(shown)) <= target) :]
        if items and budget == self._room and run.last_messages is None:
            self._remember(Window(start_seq=items[0].seq, budget=budget))
        if model.count_prompt(fitted := request(items)) <= budget:
            return Prompt(fitted, items)
        try:
            return Prompt(window.squeeze(model, self._request(base, [], items), budget), items)
        except PromptTooLong as error:
            raise (error if budget == self._room else OverBudget()) from None

    def _budget(self, request: Request) -> int:
        if self._run.max_prompt_tokens is None:
            return self._room
        # A model that needs guiding reads the conversation once for its functions, and once more to answer.
        passes = 2 if request.callable_functions and not self._model.picks_tools_well else 1
        return max(1, min(self._room, (self._run.max_prompt_tokens - self._run.usage.prompt_tokens) // passes))

    def _request(self, base: Request, opening: Sequence[Item], shown: Sequence[Item]) -> Request:
        items = [*opening, *shown]
        # A file that an item in view brought in is described there, so that attaching one keeps the cached prefix.
        in_view = {file.file_id for item in items if isinstance(item, Message) for file in item.attachments}
        in_view |= {file_id for item in items if isinstance(item, CodeCall) for file_id in item.files.values()}
        notes = [note for file_id, note in self._file_notes.items() if file_id not in in_view]
        system = [
            self._run.instructions,
            *transcript.system_messages(items),
        ]
        turns = transcript.to_turns(items, self._file_notes, self._shorten)
        return replace(
            base, system="\n\n".join(filter(None, system)), files=transcript.describe_files(notes), turns=turns
        )

    def _opening(self, thread: Thread, budget: int) -> list[Item]:
        """The first messages often set the task, so they stay in view if they are short."""
        first = self._store.items.page(Cursor(limit=2, order="asc"), parent=thread.session_id, kind="message").records
        opening: list[Item] = []
        for item in first:
            if not isinstance(item, Message) or (opening and item.role == "user"):
                break
            if item.role in ("user", "assistant") and window.shorten(self._model, item.text, budget // 12) != item.text:
                break
            opening.append(item)
        return opening

    def _remember(self, view: Window) -> None:
        with self._store.transaction():
            thread = self._store.threads.get(self._run.thread_id)
            thread.window = view
            self._store.threads.save(thread)
