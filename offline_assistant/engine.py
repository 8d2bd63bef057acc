"""Builds and closes the parts. The one place that knows them all."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from offline_assistant.deletion import Deletion
from offline_assistant.errors import ProductError
from offline_assistant.hub import models
from offline_assistant.inference.model import Model, Sampling
from offline_assistant.interpreter.interpreter import Interpreter
from offline_assistant.interpreter.pool import sandboxes
from offline_assistant.interpreter.sandbox import Limits, Sandbox
from offline_assistant.ownership import Ownership
from offline_assistant.retrieval.embedder import Embedder, LocalEmbedder
from offline_assistant.retrieval.library import Library
from offline_assistant.runs.lifecycle import Runs
from offline_assistant.runs.loop import Parts, RunLoop
from offline_assistant.runs.resources import Attachments
from offline_assistant.settings import Settings
from offline_assistant.store.store import Store

_USUAL_SAMPLING = Sampling(temperature=0.7, top_p=0.9)


def default_threads() -> int:
    """The physical cores that this process may use; more threads than that slow llama.cpp down."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


class Engine:
    def __init__(
        self,
        settings: Settings,
        *,
        model: Model | None = None,
        embedder: Embedder | None = None,
        ways_to_confine: Sequence[Sandbox] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Raises FolderInUse if another process has the data folder. The keywords replace parts behind seams."""
        self.settings = settings
        self._model, self._model_lock = model, threading.Lock()
        self._threads = settings.threads or default_threads()
        self._completions: set[object] = set()
        self._expired_until = 0
        folder = settings.data_dir
        with ExitStack() as stack:
            self.ownership = Ownership(folder)
            stack.callback(self.ownership.release)
            self.weights = None if model else models.obtain(settings.model)
            self.model_name = model.name if model else self.weights.name if self.weights else ""
            self.store = Store(folder, clock)
            stack.callback(self.store.db.close)
            stack.callback(self._close_model)
            self.runs = Runs(self.store, lambda journal, cancel: RunLoop(parts, journal, cancel).advance())

            embedder = embedder or LocalEmbedder(models.embedding_path().name, models.embedding_folder, self._threads)
            self.library = Library(self.store, folder / "index", embedder, self._is_idle)
            stack.callback(self.library.close)
            shutil.rmtree(folder / "kernels", ignore_errors=True)
            limits = Limits(settings.cell_seconds, memory_bytes=max(4 * 1024**3, psutil.virtual_memory().total // 3))
            ways = ways_to_confine or sandboxes(folder, settings.no_sandbox)
            self.interpreter = Interpreter(self.store, ways, limits, [folder, Path.home()], self._is_idle)
            stack.callback(self.interpreter.close)

            parts = Parts(self.store, self.library, self.interpreter, self.model)
            self.attachments = Attachments(self.store, self.library)
            self.delete = Deletion(parts, self.runs, self._forget)
            self.runs.start()
            stack.callback(self.runs.close)
            for thread in self.store.threads.all(kind="scratch"):
                self.delete.thread(thread)
            self._resources = stack.pop_all()

    def model(self) -> Model:
        """Waits for the weights to load."""
        with self._model_lock:
            if self._model is None:
                from offline_assistant.inference.local_model import LocalModel

                assert self.weights
                sampling, settings = replace(_USUAL_SAMPLING, **self.weights.sampling), self.settings
                self._model = LocalModel.load(
                    self.weights.path, sampling, self._threads, settings.context, settings.gpu_layers
                )
            return self._model

    def preload(self) -> None:
        """Load the weights while the program makes its first calls. A failure is reported by the first run."""

        def load() -> None:
            with suppress(ProductError):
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
    def busy(self) -> Iterator[None]:
        """Background work yields to what is done inside, as it does to runs."""
        self._completions.add(ticket := object())
        try:
            yield
        finally:
            self._completions.remove(ticket)

    def close(self) -> None:
        self._resources.close()

    def _is_idle(self) -> bool:
        return self.runs.is_idle and not self._completions

    def _forget(self, owner: str | None) -> None:
        if self._model:
            self._model.forget(owner)

    def _close_model(self) -> None:
        with self._model_lock:
            self.weights = None
            if self._model:
                self._model.close()
