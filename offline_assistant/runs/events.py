"""What happens in a run, in no dialect. Each API's stream is a translation of these."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from offline_assistant.store.records import Citation, FileLink, Item, Run, Step


@dataclass(frozen=True)
class RunChanged:
    run: Run


@dataclass(frozen=True)
class StepChanged:
    step: Step
    items: list[Item]


@dataclass(frozen=True)
class ItemStarted:
    item: Item


@dataclass(frozen=True)
class Written:
    """The next text of the open message, the next annotation in it, or the next code of the open cell."""

    piece: str | Citation | FileLink


@dataclass(frozen=True)
class CellStarted:
    code: str


@dataclass(frozen=True)
class ItemEnded:
    item: Item


Event = RunChanged | StepChanged | ItemStarted | Written | CellStarted | ItemEnded
Listener = Callable[[Event], object]


class Events:
    def __init__(self) -> None:
        self._listeners: dict[Listener, str] = {}

    def listen(self, run_id: str, listener: Listener) -> None:
        """Listeners are called on the engine's threads, after the change is stored, and must be quick."""
        self._listeners[listener] = run_id

    def stop(self, listener: Listener) -> None:
        self._listeners.pop(listener, None)

    def prepare(self, run_id: str, event: Event) -> Callable[[], None]:
        """Copy the event as it is now; calling the result sends it."""
        copy = event if isinstance(event, Written) else deepcopy(event)

        def send() -> None:
            for listener, wanted in self._listeners.copy().items():
                if wanted == run_id:
                    listener(copy)

        return send
