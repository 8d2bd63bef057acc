"""/threads/{id}/runs and their steps, and /threads/runs."""

from collections.abc import Callable
from contextlib import closing
from typing import Annotated, Literal

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from offline_assistant.api.assistants import BehaviourIn
from offline_assistant.api.channel import EventStream, frame
from offline_assistant.api.fields import Count, Instructions, Metadata, MetadataUpdate
from offline_assistant.api.messages import MessagesIn, attach_messages
from offline_assistant.api.routing import (
    POLL_HEADER,
    Body,
    UsesCursor,
    UsesDialect,
    UsesEngine,
    UsesIncludes,
    listing,
    new_router,
)
from offline_assistant.api.run_objects import RunView
from offline_assistant.api.run_stream import DONE, RunStream
from offline_assistant.api.threads import ThreadCreate, render_thread
from offline_assistant.api.tool_resources import ResourcesIn
from offline_assistant.api.tools import ChosenTool, Mode, checked_choice
from offline_assistant.api.watching import Watch
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest
from offline_assistant.runs.states import WORKING
from offline_assistant.store.records import Behaviour, FunctionOutput, Json, Run, Thread, new_id

router = new_router("/threads")
_Budget = Annotated[Count, Field(ge=256)]
_HOLD_POLL_SECONDS = 1


class _Truncation(Body):
    type: Literal["auto", "last_messages"]
    last_messages: Count | None = None


class _RunIn(BehaviourIn):
    assistant_id: str
    additional_instructions: Instructions | None = None
    metadata: Metadata = {}
    stream: bool = False
    max_prompt_tokens: _Budget | None = None
    max_completion_tokens: _Budget | None = None
    truncation_strategy: _Truncation = _Truncation(type="auto")
    tool_choice: ChosenTool | Mode = "auto"
    parallel_tool_calls: bool = True

    def new_run(self, engine: Engine, run_id: str, thread: Thread, changes: Json) -> Run:
        """The assistant's settings as they are now, under this request's. Call in a transaction."""
        assistant = engine.store.assistants.get(self.assistant_id)
        fields = {name: getattr(assistant, name) for name in Behaviour.model_fields}
        fields |= {name: value for name, value in changes.items() if getattr(self, name) is not None}
        run = Run(id=run_id, thread_id=thread.id, assistant_id=assistant.id, metadata=self.metadata, **fields)
        if self.additional_instructions:
            run.instructions = f"{run.instructions or ''}\n\n{self.additional_instructions}".lstrip()
        if run.search_tool and not assistant.search_tool:
            engine.attachments.index_shared(assistant)
            engine.store.assistants.save(assistant)
        truncation = self.truncation_strategy
        if (truncation.type == "last_messages") != (truncation.last_messages is not None):
            raise BadRequest("'last_messages' goes with the type 'last_messages'.", "truncation_strategy.last_messages")
        run.resources, run.last_messages = assistant.resources, truncation.last_messages
        run.tool_choice, run.parallel_tool_calls = checked_choice(self.tool_choice, run.tools), self.parallel_tool_calls
        run.max_prompt_tokens, run.max_completion_tokens = self.max_prompt_tokens, self.max_completion_tokens
        return run


class _RunCreate(_RunIn):
    additional_messages: MessagesIn = []


class _ThreadAndRunCreate(_RunIn):
    thread: ThreadCreate = ThreadCreate()
    tool_resources: ResourcesIn = ResourcesIn()


class _ToolOutput(Body):
    tool_call_id: str
    output: str = ""


class _ToolOutputs(Body):
    tool_outputs: list[_ToolOutput]
    stream: bool = False


async def _respond(
    engine: Engine,
    view: RunView,
    run_id: str,
    start: Callable[[], tuple[Run, Thread | None]],
    *,
    stream: bool,
    is_new: bool,
) -> Response:
    if not stream:
        return JSONResponse(view.run((await run_in_threadpool(start))[0], ()))
    watch = Watch(engine, run_id)
    run, thread = await watch.after(start)
    first = [frame(render_thread(thread, view.dialect), "thread.created")] if thread else []
    return EventStream(watch.frames(first, RunStream(view, run, is_new=is_new).translate, DONE), watch.close)


def get_run(engine: Engine, thread_id: str, run_id: str) -> Run:
    return engine.store.runs.get(run_id, parent=engine.store.threads.get(thread_id, kind="thread").id)


