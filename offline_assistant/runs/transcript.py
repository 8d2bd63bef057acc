"""Retells a thread's items as the turns that a model reads."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from offline_assistant.inference.model import CHART, CODE, Call, Function, Result, Turn
from offline_assistant.interpreter.sandbox import DATA_PATH
from offline_assistant.retrieval.passages import as_read
from offline_assistant.store.records import (
    CodeCall,
    FunctionCall,
    FunctionOutput,
    Item,
    Logs,
    Message,
    Passage,
    SearchCall,
)

SEARCH = Function(
    "search_the_files",
    "Search the user's files, when the excerpts so far do not hold what you need.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)
_NOTHING_FOUND = "A search of the files found nothing on this."
_NO_OUTPUT = "(The call was abandoned, and has no output.)"
_AFTER_SILENCE = "(It ran without output.)"


def system_messages(items: Sequence[Item]) -> list[str]:
    """Templates take a system message only at the start, so later ones move there."""
    return [item.text for item in items if isinstance(item, Message) and item.role in ("system", "developer")]


def to_turns(
    items: Sequence[Item], file_notes: Mapping[str, str] | None = None, shorten_output: Callable[[str], str] = str
) -> list[Turn]:
    """`file_notes` go, by file id, with the message that attaches a file, or the user's next after a cell wrote it."""
    outputs = _outputs(items)
    turns: list[Turn] = []
    previous: Item | None = None
    written: list[str] = []
    for item in items:
        if isinstance(item, Message) and item.role in ("user", "assistant"):
            brought = [file.file_id for file in item.attachments]
            if item.role == "user":
                brought, written = written + brought, []
            notes = [note for file_id in brought if (note := (file_notes or {}).get(file_id))]
            turns.append(Turn("user" if item.role == "user" else "assistant", item.text, files=describe_files(notes)))
        elif isinstance(item, SearchCall) and not item.query and not item.passages:
            continue
        elif isinstance(item, SearchCall) and not item.by_model and turns and turns[-1].role == "user":
            turns[-1] = replace(turns[-1], excerpts=_excerpts(item), relevance=item.relevance)
        elif isinstance(item, FunctionCall | CodeCall | SearchCall):
            call, output = _call_and_output(item, outputs.get(id(item), _NO_OUTPUT))
            result = Result(call, shorten_output(output), failed=isinstance(item, CodeCall) and item.failed)
            if isinstance(item, FunctionCall) and isinstance(previous, FunctionCall):
                turns[-1] = replace(turns[-1], results=(*turns[-1].results, result))
            else:
                turns.append(Turn("assistant", results=(result,)))
        written += item.files.values() if isinstance(item, CodeCall) else ()
        previous = item
    return turns


def describe_files(notes: Sequence[str]) -> str:
    return "\n".join(["Files:", *notes]) if notes else ""


def _outputs(items: Sequence[Item]) -> dict[int, str]:
    """Each output goes to the latest call with its id, since clients may use an id again."""
    calls: dict[str, Item] = {}
    outputs = {}
    for item in items:
        if isinstance(item, FunctionCall):
            calls[item.call_id] = item
        elif isinstance(item, FunctionOutput) and item.call_id in calls:
            outputs[id(calls[item.call_id])] = item.output
    return outputs


def _call_and_output(item: FunctionCall | CodeCall | SearchCall, function_output: str) -> tuple[Call, str]:
    if isinstance(item, FunctionCall):
        return Call(item.name, item.arguments), function_output
    if isinstance(item, SearchCall):
        return Call(SEARCH.name, json.dumps({"query": item.query}, ensure_ascii=False)), _excerpts(item)
    lines = [output.text if isinstance(output, Logs) else CHART for output in item.outputs]
    lines += [f"(Saved {DATA_PATH}/{name} for the user.)" for name in item.files]
    if item.status != "completed":
        lines.append(_NO_OUTPUT)
    return Call(CODE, item.code), "\n".join(lines) or _AFTER_SILENCE


def _excerpts(search: SearchCall) -> str:
    sources: dict[str, list[Passage]] = {}
    for passage in search.passages:
        sources.setdefault(passage.filename, []).append(passage)
    found = [f"The file {name} says:\n" + "\n".join(map(as_read, passages)) for name, passages in sources.items()]
    return "\n\n".join(filter(None, [*(found or [_NOTHING_FOUND]), search.note]))
