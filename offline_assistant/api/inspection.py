"""Extensions that show what the engine holds and does: its status, a thread's log, traces, and a quote's place."""

from typing import Annotated

import psutil
from pydantic import StringConstraints

from offline_assistant import machine
from offline_assistant.api.fields import Count
from offline_assistant.api.messages import render_message
from offline_assistant.api.routing import Body, UsesCursor, UsesDialect, UsesEngine, listing, new_router
from offline_assistant.api.run_objects import RunView
from offline_assistant.api.runs import get_run
from offline_assistant.api.tools import ToolsIn, checked_tools
from offline_assistant.store.records import FunctionCall, FunctionOutput, Item, Json, Message

router = new_router()
_SHOWN_KINDS = ("message", "function_call", "code_call", "search_call")


class _Quote(Body):
    quote: Annotated[str, StringConstraints(min_length=1, max_length=50_000)]
    page: Count | None = None


class _Tools(Body):
    tools: ToolsIn


@router.get("/status")
def retrieve_status(engine: UsesEngine) -> Json:
    model, memory, (working, waiting) = engine.host.loaded, machine.memory(), engine.runs.load
    return {
        "object": "status",
        "model": {"name": engine.host.current_name, "is_loaded": bool(model)}
        | ({"context": model.context_size, **vars(model.vitals)} if model else {}),
        "chat_models": engine.host.names(),
        "threads": engine.settings.cpu_threads,
        "memory": {"engine": psutil.Process().memory_info().rss, "available": memory.available, "total": memory.total},
        "queue": {"runs_working": working, "runs_waiting": waiting, "chat_completions": engine.completions},
        "files_indexing": len(engine.store.store_files.values("seq", status="in_progress")),
        "sandbox": engine.interpreter.pool.sandbox_name,
    }


@router.get("/threads/{thread_id}/items")
def list_items(thread_id: str, engine: UsesEngine, dialect: UsesDialect, cursor: UsesCursor) -> Json:
    store, view = engine.store, RunView.with_content(engine, dialect)

    def render(item: Item) -> Json:
        shown: Json = {"id": item.id, "object": "thread.item", "run_id": item.run_id, "status": item.status}
        if isinstance(item, Message):
            return shown | {"message": render_message(item, dialect)}
        assert not isinstance(item, FunctionOutput)
        siblings = store.items.all(step_id=item.step_id) if isinstance(item, FunctionCall) else []
        outputs = {other.call_id: other.output for other in siblings if isinstance(other, FunctionOutput)}
        return shown | {"tool_call": view.call(item, store.runs.get(str(item.run_id)), outputs)}

    with store.transaction():
        thread = store.threads.get(thread_id, kind="thread")
        return listing(store.items.page(cursor, parent=thread.id, kind=_SHOWN_KINDS), render)


@router.get("/threads/{thread_id}/runs/{run_id}/activity")
def retrieve_activity(thread_id: str, run_id: str, engine: UsesEngine) -> Json:
    status = get_run(engine, thread_id, run_id).status
    idle = {"text": "Waiting for other runs" if status == "queued" else None, "progress": None}
    return {"object": "thread.run.activity", "status": status, **(engine.traces.activity(run_id) or idle)}


@router.get("/threads/{thread_id}/runs/{run_id}/trace")
def retrieve_trace(thread_id: str, run_id: str, engine: UsesEngine) -> Json:
    run = get_run(engine, thread_id, run_id)
    return {"object": "thread.run.trace", "spans": engine.traces.spans(run.thread_id, run.id)}


@router.post("/files/{file_id}/locate")
def locate_quote(file_id: str, body: _Quote, engine: UsesEngine) -> Json:
    return {"object": "file.location", **engine.library.locate(engine.store.files.get(file_id), body.quote, body.page)}


@router.post("/tools/check")
def check_tools(body: _Tools) -> Json:
    checked_tools([tool.stored() for tool in body.tools])
    return {"object": "tools.check", "valid": True}
