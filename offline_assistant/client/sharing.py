"""Finds the engine for a data folder: this process's own, a running server's, or a new one."""

import atexit
import json
import os
import threading
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from offline_assistant.client.portal import Portal
from offline_assistant.errors import ProductError
from offline_assistant.hub import models
from offline_assistant.ownership import FolderInUse, Ownership
from offline_assistant.settings import Settings

if TYPE_CHECKING:
    from offline_assistant.engine import Engine


@dataclass(frozen=True)
class Remote:
    url: str
    key: str

    def call(self, method: str, path: str) -> Any:
        request = urllib.request.Request(
            self.url + path, method=method, headers={"authorization": f"Bearer {self.key}"}
        )
        # No proxy: the server is on this machine.
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
            return json.load(response)


@dataclass
class Local:
    """The engine closes when its last user releases it, or when the process exits."""

    engine: "Engine"
    users: set[object] = field(default_factory=set)

    @cached_property
    def portal(self) -> Portal:
        from offline_assistant.api.app import create_app

        return Portal(create_app(self.engine))

    def close(self) -> None:
        with _lock:
            if _engines.pop((os.getpid(), self.engine.settings.data_dir), None):
                atexit.unregister(self.close)
                if "portal" in vars(self):
                    self.portal.close()
                self.engine.close()


_engines: dict[tuple[int, Path], Local] = {}
_lock = threading.RLock()


def connect(settings: Settings, **parts: Any) -> tuple[Local | Remote, Callable[[], None]]:
    """The engine, and what to call once done with it. `parts` are for `Engine`, if one is made."""
    with _lock:
        local = _engines.get((os.getpid(), settings.data_dir))
        if local is None:
            try:
                ownership = Ownership(settings.data_dir)
            except FolderInUse as error:
                return _remote(error, settings), lambda: None
            # Only now, since a client of a running server needs none of it.
            from offline_assistant.engine import Engine

            engine = Engine(settings, ownership, **parts)
            local = _engines[os.getpid(), settings.data_dir] = Local(engine)
            atexit.register(local.close)
            engine.preload()
        else:
            _check_model(settings, local.engine.host.default_name, "Close this process's other clients first")
        local.users.add(user := object())

    def release() -> None:
        with _lock:
            if user in local.users:
                local.users.remove(user)
                if not local.users:
                    local.close()

    return local, release


def _remote(in_use: FolderInUse, settings: Settings) -> Remote:
    holder = in_use.holder
    if not (holder and holder.url and holder.key):
        raise in_use
    remote = Remote(holder.url, holder.key)
    try:
        running = remote.call("GET", "/v1/models")["data"][0]["id"]
    except OSError:
        raise in_use from None
    _check_model(settings, running, f"Stop the server (process {holder.pid})")
    return remote


def _check_model(settings: Settings, running: str, remedy: str) -> None:
    wanted = settings.model and models.find(settings.model)
    if settings.model and (wanted.name if wanted else settings.model) != running:
        raise ProductError(
            f"The engine on {settings.data_dir} runs {running}, not {settings.model}. "
            f"{remedy}, or choose another data folder."
        )
