"""A run as a response, and its events as the Responses API streams them."""

from collections.abc import Iterator, Sequence

from offline_assistant.api.channel import frame
from offline_assistant.api.response_items import ItemView
from offline_assistant.runs.events import CellStarted, Event, ItemEnded, ItemStarted, RunChanged, Written
from offline_assistant.runs.states import ACTIVE
from offline_assistant.store.records import CodeCall, FunctionCall, ImagePart, Item, Json, Message, Run, SearchCall

_STATUS = {"cancelling": "cancelled"}


def render_response(run: Run, output: Sequence[Item], view: ItemView) -> Json:
    usage = {
        "input_tokens": run.usage.prompt_tokens,
        "input_tokens_details": {"cached_tokens": run.usage.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": run.usage.completion_tokens,
        "output_tokens_details": {"reasoning_tokens": run.usage.thinking_tokens},
        "total_tokens": run.usage.prompt_tokens + run.usage.completion_tokens,
    }
    shown = run.echo | {
        "id": run.id,
        "object": "response",
        "model": run.model,
        "created_at": run.created_at,
        "completed_at": run.ended_at if run.status == "completed" else None,
        "status": _STATUS.get(run.status, run.status),
        "error": run.error and run.error.model_dump(),
        "incomplete_details": {"reason": "max_output_tokens"} if run.status == "incomplete" else None,
        "output": [view.item(item) for item in output],
    }
    return shown if run.status in ACTIVE else shown | {"usage": usage}


class ResponseStream:
    def __init__(self, view: ItemView) -> None:
        self._view = view
        self._output: list[Item] = []
        self._sequence = 0
        self._annotations = 0

    def translate(self, event: Event) -> Iterator[str]:
        if isinstance(event, RunChanged) and event.run.status != "cancelling":
            name = {"queued": "created", "cancelled": "incomplete"}.get(event.run.status, event.run.status)
            yield self._frame(name, response=render_response(event.run, self._output, self._view))
        elif isinstance(event, ItemStarted):
            self._output.append(event.item)
            yield from self._started(event.item)
        elif isinstance(event, Written):
            if not isinstance(event.piece, str):
                yield self._annotated(self._view.annotation(event.piece))
            elif isinstance(self._output[-1], CodeCall):
                yield self._inner("code_interpreter_call_code.delta", delta=event.piece)
            else:
                yield self._inner("output_text.delta", content_index=0, delta=event.piece, logprobs=[])
        elif isinstance(event, CellStarted):
            yield self._inner("code_interpreter_call_code.done", code=event.code)
            yield self._inner("code_interpreter_call.interpreting")
        elif isinstance(event, ItemEnded):
            self._output[-1] = event.item
            yield from self._ended(event.item)

    def _started(self, item: Item) -> Iterator[str]:
        blank: Json = (
            {"content": []}
            if isinstance(item, Message)
            else {"arguments": ""}
            if isinstance(item, FunctionCall)
            else {}
        )
        yield self._frame("output_item.added", output_index=len(self._output) - 1, item=self._view.item(item) | blank)
        if isinstance(item, Message):
            self._annotations = 0
            empty = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
            yield self._inner("content_part.added", content_index=0, part=empty)
            for chart in item.parts:
                if isinstance(chart, ImagePart):
                    yield self._annotated(self._view.annotation(chart))
        elif isinstance(item, FunctionCall):
            yield self._inner("function_call_arguments.delta", delta=item.arguments)
        elif isinstance(item, SearchCall):
            yield self._inner("file_search_call.in_progress")
            yield self._inner("file_search_call.searching")
        else:
            yield self._inner("code_interpreter_call.in_progress")

    def _ended(self, item: Item) -> Iterator[str]:
        shown = self._view.item(item)
        if isinstance(item, Message):
            yield self._inner("output_text.done", content_index=0, text=item.text, logprobs=[])
            yield self._inner("content_part.done", content_index=0, part=shown["content"][0])
        elif isinstance(item, FunctionCall):
            yield self._inner("function_call_arguments.done", name=item.name, arguments=item.arguments)
        elif item.status == "completed":
            yield self._inner(f"{shown['type']}.completed")
        yield self._frame("output_item.done", output_index=len(self._output) - 1, item=shown)

    def _annotated(self, annotation: Json) -> str:
        self._annotations += 1
        return self._inner(
            "output_text.annotation.added",
            content_index=0,
            annotation_index=self._annotations - 1,
            annotation=annotation,
        )

    def _inner(self, event: str, **fields: object) -> str:
        return self._frame(event, item_id=self._output[-1].id, output_index=len(self._output) - 1, **fields)

    def _frame(self, event: str, **fields: object) -> str:
        self._sequence += 1
        return frame(
            {"type": f"response.{event}", "sequence_number": self._sequence - 1, **fields}, f"response.{event}"
        )
