"""Reads a streamed chat completion as the Model seam's pieces."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from offline_assistant.inference.call_syntax import InvalidCall
from offline_assistant.inference.model import CODE, Call, Code, Function, Piece, Text
from offline_assistant.inference.schemas import enforce, enforce_parameters
from offline_assistant.inference.template import END_THINK, THINK
from offline_assistant.inference.text_stream import TextStream
from offline_assistant.inference.writer import CLOSE_CELL, OPEN_CELL


class RemoteReply:
    def __init__(self, chunks: Iterable[Any]) -> None:
        self._chunks = chunks
        self._calls: dict[int, dict[str, str]] = {}
        self.usage: dict[str, Any] = {}
        self.cut_short = False
        self.cell: Call | None = None
        self.pieces_seen = 0

    def content(self) -> Iterator[str]:
        """The text, without a thought that opens it."""
        opening, thought = TextStream((), opening_marker=THINK), TextStream([END_THINK], trim=False)
        for text in self._deltas():
            if not opening.marker:
                yield opening.feed(text.encode())
                text = opening.after_marker
            if opening.marker and not thought.marker:
                thought.feed(text.encode())
                yield thought.after_marker
            elif opening.marker:
                yield text
        yield opening.finish()

    def pieces(self, *, may_open_cell: bool) -> Iterator[Piece]:
        text, code, written = TextStream([OPEN_CELL] * may_open_cell), TextStream([CLOSE_CELL]), ""
        for data in self.content():
            if not text.marker:
                if shown := text.feed(data.encode()):
                    yield Text(shown)
                data = text.after_marker
            if text.marker and (shown := code.feed(data.encode())):
                written += shown
                yield Code(shown)
            if code.marker:
                break
        if text.marker:
            self.cell = Call(CODE, written)
        elif shown := text.finish():
            yield Text(shown)

    def calls(self) -> list[Call]:
        return [Call(call["name"], call["arguments"] or "{}") for call in self._calls.values()]

    def _deltas(self) -> Iterator[str]:
        for chunk in self._chunks:
            self.usage = chunk.get("usage") or self.usage
            for choice in chunk.get("choices") or ():
                self.pieces_seen += 1
                self.cut_short |= choice.get("finish_reason") == "length"
                for part in choice["delta"].get("tool_calls") or ():
                    call = self._calls.setdefault(part.get("index", 0), {"name": "", "arguments": ""})
                    for key in call:
                        call[key] += (part.get("function") or {}).get(key) or ""
                yield choice["delta"].get("content") or ""


def checked(call: Call, functions: Sequence[Function]) -> Call:
    """Servers constrain calls in some modes only, so trust none. Raises InvalidCall."""
    function = next((function for function in functions if function.name == call.name), None)
    if function is None:
        raise InvalidCall(f"The model called '{call.name}', which it was not offered.")
    schema = enforce_parameters(function.parameters)
    try:
        arguments = json.loads(call.arguments)
    except ValueError as error:
        raise InvalidCall(f"The model could not write arguments for '{call.name}' as JSON.") from error
    if violation := schema.violation(arguments) or enforce(schema.closed).violation(arguments):
        raise InvalidCall(f"The model could not write valid arguments for '{call.name}': {violation}")
    return Call(call.name, json.dumps(arguments, ensure_ascii=False))
