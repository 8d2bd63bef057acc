"""Follows one run's events from a request."""

import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from offline_assistant.api.channel import KEEP_ALIVE, KEEP_ALIVE_SECONDS, Channel
from offline_assistant.engine import Engine
from offline_assistant.runs.events import Event, RunChanged
from offline_assistant.runs.states import WORKING
from offline_assistant.store.records import Run

T = TypeVar("T")


class Watch:
    """Hears every event from the moment that it is made, until `close`."""

    def __init__(self, engine: Engine, run_id: str) -> None:
        self._events = engine.runs.events
        self._channel: Channel[Event] = Channel()
        self._events.listen(run_id, self._channel.put)

    async def after(self, action: Callable[[], T]) -> T:
        """Do what sets the run going, on a worker thread. If that fails there is nothing to follow."""
        try:
            return await run_in_threadpool(action)
        except BaseException:
            self.close()
            raise

    async def settled(self, seconds: float) -> Run | None:
        """The run once it is the client's turn; None if that takes longer."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if run := _settled(await self._channel.get(left)):
                return run
        return None

    async def frames(
        self, first: Iterable[str], translate: Callable[[Event], Iterable[str]], last: str
    ) -> AsyncIterator[str]:
        yield "".join(first)
        event = None
        while not _settled(event):
            event = await self._channel.get(KEEP_ALIVE_SECONDS)
            yield KEEP_ALIVE if event is None else "".join(translate(event))
        yield last

    def close(self) -> None:
        self._events.stop(self._channel.put)


def _settled(event: Event | None) -> Run | None:
    return event.run if isinstance(event, RunChanged) and event.run.status not in WORKING else None
