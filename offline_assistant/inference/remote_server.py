"""HTTP to the one OpenAI-compatible server that the operator named. No proxy, and no redirects."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from offline_assistant.errors import BadRequest, Cancelled, ProductError

_CONNECT_SECONDS, _SILENCE_SECONDS, _CANCEL_CHECK_SECONDS = 10, 1800, 0.1


class RemoteServer:
    def __init__(self, url: str, key: str | None) -> None:
        try:
            self._url = urlsplit(url)
            is_valid = self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or self._url.username:
            raise ProductError(
                "--model-url must look like http://HOST:8000/v1. A key goes in OFFLINE_ASSISTANT_MODEL_KEY."
            )
        self.address = f"{self._url.scheme}://{self._url.netloc}"
        self.api_path = self._url.path.rstrip("/") or "/v1"
        self._headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {})

    def call(self, path: str, body: Any = None) -> Any:
        with self._open(path, body, None) as response:
            return json.load(response)

    def stream(self, path: str, body: Any, cancel: threading.Event) -> Iterator[Any]:
        """Each event's data. Leaving early, or `cancel`, closes the connection, which stops the server's work."""
        with self._open(path, body, cancel) as response:
            for line in response:
                data = line.removeprefix(b"data:").strip()
                if data == b"[DONE]":
                    return
                if line.startswith(b"data:"):
                    event = json.loads(data)
                    if "error" in event:
                        raise ProductError(f"The model server at {self.address} failed: {_message(data)}")
                    yield event
            raise ConnectionError("it closed the connection in the middle of a reply")

    @contextmanager
    def _open(self, path: str, body: Any, cancel: threading.Event | None) -> Iterator[HTTPResponse]:
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        ended = threading.Event()
        try:
            with closing(kind(self._url.netloc, timeout=_CONNECT_SECONDS)) as connection:
                connection.connect()
                connection.sock.settimeout(_SILENCE_SECONDS)
                if cancel:
                    threading.Thread(target=_cut, args=(connection.sock, cancel, ended), daemon=True).start()
                data = None if body is None else json.dumps(body).encode()
                connection.request("POST" if data else "GET", path, data, self._headers)
                with connection.getresponse() as response:
                    self._check(response)
                    yield response
        except (OSError, HTTPException, ValueError) as error:
            if cancel and cancel.is_set():
                raise Cancelled from None
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise ProductError(
                f"The model server at {self.address} does not answer ({cause}). Check that it runs, and --model-url."
            ) from error
        finally:
            ended.set()

    def _check(self, response: HTTPResponse) -> None:
        if response.status in (401, 403):
            raise ProductError(f"The model server at {self.address} wants a key. Set OFFLINE_ASSISTANT_MODEL_KEY.")
        if response.status != 200:
            kind = BadRequest if 400 <= response.status < 500 and response.status != 429 else ProductError
            cause = _message(response.read(1 << 16))
            raise kind(f"The model server at {self.address} answered {response.status}: {cause}")


def _cut(connection: socket.socket, cancel: threading.Event, ended: threading.Event) -> None:
    while not ended.wait(_CANCEL_CHECK_SECONDS):
        if cancel.is_set():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            return


def _message(data: bytes) -> str:
    try:
        text = str(json.loads(data)["error"]["message"])
    except (ValueError, KeyError, TypeError):
        text = data.decode(errors="replace")
    return " ".join(text.split())[:500]
