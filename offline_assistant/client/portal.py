"""Runs the API on an event loop of its own, and hands each response over in pieces as they are made."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from starlette.types import ASGIApp, Message


class Portal:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._thread = threading.Thread(target=self._loop.run_forever, name="in-process-api", daemon=True)
        self._thread.start()

    def request(
        self, request: Any, body: Iterable[bytes], deliver: Callable[[Message | None], object]
    ) -> Callable[[], None]:
        """`deliver` gets ASGI's response messages, then None. The result tells the app that the client has gone."""
        path, _, query = request.url.raw_path.partition(b"?")
        scope = {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": unquote(path.decode()),
            "raw_path": path,
            "query_string": query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
        }
        chunks, gone = iter(body), asyncio.Event()
        is_sent = False

        async def receive() -> Message:
            nonlocal is_sent
            if is_sent:
                await gone.wait()
                return {"type": "http.disconnect"}
            chunk = next(chunks, None)
            is_sent = chunk is None
            return {"type": "http.request", "body": chunk or b"", "more_body": not is_sent}

        async def send(message: Message) -> None:
            deliver(message)

        async def serve() -> None:
            try:
                with suppress(Exception):  # The app has answered with its error, and logged it.
                    await self._app(scope, receive, send)
            finally:
                deliver(None)

        def start() -> None:
            self._tasks.add(task := self._loop.create_task(serve()))
            task.add_done_callback(self._tasks.discard)

        def disconnect() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(gone.set)

        self._loop.call_soon_threadsafe(start)
        return disconnect

    def close(self) -> None:
        async def end_requests() -> None:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(end_requests(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