@router.post("/runs")
async def create_thread_and_run(
    body: _ThreadAndRunCreate, engine: UsesEngine, dialect: UsesDialect, includes: UsesIncludes
) -> Response:
    run_id = new_id("run_")

    def start() -> tuple[Run, Thread]:
        changes = body.changes(engine)
        with engine.store.transaction():
            thread = body.thread.create(engine)
            run = body.new_run(engine, run_id, thread, changes)
            run.resources = body.tool_resources.applied_to(run.resources, engine, thread.id)
            return engine.runs.create(run), thread

    return await _respond(engine, RunView(engine, dialect, includes), run_id, start, stream=body.stream, is_new=True)


@router.post("/{thread_id}/runs")
async def create_run(
    thread_id: str, body: _RunCreate, engine: UsesEngine, dialect: UsesDialect, includes: UsesIncludes
) -> Response:
    run_id = new_id("run_")

    def start() -> tuple[Run, None]:
        changes = body.changes(engine)
        with engine.store.transaction():
            thread = engine.store.threads.get(thread_id, kind="thread")
            run = body.new_run(engine, run_id, thread, changes)
            return engine.runs.create(run, attach_messages(engine, thread, body.additional_messages)), None

    return await _respond(engine, RunView(engine, dialect, includes), run_id, start, stream=body.stream, is_new=True)


@router.post("/{thread_id}/runs/{run_id}/submit_tool_outputs")
async def submit_tool_outputs(
    thread_id: str, run_id: str, body: _ToolOutputs, engine: UsesEngine, dialect: UsesDialect
) -> Response:
    def start() -> tuple[Run, None]:
        outputs = [FunctionOutput(call_id=given.tool_call_id, output=given.output) for given in body.tool_outputs]
        return engine.runs.submit(get_run(engine, thread_id, run_id).id, outputs), None

    return await _respond(engine, RunView(engine, dialect), run_id, start, stream=body.stream, is_new=False)


@router.get("/{thread_id}/runs/{run_id}")
async def retrieve_run(
    thread_id: str, run_id: str, request: Request, engine: UsesEngine, dialect: UsesDialect
) -> Response:
    view = RunView(engine, dialect)

    def look() -> Json:
        with engine.store.transaction():
            return view.run(get_run(engine, thread_id, run_id))

    if "x-stainless-poll-helper" not in request.headers:
        return JSONResponse(await run_in_threadpool(look), headers={POLL_HEADER: "50"})
    # An SDK's poll method only wants the end. Holding its request answers sooner, and leaves the cores to the model.
    with closing(Watch(engine, run_id)) as watch:
        shown = await run_in_threadpool(look)
        if shown["status"] in WORKING and (run := await watch.settled(_HOLD_POLL_SECONDS)):
            shown = await run_in_threadpool(look) if run.status == "requires_action" else view.run(run, ())
    return JSONResponse(shown, headers={POLL_HEADER: "1"})


@router.get("/{thread_id}/runs")
def list_runs(thread_id: str, engine: UsesEngine, dialect: UsesDialect, cursor: UsesCursor) -> Json:
    with engine.store.transaction():
        page = engine.store.runs.page(cursor, parent=engine.store.threads.get(thread_id, kind="thread").id)
        return listing(page, RunView(engine, dialect).run)


@router.post("/{thread_id}/runs/{run_id}")
def update_run(
    thread_id: str, run_id: str, engine: UsesEngine, dialect: UsesDialect, body: MetadataUpdate = MetadataUpdate()
) -> Json:
    with engine.store.transaction():
        run = get_run(engine, thread_id, run_id)
        run.metadata = body.applied_to(run.metadata)
        return RunView(engine, dialect).run(engine.store.runs.save(run))


@router.post("/{thread_id}/runs/{run_id}/cancel")
def cancel_run(thread_id: str, run_id: str, engine: UsesEngine, dialect: UsesDialect) -> Json:
    return RunView(engine, dialect).run(engine.runs.cancel(get_run(engine, thread_id, run_id).id))


@router.get("/{thread_id}/runs/{run_id}/steps")
def list_steps(
    thread_id: str, run_id: str, engine: UsesEngine, dialect: UsesDialect, cursor: UsesCursor, includes: UsesIncludes
) -> Json:
    store, view = engine.store, RunView(engine, dialect, includes)
    with store.transaction():
        run = get_run(engine, thread_id, run_id)
        return listing(
            store.steps.page(cursor, parent=run.id), lambda step: view.step(step, store.items.all(step_id=step.id), run)
        )


@router.get("/{thread_id}/runs/{run_id}/steps/{step_id}")
def retrieve_step(
    thread_id: str, run_id: str, step_id: str, engine: UsesEngine, dialect: UsesDialect, includes: UsesIncludes
) -> Json:
    with engine.store.transaction():
        run = get_run(engine, thread_id, run_id)
        step = engine.store.steps.get(step_id, parent=run.id)
        return RunView(engine, dialect, includes).step(step, engine.store.items.all(step_id=step.id), run)
