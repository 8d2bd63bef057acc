"""Turns and functions in the shape that chat templates, and OpenAI-compatible servers, take."""

import json
from collections.abc import Sequence
from typing import Any

from offline_assistant.inference import guidance
from offline_assistant.inference.model import CODE, Call, Function, Turn
from offline_assistant.inference.template import Message

# Where arguments are bare text, a cell is an ordinary call; elsewhere it is a fenced block, never escaped JSON.
CELL_FUNCTION = Function(
    "run_python_cell",
    "Run Python in a Jupyter notebook and get its output. Variables last between cells. Files are in /mnt/data.",
    {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
)
_NO_REPLY = "…"  # Some templates refuse an empty one.


def as_requested(call: Call) -> Call:
    """A parsed call under the name that the seam gives it."""
    return Call(CODE, json.loads(call.arguments)["code"]) if call.name == CELL_FUNCTION.name else call


def as_messages(turns: Sequence[Turn], *, one_call_a_turn: bool = False) -> list[Message]:
    """Many templates insist that a user speaks first, and that the roles alternate."""
    messages: list[Message] = []
    for turn in turns if turns and turns[0].role == "user" else [Turn("user"), *turns]:
        text = turn.text
        if messages and messages[-1]["role"] == turn.role:
            text = "\n\n".join(filter(None, (messages.pop()["content"], text)))
        elif messages and messages[-1]["role"] == "tool" and turn.role == "user":
            messages.append({"role": "assistant", "content": _NO_REPLY})
        if not turn.results:
            messages.append({"role": turn.role, "content": text or _NO_REPLY * (turn.role == "assistant")})
        for group in [(result,) for result in turn.results] if one_call_a_turn else [turn.results]:
            if group:
                ids = [f"call{len(messages) + place:05}"[-9:] for place in range(len(group))]
                calls = [_tool_call(result.call, id) for result, id in zip(group, ids, strict=True)]
                messages.append({"role": "assistant", "content": text, "tool_calls": calls})
                for result, call in zip(group, calls, strict=True):
                    name = call["function"]["name"]
                    messages.append(
                        {"role": "tool", "content": result.output, "tool_call_id": call["id"], "name": name}
                    )
    if messages[-1]["role"] == "assistant":
        messages.append({"role": "user", "content": guidance.GO_ON})
    return messages


def declaration(function: Function) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}, **function.parameters}
    fields = {"name": function.name, "description": function.description, "parameters": parameters}
    return {"type": "function", "function": fields}


def _tool_call(call: Call, id: str) -> dict[str, Any]:
    arguments: Any
    if call.name == CODE:
        name, arguments = CELL_FUNCTION.name, {"code": call.arguments}
    else:
        try:
            name, arguments = call.name, json.loads(call.arguments)
        except ValueError:  # A client's own history may hold anything.
            name, arguments = call.name, call.arguments
    arguments = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
