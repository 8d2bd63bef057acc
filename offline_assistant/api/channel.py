"""Carries what the engine's threads produce to the event loop, and out as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from offline_assistant.store.records import Json

T = TypeVar("T")
KEEP_ALIVE_SECONDS = 5
KEEP_ALIVE = ": keep-alive\n\n"


class Channel(Generic[T]):
    """Make it on the event loop; `put` from any thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[T] = asyncio.Queue()

    def put(self, value: T) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._queue.put_nowait, value)

    async def get(self, seconds: float) -> T | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._queue.get()
        return None


def frame(data: Json | str, event: str | None = None) -> str:
    text = data if isinstance(data, str) else json.dumps(data, separators=(",", ":"))
    return f"event: {event}\n" * bool(event) + f"data: {text}\n\n"


class EventStream(StreamingResponse):
    """`on_close` is called however the stream ends, even if the client leaves before its first frame."""

    def __init__(self, frames: AsyncIterator[str], on_close: Callable[[], object]) -> None:
        super().__init__(
            frames, media_type="text/event-stream", headers={"cache-control": "no-cache", "x-accel-buffering": "no"}
        )
        self._on_close = on_close

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._on_close()
