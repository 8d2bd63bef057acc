"""/responses."""

import asyncio
from contextlib import closing, suppress

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from offline_assistant.api.channel import EventStream
from offline_assistant.api.response_items import ItemView, check_includes
from offline_assistant.api.response_request import ResponseRequest
from offline_assistant.api.response_stream import ResponseStream, render_response
from offline_assistant.api.routing import UsesCursor, UsesEngine, UsesIncludes, deleted, listing, new_router
from offline_assistant.api.watching import Watch
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest, NotFound
from offline_assistant.store.records import Json, Run, new_id

router = new_router("/responses")
_DISCONNECT_CHECK_SECONDS = 0.5


def _get(engine: Engine, response_id: str, includes: list[str]) -> tuple[Run, ItemView]:
    run = engine.store.runs.find(id=response_id)
    if run is None or run.assistant_id:
        raise NotFound(f"Response with id '{response_id}' not found.")
    return run, ItemView(engine, engine.store.threads.get(run.thread_id), includes)


def _render(engine: Engine, response_id: str, includes: list[str]) -> Json:
    with engine.store.transaction():
        run, view = _get(engine, response_id, includes)
        return render_response(run, engine.store.items.all(run_id=run.id), view)


def _finish(engine: Engine, body: ResponseRequest, run: Run) -> None:
    """Nobody waits for a foreground response any more, so it stops; one that is not to be stored goes."""
    with suppress(BadRequest):
        if not body.store:
            engine.delete.response(run)
        elif not body.background:
            engine.runs.cancel(run.id)


def _conclude(engine: Engine, body: ResponseRequest, run: Run) -> Json:
    if run.error and run.error.code == "invalid_prompt":
        engine.delete.response(run, with_items=True)
        raise BadRequest(
            run.error.message, "input", "context_length_exceeded" if "--context" in run.error.message else None
        )
    shown = _render(engine, run.id, body.include)
    _finish(engine, body, run)
    return shown


@router.post("")
async def create_response(body: ResponseRequest, request: Request, engine: UsesEngine) -> Response:
    check_includes(body.include)
    run_id = new_id("resp_")
    watch = Watch(engine, run_id)
    run, thread = await watch.after(lambda: body.start(engine, run_id))
    view = ItemView(engine, thread, body.include)
    if body.stream:

        def close() -> None:
            watch.close()
            asyncio.get_running_loop().run_in_executor(None, _finish, engine, body, run)

        return EventStream(watch.frames((), ResponseStream(view).translate, ""), close)
    with closing(watch):
        if body.background:
            return JSONResponse(render_response(run, (), view))
        ended = None
        while ended is None and not await request.is_disconnected():
            ended = await watch.settled(_DISCONNECT_CHECK_SECONDS)
        return JSONResponse(await run_in_threadpool(_conclude, engine, body, ended or run))


@router.get("/{response_id}")
def retrieve_response(response_id: str, engine: UsesEngine, includes: UsesIncludes, stream: bool = False) -> Json:
    if stream:
        raise BadRequest("A response's stream cannot be opened again. Retrieve it without 'stream'.", "stream")
    return _render(engine, response_id, includes)


@router.post("/{response_id}/cancel")
def cancel_response(response_id: str, engine: UsesEngine) -> Json:
    run, _ = _get(engine, response_id, [])
    if run.status != "cancelled":
        engine.runs.cancel(run.id)
    return _render(engine, response_id, [])


@router.delete("/{response_id}")
def delete_response(response_id: str, engine: UsesEngine) -> Json:
    engine.delete.response(_get(engine, response_id, [])[0])
    return deleted(response_id, "response.deleted")


@router.get("/{response_id}/input_items")
def list_input_items(response_id: str, engine: UsesEngine, cursor: UsesCursor, includes: UsesIncludes) -> Json:
    run, view = _get(engine, response_id, includes)
    return listing(engine.store.items.page(cursor, parent=run.thread_id, input_of=run.id), view.item)
