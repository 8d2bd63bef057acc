"""Serves an engine on a socket, from a background thread."""

import socket
import threading
import time
from collections.abc import Collection

import uvicorn

from offline_assistant.api.access import Access
from offline_assistant.api.app import create_app
from offline_assistant.engine import Engine
from offline_assistant.errors import ProductError

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server:
    """Once made, it accepts requests, and other processes that open the data folder find it."""

    def __init__(self, engine: Engine, listener: socket.socket, key: str, allowed_hosts: Collection[str] = ()) -> None:
        host, port = listener.getsockname()[:2]
        reachable = _ANY_ADDRESS.get(host, host)
        self.url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
        self._engine = engine
        config = uvicorn.Config(
            Access(create_app(engine), key, host, allowed_hosts),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            access_log=False,  # A link's secret is in the path.
            timeout_keep_alive=120,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="server", daemon=True)
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                raise ProductError("The server could not start.")
            time.sleep(0.002)
        engine.ownership.publish(self.url, key)

    def close(self) -> None:
        self._engine.ownership.publish()
        self._server.should_exit = True
        self._thread.join()
