"""Builds and closes the parts. The one place that knows them all."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from offline_assistant import machine
from offline_assistant.deletion import Deletion
from offline_assistant.errors import BadRequest, Cancelled, ProductError
from offline_assistant.hosting import ModelHost
from offline_assistant.hub import models
from offline_assistant.inference.model import Model
from offline_assistant.interpreter.interpreter import Interpreter
from offline_assistant.interpreter.pool import sandboxes
from offline_assistant.interpreter.sandbox import Limits, Sandbox
from offline_assistant.ownership import Ownership
from offline_assistant.retrieval.embedder import Embedder, LocalEmbedder
from offline_assistant.retrieval.library import Library
from offline_assistant.runs import loop
from offline_assistant.runs.foresight import Foresight
from offline_assistant.runs.lifecycle import Runs
from offline_assistant.runs.resources import Attachments
from offline_assistant.runs.trace import Traces
from offline_assistant.settings import Settings
from offline_assistant.store.store import Store

_LOCAL_WORKERS, _CLUSTER_WORKERS = 16, 128


class Engine:
    def __init__(
        self,
        settings: Settings,
        ownership: Ownership | None = None,
        *,
        model: Model | None = None,
        embedder: Embedder | None = None,
        ways_to_confine: Sequence[Sandbox] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Raises FolderInUse if another process has the data folder. The keywords replace parts behind seams."""
        self.settings = settings
        self._completions: set[threading.Event] = set()
        self._expired_until = 0
        self._is_built = False
        folder = settings.data_dir
        with ExitStack() as stack:
            self.ownership = ownership or Ownership(folder)
            stack.callback(self.ownership.release)
            self.host = ModelHost(settings, model)
            stack.callback(self.host.close)
            self.store = Store(folder, clock)
            stack.callback(self.store.db.close)
            embedder = embedder or LocalEmbedder(models.embedding_path(), settings.cpu_threads, models.embedding_folder)
            self.library = Library(self.store, folder / "index", embedder, self._has_spare_cores)
            stack.callback(self.library.close)
            shutil.rmtree(folder / "kernels", ignore_errors=True)
            limits = Limits(settings.cell_seconds, memory_bytes=max(4 * 1024**3, machine.memory().total // 3))
            ways = ways_to_confine or sandboxes(folder, settings.no_sandbox)
            self.interpreter = Interpreter(self.store, ways, limits, [folder, Path.home()], self._has_spare_cores)
            stack.callback(self.interpreter.close)
            self.traces = Traces(folder / "traces")
            parts = loop.Parts(self.store, self.library, self.interpreter, self.traces, self.host.use)
            self.foresight = Foresight(parts, self._is_idle, self._is_in_place)
            stack.callback(self.foresight.close)
            workers = _CLUSTER_WORKERS if settings.model_url else _LOCAL_WORKERS
            self.runs = Runs(self.store, partial(loop.advance, parts), self.foresight.expect, workers)
            self.attachments = Attachments(self.store, self.library)
            self.delete = Deletion(parts, self.runs, self._forget)
            self._is_built = True
            self.runs.start()
            stack.callback(self.runs.close)
            for thread in self.store.threads.all(kind="scratch"):
                self.delete.thread(thread)
            self._resources = stack.pop_all()

    def model(self) -> Model:
        """The default model, once its weights have loaded."""
        with self.host.use(self.host.default_name) as model:
            return model

    def preload(self) -> None:
        """Load the weights while the program makes its first calls. A failure is reported by the first run."""

        def load() -> None:
            with suppress(ProductError, Cancelled):
                self.model()

        threading.Thread(target=load, name="preload").start()

    def may_have_expired(self) -> bool:
        """Deadlines are whole seconds, so one look each second is enough."""
        return self.store.now() != self._expired_until

    def expire_due(self) -> None:
        now = self.store.now()
        self.runs.expire_due()
        self.delete.expired_files()
        self._expired_until = now

    @contextmanager
    def completing(self, model_name: str, cancel: threading.Event) -> Iterator[Model]:
        """The model, for work outside any run. Background work yields to it, and closing the engine sets `cancel`."""
        self._completions.add(cancel)
        try:
            with self.host.use(model_name, cancel) as model:
                yield model
        finally:
            self._completions.discard(cancel)

    @property
    def completions(self) -> int:
        return len(self._completions)

    def close(self) -> None:
        for cancel in self._completions.copy():
            cancel.set()
        self._resources.close()

    def _is_idle(self) -> bool:
        return self._is_built and self.runs.is_idle and not self._completions and not self.library.is_searching

    def _has_spare_cores(self) -> bool:
        """Runs on another machine's model leave this one's cores free."""
        return bool(self.settings.model_url) or (self._is_idle() and not self.foresight.is_working)

    def _is_in_place(self, model_name: str) -> bool:
        with suppress(BadRequest):
            return not self.settings.model_url and self.host.resolve(model_name) == self.host.current_name
        return False

    def _forget(self, owner: str) -> None:
        self.foresight.interrupt()
        self.host.forget(owner)
        self.traces.forget(owner)
