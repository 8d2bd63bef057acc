import json
import threading

from offline_assistant.inference.model import Function, Request, Text, Turn


def tool(name, required=None, /, **properties):
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()}
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
    }
    return Function(name, f"Gives the {name}.", schema)


def reply(model, turns, **fields):
    """The reply's text and its `Done`."""
    request = Request(turns=[Turn("user", turns)] if isinstance(turns, str) else turns, **fields)
    *pieces, done = model.reply(request, threading.Event())
    return "".join(piece.text for piece in pieces if isinstance(piece, Text)), done


def calls_of(done):
    return [(call.name, json.loads(call.arguments)) for call in done.calls]
