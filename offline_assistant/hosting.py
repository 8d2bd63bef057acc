"""Holds one chat model at a time, and swaps in another between runs."""

import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from offline_assistant.errors import BadRequest, Cancelled
from offline_assistant.hub import models
from offline_assistant.inference.model import Model, Sampling
from offline_assistant.inference.state_files import StateFiles
from offline_assistant.settings import Settings

_HOSTED_CHAT = re.compile(r"(ft:)?(gpt-|chatgpt-|o\d)")
_USUAL_SAMPLING = Sampling(temperature=0.7, top_p=0.9)
_CANCEL_CHECK_SECONDS = 0.1


class ModelHost:
    def __init__(self, settings: Settings, fixed: Model | None) -> None:
        """`fixed`, like a model behind --model-url, is the only one."""
        if settings.model_url and not fixed:
            from offline_assistant.inference.remote_model import RemoteModel

            fixed = RemoteModel(settings.model_url, settings.model, settings.context, settings.model_key)
        self._settings, self.loaded = settings, fixed
        self._default = None if fixed else models.obtain(settings.model)
        self.default_name = self.current_name = self._default.name if self._default else fixed.name if fixed else ""
        self._files = StateFiles(settings.data_dir / "states")
        self._turn = threading.Condition()
        self._queue: deque[object] = deque()
        self._users = 0
        self._is_closed = False

    def names(self) -> list[str]:
        return list(dict.fromkeys([self.default_name, *(models.installed() if self._default else ())]))

    def resolve(self, name: str, error: type[BadRequest] = BadRequest) -> str:
        """The hosted service's names all mean the default model, unless an installed one is called that."""
        if name == self.default_name or name in self.names():
            return name
        if _HOSTED_CHAT.match(name):
            return self.default_name
        message = f"The requested model '{name}' does not exist here. Use any gpt-* name, or one of: "
        raise error(f"{message}{', '.join(self.names())}.", "model", "model_not_found")

    @contextmanager
    def use(self, name: str, cancel: threading.Event | None = None) -> Iterator[Model]:
        """First come, first served: those who want another model wait for the present one's users to finish."""
        name, ticket = self.resolve(name), object()
        self._queue.append(ticket)
        try:
            with self._turn:
                while self._queue[0] is not ticket or (self._users and name != self.current_name):
                    if cancel and cancel.is_set():
                        raise Cancelled
                    self._turn.wait(_CANCEL_CHECK_SECONDS)
                if self._is_closed:
                    raise Cancelled
            model = self._load(name)
            with self._turn:
                self._users += 1
        finally:
            with self._turn:
                self._queue.remove(ticket)
                self._turn.notify_all()
        try:
            yield model
        finally:
            with self._turn:
                self._users -= 1
                self._turn.notify_all()

    def forget(self, owner: str) -> None:
        if model := self.loaded:
            model.forget(owner)
        self._files.forget(owner)

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._turn.wait_for(lambda: not self._queue and not self._users)
        self._unload()

    def _load(self, name: str) -> Model:
        if self.loaded and name == self.current_name:
            return self.loaded
        from offline_assistant.inference.local_model import LocalModel

        weights = self._default if name == self.default_name else models.find(name)
        if weights is None:
            raise BadRequest(f"The model '{name}' is no longer installed.", "model", "model_not_found")
        self._unload()
        self.current_name, settings = name, self._settings
        sampling = replace(_USUAL_SAMPLING, **weights.sampling)
        self.loaded = LocalModel.load(
            weights.path, sampling, settings.cpu_threads, settings.context, settings.gpu_layers, self._files
        )
        return self.loaded

    def _unload(self) -> None:
        if self.loaded:
            self.loaded.close()
        self.loaded = None
