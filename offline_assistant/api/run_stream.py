"""A run's events as the Assistants API streams them."""

from collections.abc import Iterator

from offline_assistant.api.channel import frame
from offline_assistant.api.markers import MarkedText
from offline_assistant.api.messages import render_message, render_part
from offline_assistant.api.run_objects import RunView
from offline_assistant.runs.events import Event, ItemEnded, ItemStarted, RunChanged, StepChanged, Written
from offline_assistant.store.records import CodeCall, FunctionCall, FunctionOutput, ImagePart, Item, Json, Message, Run

DONE = frame("[DONE]", "done")


class RunStream:
    """SDKs merge deltas by adding strings and numbers together, so each value is sent exactly once."""

    def __init__(self, view: RunView, run: Run, *, is_new: bool) -> None:
        self._view, self._run, self._is_new = view, run, is_new
        self._item: Item
        self._text = MarkedText(view.dialect)
        self._calls: list[FunctionCall] = []

    def translate(self, event: Event) -> Iterator[str]:
        if isinstance(event, RunChanged):
            shown = self._view.run(event.run, self._calls)
            if self._is_new:
                self._is_new = False
                yield frame(shown, "thread.run.created")
            yield frame(shown, f"thread.run.{shown['status']}")
        elif isinstance(event, StepChanged):
            shown = self._view.step(event.step, event.items, self._run)
            if event.step.status == "in_progress":
                yield frame(shown, "thread.run.step.created")
            yield frame(shown, f"thread.run.step.{event.step.status}")
        elif isinstance(event, Written):
            yield self._written(event)
        elif isinstance(event, ItemStarted):
            self._item = event.item
            yield from self._started(event.item)
        elif isinstance(event, ItemEnded):
            yield from self._ended(event.item)

    def _started(self, item: Item) -> Iterator[str]:
        if isinstance(item, Message):
            self._text = MarkedText(self._view.dialect)
            empty: Json = render_message(item, self._view.dialect) | {"content": []}
            yield frame(empty, "thread.message.created")
            yield frame(empty, "thread.message.in_progress")
            for index, part in enumerate(item.parts):
                if isinstance(part, ImagePart):
                    yield self._message_delta({"index": index, **render_part(part, self._view.dialect)})
        elif isinstance(item, FunctionCall):
            # The arguments follow apart, since SDKs report a call's first delta as its creation and not as a delta.
            self._calls.append(item)
            yield self._call_delta(self._view.call(item.model_copy(update={"arguments": ""}), self._run, {}))
            yield self._call_delta({"type": "function", "function": {"arguments": item.arguments}})
        elif isinstance(item, CodeCall):
            yield self._call_delta(self._view.call(item, self._run, {}))

    def _written(self, event: Written) -> str:
        if not isinstance(self._item, Message):
            return self._call_delta({"type": "code_interpreter", "code_interpreter": {"input": event.piece}})
        value, annotation = self._text.add(event.piece)
        annotations = [{"index": len(self._text.annotations) - 1, **annotation}] if annotation else []
        text = {"value": value, "annotations": annotations}
        return self._message_delta({"index": len(self._item.parts) - 1, "type": "text", "text": text})

    def _ended(self, item: Item) -> Iterator[str]:
        if isinstance(item, Message):
            yield frame(render_message(item, self._view.dialect), f"thread.message.{item.status}")
        elif isinstance(item, CodeCall):
            outputs = self._view.call(item, self._run, {})["code_interpreter"]["outputs"]
            for index, output in enumerate(outputs):
                yield self._call_delta(
                    {"type": "code_interpreter", "code_interpreter": {"outputs": [{"index": index, **output}]}}
                )
        elif not isinstance(item, FunctionCall | FunctionOutput):
            yield self._call_delta(self._view.call(item, self._run, {}))

    def _message_delta(self, part: Json) -> str:
        delta = {"id": self._item.id, "object": "thread.message.delta", "delta": {"content": [part]}}
        return frame(delta, "thread.message.delta")

    def _call_delta(self, call: Json) -> str:
        index = len(self._calls) - 1 if isinstance(self._item, FunctionCall) else 0
        details = {"type": "tool_calls", "tool_calls": [{"index": index, **call}]}
        delta = {"id": self._item.step_id, "object": "thread.run.step.delta", "delta": {"step_details": details}}
        return frame(delta, "thread.run.step.delta")
