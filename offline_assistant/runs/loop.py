"""The run loop: search, then model turns and cells, until an answer or a function call."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial

from offline_assistant.errors import Cancelled
from offline_assistant.inference.grounding import Grounding
from offline_assistant.inference.model import CODE, Call, Model, Request
from offline_assistant.interpreter.drafting import arithmetic
from offline_assistant.interpreter.interpreter import Interpreter
from offline_assistant.retrieval.cite import Attributor
from offline_assistant.retrieval.embedder import likeness
from offline_assistant.retrieval.library import Library
from offline_assistant.runs import transcript
from offline_assistant.runs.journal import Journal
from offline_assistant.runs.lifecycle import Outcome
from offline_assistant.runs.prompt import OverBudget, Prompt, PromptBuilder
from offline_assistant.runs.reply import Reply, usage_of
from offline_assistant.runs.requests import user_messages
from offline_assistant.runs.resources import Attachments
from offline_assistant.runs.tools import SearchTooling, run_cell
from offline_assistant.runs.trace import Trace, Traces
from offline_assistant.store.records import (
    CodeCall,
    FunctionCall,
    ImagePart,
    Item,
    Message,
    Run,
    SearchCall,
    Thread,
    ToolChoice,
    Usage,
)
from offline_assistant.store.store import Store

MAX_CELLS, MAX_FAILURES_IN_A_ROW, MAX_SEARCHES = 16, 4, 3


@dataclass(frozen=True)
class Parts:
    store: Store
    library: Library
    interpreter: Interpreter
    traces: Traces
    use_model: Callable[[str, threading.Event], AbstractContextManager[Model]]

    def code_files(self, run: Run, thread: Thread) -> dict[str, str]:
        return Attachments(self.store, self.library).code_files(run, thread) if run.has_interpreter else {}

    def prompt(self, model: Model, run: Run, thread: Thread, choice: ToolChoice) -> Prompt:
        notes = self.interpreter.describe(self.code_files(run, thread))
        # Offered a search of its own, a small model only repeats the question, and then trusts whatever comes back.
        offer_search = bool(run.search_tool and run.resources.store_ids + thread.resources.store_ids)
        builder = PromptBuilder(self.store, model, self.library.embedder, run, notes)
        return builder.build(thread, choice, offer_search and model.picks_tools_well)


def advance(parts: Parts, journal: Journal, cancel: threading.Event) -> Outcome:
    run = journal.run
    session_id = parts.store.threads.get(run.thread_id).session_id
    if run.has_interpreter:
        parts.interpreter.warm(session_id)
    search = SearchTooling(parts.store, parts.library, journal, run.search_tool, cancel) if run.search_tool else None
    with parts.traces.recording(session_id, run.id, keep=bool(run.assistant_id)) as trace, ExitStack() as stack:
        with trace.span("load"):
            model = stack.enter_context(parts.use_model(run.model, cancel))
        return _Loop(parts, journal, cancel, model, search, trace).until_outcome()


class _Loop:
    """It keeps no state that the log does not hold, so a run can go on after tool outputs or a restart."""

    def __init__(
        self,
        parts: Parts,
        journal: Journal,
        cancel: threading.Event,
        model: Model,
        search: SearchTooling | None,
        trace: Trace,
    ) -> None:
        self._parts, self._store, self._journal, self._cancel = parts, parts.store, journal, cancel
        self._model, self._search, self._trace = model, search, trace

    def until_outcome(self) -> Outcome:
        run, choice = self._journal.run, self._journal.run.tool_choice
        if self._search and choice.mode != "none" and not self._store.items.find(run_id=run.id):
            scale = 3 if self._model.picks_tools_well else 1
            with self._trace.span("search") as span:
                span.item_id = self._search.search_for_message(
                    self._model.context_size, scale, self._files(run).values(), forced=_forces_search(run)
                )
        outcome = None
        while outcome is None:
            if self._cancel.is_set():
                raise Cancelled
            try:
                outcome = self._take_turn(self._journal.run)
            except OverBudget:
                return "incomplete", {"incomplete_reason": "max_prompt_tokens"}
        return outcome

    def _take_turn(self, run: Run) -> Outcome | None:
        left = run.max_completion_tokens and run.max_completion_tokens - run.usage.completion_tokens
        if left is not None and left <= 0:
            return "incomplete", {"incomplete_reason": "max_completion_tokens"}
        own, files = self._store.items.all(run_id=run.id), self._files(run)
        prompt = self._parts.prompt(self._model, run, self._store.threads.get(run.thread_id), _choice(run, own))
        is_json = prompt.request.answer_schema is not None
        may_draft = (
            prompt.request.may_run_code
            and not self._model.picks_tools_well
            and not any(isinstance(item, CodeCall | FunctionCall) for item in own)
        )
        reply = Reply(self._journal, None if is_json else self._attributor(prompt.items), _unshown_charts(own), files)
        if may_draft and (code := self._table_cell(prompt.request, files)):
            self._run_cell(run, reply, code, Usage())
            return None
        with self._trace.span("model") as span:
            request = replace(prompt.request, max_tokens=left, on_prompt=span.prompts.append)
            done = reply.follow(self._model.reply(request, self._cancel))
            span.completion_tokens = done.completion_tokens
        usage = usage_of(done)
        with self._store.transaction():
            self._journal.add_usage(usage)
            if done.cut_short:
                reply.keep_unfinished()
                return "incomplete", {"incomplete_reason": "max_completion_tokens"}
        if not done.calls and may_draft and not is_json and (code := arithmetic.recheck(reply.text)):
            self._run_cell(run, reply, code, usage)
            return None
        if not done.calls:
            written = {name for item in own if isinstance(item, CodeCall) and not is_json for name in item.files}
            reply.end_message(usage, to_offer={name: id for name, id in files.items() if name in written})
            return "completed", {}
        reply.end_message()
        return self._make_calls(run, done.calls, reply, usage)

    def _table_cell(self, request: Request, files: dict[str, str]) -> str | None:
        """None where the passages found, or a function, may hold the answer."""
        embedder, last = self._parts.library.embedder, request.turns[-1] if request.turns else None
        if not last or last.role != "user" or last.excerpts or not embedder.is_installed:
            return None
        if (functions := request.callable_functions) and any(map(Grounding(request).is_on_topic, functions)):
            return None
        return self._parts.interpreter.draft(last.text, files, partial(likeness, embedder))

    def _make_calls(self, run: Run, calls: Sequence[Call], reply: Reply, usage: Usage) -> Outcome | None:
        functions = []
        for call in calls:
            if call.name == CODE:
                self._run_cell(run, reply, call.arguments, usage)
            elif call.name == transcript.SEARCH.name and self._search:
                with self._trace.span("search") as span:
                    span.item_id = self._search.search_for_model(json.loads(call.arguments)["query"], usage)
            else:
                functions.append(FunctionCall(name=call.name, arguments=call.arguments))
                continue
            usage = Usage()
        if not functions:
            return None
        self._journal.call_functions(functions, usage)
        return "requires_action" if run.assistant_id else "completed", {}

    def _run_cell(self, run: Run, reply: Reply, code: str, usage: Usage) -> None:
        cell = reply.open_cell()
        if not cell.code:  # It came whole, as a draft or a call's argument.
            cell.code = code
            self._journal.write(code)
        with self._trace.span("cell") as span:
            span.item_id = cell.id
            run_cell(self._store, self._parts.interpreter, self._journal, cell, self._files(run), self._cancel)
        if self._cancel.is_set():
            raise Cancelled
        self._journal.end(cell, usage)
        reply.cell = None

    def _files(self, run: Run) -> dict[str, str]:
        return self._parts.code_files(run, self._store.threads.get(run.thread_id))

    def _attributor(self, items: Sequence[Item]) -> Attributor | None:
        searches = [item for item in items if isinstance(item, SearchCall) and item.passages][-MAX_SEARCHES - 1 :]
        if not searches:
            return None
        passages = [passage for search in reversed(searches) for passage in search.passages]
        question = "".join(message.text for message in user_messages(items)[-1:])
        return Attributor(passages, question, self._parts.library.embedder)


def _forces_search(run: Run) -> bool:
    only_search = all(tool.type == "file_search" for tool in run.tools)
    return run.tool_choice.type == "file_search" or (run.tool_choice.mode == "required" and only_search)


def _choice(run: Run, own: Sequence[Item]) -> ToolChoice:
    """A forced tool holds for one turn, or the run could not end; a run that goes round in circles must answer."""
    cells = [item for item in own if isinstance(item, CodeCall)]
    searches = sum(isinstance(item, SearchCall) and item.by_model for item in own)
    is_stuck = len({cell.code for cell in cells}) < len(cells) or (
        len(cells) >= MAX_FAILURES_IN_A_ROW and all(cell.failed for cell in cells[-MAX_FAILURES_IN_A_ROW:])
    )
    built_in = sum(isinstance(item, CodeCall | SearchCall) for item in own)
    is_spent = len(cells) >= MAX_CELLS or searches >= MAX_SEARCHES or built_in >= (run.max_tool_calls or built_in + 1)
    if is_stuck or is_spent or run.tool_choice.mode == "none":
        return ToolChoice(mode="none")
    has_called = searches or cells or _forces_search(run) or any(isinstance(item, FunctionCall) for item in own)
    return ToolChoice() if has_called else run.tool_choice


def _unshown_charts(own: Sequence[Item]) -> list[ImagePart]:
    shown = [part for item in own if isinstance(item, Message) for part in item.parts]
    outputs = [output for item in own if isinstance(item, CodeCall) for output in item.outputs]
    return [output for output in outputs if isinstance(output, ImagePart) and output not in shown]
