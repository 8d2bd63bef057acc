"""HTTP transports that reach the API through a portal. The stock ASGI transport is async only, and buffers streams."""

import queue
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

import openai
from starlette.types import Message

from offline_assistant.api.channel import Channel
from offline_assistant.client.portal import Portal

if TYPE_CHECKING:
    import httpx2 as httpx
else:
    # Older SDKs are built on httpx, and newer ones on httpx2.
    httpx = import_module(
        "httpx2" if getattr(sys.modules.get("httpx2"), "Timeout", None) is openai.Timeout else "httpx"
    )

__all__ = ["AsyncTransport", "SyncTransport", "httpx"]
_ENDED: Message = {"type": "ended"}


class _Body(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, next_message: Callable[[], Any], disconnect: Callable[[], None]) -> None:
        self._next, self._disconnect = next_message, disconnect

    def __iter__(self) -> Iterator[bytes]:
        while (message := self._next())["body"] or message.get("more_body"):
            yield message["body"]
            if not message.get("more_body"):
                return

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (message := await self._next())["body"] or message.get("more_body"):
            yield message["body"]
            if not message.get("more_body"):
                return

    def close(self) -> None:
        self._disconnect()

    async def aclose(self) -> None:
        self._disconnect()


def _checked(message: Message | None, request: httpx.Request) -> Message:
    if message is None:
        raise httpx.ReadTimeout("The engine did not answer in time.", request=request)
    if message is _ENDED:
        raise httpx.RemoteProtocolError("The engine closed before it had answered.", request=request)
    return message


def _timeout(request: httpx.Request) -> Any:
    return request.extensions.get("timeout", {}).get("read")


class SyncTransport(httpx.BaseTransport):
    def __init__(self, portal: Portal, release: Callable[[], None]) -> None:
        self._portal, self._release = portal, release

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        disconnect = self._portal.request(request, request.stream, lambda message: messages.put(message or _ENDED))  # type: ignore[arg-type]

        def next_message() -> Message:
            try:
                return _checked(messages.get(timeout=_timeout(request)), request)
            except BaseException as error:
                disconnect()
                if isinstance(error, queue.Empty):
                    _checked(None, request)
                raise

        start = next_message()
        return httpx.Response(start["status"], headers=start["headers"], stream=_Body(next_message, disconnect))

    def close(self) -> None:
        self._release()


class AsyncTransport(httpx.AsyncBaseTransport):
    def __init__(self, portal: Portal, release: Callable[[], None]) -> None:
        self._portal, self._release = portal, release

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        messages: Channel[Message] = Channel()
        body = request.stream if isinstance(request.stream, httpx.SyncByteStream) else [await request.aread()]
        disconnect = self._portal.request(request, body, lambda message: messages.put(message or _ENDED))

        async def next_message() -> Message:
            try:
                return _checked(await messages.get(_timeout(request)), request)
            except BaseException:
                disconnect()
                raise

        start = await next_message()
        return httpx.Response(start["status"], headers=start["headers"], stream=_Body(next_message, disconnect))

    async def aclose(self) -> None:
        self._release()
