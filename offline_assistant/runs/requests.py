"""Turns a run's settings and items into a request to the model. Runs and chat completions share it."""

from collections.abc import Sequence

from offline_assistant.inference.model import CODE, Function, Model, Request, Sampling, Schema
from offline_assistant.retrieval.embedder import Embedder
from offline_assistant.store.records import Behaviour, FunctionCall, FunctionTool, Item, Json, Message, ToolChoice

_THINKING_TOKENS = {"low": 512, "medium": 2048, "high": 8192, "xhigh": 16384, "max": 32768}


def answer_schema(response_format: Json | None) -> Schema | None:
    if response_format is None or response_format["type"] == "text":
        return None
    schema: Schema | None = response_format.get("json_schema", {}).get("schema")
    return schema or {"type": "object"}


def user_messages(items: Sequence[Item]) -> list[Message]:
    return [item for item in items if isinstance(item, Message) and item.role == "user"]


def base_request(
    behaviour: Behaviour, choice: ToolChoice, items: Sequence[Item], model: Model, embedder: Embedder
) -> Request:
    """Everything but the system text, the turns and the limits."""
    functions = [
        Function(tool.name, tool.description or "", tool.parameters or {})
        for tool in behaviour.tools
        if isinstance(tool, FunctionTool)
    ]
    if len(functions) > 1:
        from offline_assistant.runs.shortlist import shortlist

        in_use = {choice.name or "", *(item.name for item in items[-8:] if isinstance(item, FunctionCall))}
        functions = shortlist(functions, [message.text for message in user_messages(items)], in_use, model, embedder)
    return Request(
        functions=functions,
        interpreter=behaviour.has_interpreter,
        choice=choice.mode,
        only=CODE if choice.type == "code_interpreter" else choice.name,
        answer_schema=answer_schema(behaviour.response_format),
        sampling=Sampling(behaviour.temperature, behaviour.top_p),
        thinking_tokens=_THINKING_TOKENS.get(behaviour.reasoning_effort or "", 0),
    )
