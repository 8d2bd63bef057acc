"""Runs and steps as the Assistants API shows them."""

from collections.abc import Sequence

from offline_assistant.api.assistants import render_behaviour
from offline_assistant.api.routing import Dialect
from offline_assistant.api.tools import render_choice, render_ranking
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest
from offline_assistant.retrieval.passages import as_read
from offline_assistant.runs import states
from offline_assistant.store.records import (
    CodeCall,
    FunctionCall,
    FunctionOutput,
    Item,
    Json,
    Logs,
    Run,
    SearchCall,
    Step,
    Usage,
)

_RESULT_CONTENT = "step_details.tool_calls[*].file_search.results[*].content"


def render_usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_token_details": {
            "cached_tokens": usage.cached_tokens,
            "evaluated_tokens": usage.prompt_tokens - usage.cached_tokens,
        },
    }


def function_call(call: FunctionCall, **more: str | None) -> Json:
    return {
        "id": call.call_id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.arguments, **more},
    }


class RunView:
    def __init__(self, engine: Engine, dialect: Dialect, includes: Sequence[str] = ()) -> None:
        if unknown := set(includes) - {_RESULT_CONTENT}:
            raise BadRequest(f"Invalid 'include': '{unknown.pop()}'. The only value is '{_RESULT_CONTENT}'.", "include")
        self._engine, self.dialect, self._with_content = engine, dialect, bool(includes)

    @classmethod
    def with_content(cls, engine: Engine, dialect: Dialect) -> "RunView":
        return cls(engine, dialect, [_RESULT_CONTENT])

    def run(self, run: Run, awaited: Sequence[FunctionCall] | None = None) -> Json:
        # A v1 client would poll an `incomplete` run for ever.
        status = "completed" if self.dialect.v1 and run.status == "incomplete" else run.status
        calls = [function_call(call) for call in (self._engine.runs.awaited_calls(run) if awaited is None else awaited)]
        earliest_expiry = (
            self._engine.store.now() + states.TOOL_OUTPUT_SECONDS if run.status in states.WORKING else None
        )
        shown = run.model_dump(
            include={
                "id",
                "created_at",
                "thread_id",
                "assistant_id",
                "metadata",
                "started_at",
                "max_prompt_tokens",
                "max_completion_tokens",
            }
        )
        shown |= render_behaviour(run, self.dialect) | _end_times(
            status, run.ended_at, "cancelled", "failed", "completed"
        )
        shown |= {
            "object": "thread.run",
            "status": status,
            "instructions": run.instructions or "",
            "required_action": {"type": "submit_tool_outputs", "submit_tool_outputs": {"tool_calls": calls}}
            if status == "requires_action"
            else None,
            "last_error": run.error and run.error.model_dump(),
            "expires_at": run.expires_at if status in ("requires_action", "expired") else earliest_expiry,
            "incomplete_details": run.incomplete_reason and {"reason": run.incomplete_reason},
            "usage": None if run.status in states.ACTIVE else render_usage(run.usage),
            "truncation_strategy": {
                "type": "last_messages" if run.last_messages else "auto",
                "last_messages": run.last_messages,
            },
            "tool_choice": render_choice(run.tool_choice, self.dialect),
        }
        if self.dialect.shows_file_ids:
            shown["file_ids"] = list(dict.fromkeys(run.resources.shared_file_ids + run.resources.code_file_ids))
        return shown if self.dialect.v1 else shown | {"parallel_tool_calls": run.parallel_tool_calls}

    def step(self, step: Step, items: Sequence[Item], run: Run) -> Json:
        if step.message_id:
            kind, details = "message_creation", {"message_creation": {"message_id": step.message_id}}
        else:
            outputs = {item.call_id: item.output for item in items if isinstance(item, FunctionOutput)}
            calls = (item for item in items if isinstance(item, FunctionCall | CodeCall | SearchCall))
            kind, details = "tool_calls", {"tool_calls": [self.call(call, run, outputs) for call in calls]}  # type: ignore[dict-item]
        return {
            **step.model_dump(include={"id", "created_at", "thread_id", "run_id", "status"}),
            **_end_times(step.status, step.ended_at, "expired", "cancelled", "failed", "completed"),
            "object": "thread.run.step",
            "assistant_id": run.assistant_id,
            "type": kind,
            "step_details": {"type": kind, **details},
            "last_error": step.error and {"code": "server_error", "message": step.error.message},
            "metadata": {},
            "usage": None if step.status == "in_progress" else render_usage(step.usage),
        }

    def call(self, call: FunctionCall | CodeCall | SearchCall, run: Run, outputs: dict[str, str]) -> Json:
        if isinstance(call, FunctionCall):
            return function_call(call, output=outputs.get(call.call_id))
        if isinstance(call, CodeCall):
            shown = [
                {"type": "logs", "logs": output.text}
                if isinstance(output, Logs)
                else {"type": "image", "image": {"file_id": output.file_id}}
                for output in call.outputs
            ]
            return {
                "id": call.id,
                "type": "code_interpreter",
                "code_interpreter": {"input": call.code, "outputs": shown},
            }
        if self.dialect.v1:
            return {"id": call.id, "type": "retrieval", "retrieval": {}}
        results = [
            {"file_id": passage.file_id, "file_name": passage.filename, "score": passage.score, "page": passage.page}
            | ({"content": [{"type": "text", "text": as_read(passage)}]} if self._with_content else {})
            for passage in call.passages
        ]
        search = {"ranking_options": render_ranking(run.search_tool), "results": results}
        return {"id": call.id, "type": "file_search", "file_search": search}


def _end_times(status: str, ended_at: int | None, *statuses: str) -> Json:
    return {f"{name}_at": ended_at if status == name else None for name in statuses}
