"""The items of responses and conversations: from requests into the log, and back."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from offline_assistant.api.chat_request import Echoed
from offline_assistant.api.fields import MAX_MESSAGES
from offline_assistant.api.messages import TextOnly
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest
from offline_assistant.retrieval.passages import as_read
from offline_assistant.runs.window import lineage
from offline_assistant.store.records import (
    Citation,
    CodeCall,
    FileLink,
    FunctionCall,
    FunctionOutput,
    ImagePart,
    Item,
    Json,
    Logs,
    Message,
    Passage,
    SearchCall,
    TextPart,
    Thread,
)

_SEARCH_RESULTS, _CELL_OUTPUTS = "file_search_call.results", "code_interpreter_call.outputs"
# These ask for more of items that are never produced here.
_NOTHING_TO_INCLUDE = {"reasoning.encrypted_content", "web_search_call.results", "web_search_call.action.sources"}


class _TextIn(Echoed):
    type: Literal["input_text", "output_text"]
    text: str


_Content = str | list[Annotated[_TextIn, TextOnly]]


def _texts(content: _Content) -> list[str]:
    return [content] if isinstance(content, str) else [part.text for part in content]


class _MessageIn(Echoed):
    type: Literal["message"]
    role: Literal["user", "assistant", "system", "developer"]
    content: _Content

    def stored(self, engine: Engine) -> Item:
        return Message(role=self.role, parts=[TextPart(text=text) for text in _texts(self.content)])


class _CallIn(Echoed):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str

    def stored(self, engine: Engine) -> Item:
        return FunctionCall(call_id=self.call_id, name=self.name, arguments=self.arguments)


class _OutputIn(Echoed):
    type: Literal["function_call_output"]
    call_id: str
    output: _Content

    def stored(self, engine: Engine) -> Item:
        return FunctionOutput(call_id=self.call_id, output="\n\n".join(_texts(self.output)))


class _ResultIn(Echoed):
    file_id: str = ""
    filename: str = ""
    text: str = ""
    score: float = 0


class _EarlierIn(Echoed):
    """An item of an earlier response, sent back by a client that keeps the history itself."""

    type: Literal["item_reference", "file_search_call", "code_interpreter_call"]
    id: str
    queries: list[str] = []
    results: list[_ResultIn] = []
    code: str = ""
    outputs: list[Json] = []

    def stored(self, engine: Engine) -> Item:
        items = engine.store.items
        if original := items.get(self.id) if self.type == "item_reference" else items.find(id=self.id):
            return original.model_copy(update={"id": "", "run_id": None, "step_id": None, "input_of": None}, deep=True)
        if self.type == "file_search_call":
            return SearchCall(
                query=" ".join(self.queries), passages=[Passage(page=None, **r.model_dump()) for r in self.results]
            )
        return CodeCall(
            code=self.code, outputs=[Logs(text=str(output["logs"])) for output in self.outputs if "logs" in output]
        )


def _typed(item: Any) -> Any:
    if isinstance(item, dict) and not item.get("type"):
        return item | {"type": "item_reference" if "id" in item and "role" not in item else "message"}
    return item


_ItemIn = Annotated[_MessageIn | _CallIn | _OutputIn | _EarlierIn, Field(discriminator="type"), BeforeValidator(_typed)]
ItemsIn = Annotated[list[_ItemIn], Field(max_length=MAX_MESSAGES)]


def unanswered_calls(engine: Engine, thread: Thread, new: Sequence[Item], param: str) -> list[str]:
    """The ids of calls that still lack an output. Raises BadRequest for a new output that has no call."""
    stored: list[Item] = []
    for link in lineage(engine.store, thread):
        stored[:0] = engine.store.items.all(parent=link.id, kind=("function_call", "function_output"))
    is_open: dict[str, bool] = {}
    for item in (*stored, *new):
        if isinstance(item, FunctionOutput) and not item.seq and item.call_id not in is_open:
            raise BadRequest(f"No tool call found for function call output with call_id {item.call_id}.", param)
        if isinstance(item, FunctionCall | FunctionOutput):
            is_open[item.call_id] = isinstance(item, FunctionCall)
    return [call_id for call_id, lacks_output in is_open.items() if lacks_output]


def container_id(thread: Thread) -> str:
    return f"cntr_{thread.session_id.partition('_')[2]}"


def check_includes(includes: Sequence[str]) -> None:
    if unknown := set(includes) - {_SEARCH_RESULTS, _CELL_OUTPUTS, *_NOTHING_TO_INCLUDE}:
        raise BadRequest(f"Invalid 'include': '{unknown.pop()}' is not supported.", "include")


class ItemView:
    def __init__(self, engine: Engine, thread: Thread, includes: Sequence[str]) -> None:
        check_includes(includes)
        self._engine, self._includes, self.thread = engine, includes, thread

    def item(self, item: Item) -> Json:
        shown: Json = {"id": item.id, "status": item.status}
        if isinstance(item, Message):
            return shown | {"type": "message", "role": item.role, "content": self._content(item)}
        if isinstance(item, FunctionCall):
            return shown | {"type": "function_call"} | item.model_dump(include={"call_id", "name", "arguments"})
        if isinstance(item, FunctionOutput):
            return shown | {"type": "function_call_output", "call_id": item.call_id, "output": item.output}
        if isinstance(item, CodeCall):
            outputs = [self._output(output) for output in item.outputs] if _CELL_OUTPUTS in self._includes else None
            return shown | {
                "type": "code_interpreter_call",
                "container_id": container_id(self.thread),
                "code": item.code,
                "outputs": outputs,
            }
        results = [
            p.model_dump(include={"file_id", "filename", "score", "attributes", "page"}) | {"text": as_read(p)}
            for p in item.passages
        ]
        return shown | {
            "type": "file_search_call",
            "queries": [item.query],
            "results": results if _SEARCH_RESULTS in self._includes else None,
        }

    def annotation(self, note: Citation | FileLink | ImagePart) -> Json:
        if isinstance(note, Citation):
            return {"type": "file_citation", "index": note.at} | note.model_dump(
                include={"file_id", "filename", "quote", "page"}
            )
        link = (
            note
            if isinstance(note, FileLink)
            else FileLink(start=0, end=0, file_id=note.file_id, filename=f"{note.file_id}.png")
        )
        place = {"start_index": link.start, "end_index": link.end, "container_id": container_id(self.thread)}
        return {"type": "container_file_citation", "file_id": link.file_id, "filename": link.filename, **place}

    def _content(self, message: Message) -> list[Json]:
        texts = [part for part in message.parts if isinstance(part, TextPart)]
        if message.role != "assistant":
            return [{"type": "input_text", "text": part.text} for part in texts]
        charts = [part for part in message.parts if isinstance(part, ImagePart)]
        return [
            {
                "type": "output_text",
                "text": part.text,
                "annotations": [self.annotation(note) for note in [*charts, *part.annotations]],
                "logprobs": [],
            }
            for part in texts
        ]

    def _output(self, output: Logs | ImagePart) -> Json:
        if isinstance(output, Logs):
            return {"type": "logs", "logs": output.text}
        path = self._engine.store.blobs.path(output.file_id)
        return {
            "type": "image",
            "url": f"data:image/png;base64,{base64.b64encode(path.read_bytes() if path.exists() else b'').decode()}",
        }
