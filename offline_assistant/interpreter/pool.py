"""Starts kernels ahead of need, in the first way of confining that works here."""

import queue
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from offline_assistant.errors import Cancelled, ProductError
from offline_assistant.interpreter.bubblewrap import Bubblewrap
from offline_assistant.interpreter.host_sandboxes import Landlock, Seatbelt, Unconfined
from offline_assistant.interpreter.sandbox import Limits, Sandbox, SandboxUnavailable, python_roots

if TYPE_CHECKING:
    from offline_assistant.interpreter.kernel import Kernel

_TICK_SECONDS = 1
_REMEDY = (
    "Install bubblewrap and allow it user namespaces, or use Linux 6.2 or later. "
    "With --no-sandbox, the model's code runs with all of your rights."
)


def sandboxes(data_dir: Path, no_sandbox: bool) -> list[Sandbox]:
    scratch = data_dir / "kernels"
    if no_sandbox:
        return [Unconfined(scratch)]
    return [Seatbelt(scratch)] if sys.platform == "darwin" else [Bubblewrap(), Landlock(scratch)]


class KernelPool:
    """Kernels die with the thread that started them, so one lasting thread starts them all."""

    def __init__(
        self, ways: Sequence[Sandbox], limits: Limits, private: Sequence[Path], on_tick: Callable[[], None]
    ) -> None:
        self._ways, self._limits, self._private, self._on_tick = list(ways), limits, private, on_tick
        self._orders: queue.SimpleQueue[Future[Kernel] | None] = queue.SimpleQueue()
        self._spare: Future[Kernel] | None = None
        self._lock = threading.Lock()
        self._closed = False
        self.sandbox_name: str | None = None
        self._thread = threading.Thread(target=self._work, name="kernel-pool", daemon=True)
        self._thread.start()

    def warm(self) -> "Future[Kernel]":
        """Have a spare kernel starting, or started."""
        with self._lock:
            if self._closed:
                raise Cancelled
            if self._spare is None:
                self._orders.put(spare := Future["Kernel"]())
                self._spare = spare
            return self._spare

    def take(self) -> "Kernel":
        """Raises ProductError, with the remedy, where no sandbox works."""
        while True:
            spare = self.warm()
            with self._lock:
                is_mine, self._spare = self._spare is spare, None if self._spare is spare else self._spare
            if is_mine:
                return spare.result()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._orders.put(None)
        self._thread.join()
        if self._spare and not self._spare.exception():
            self._spare.result().close()

    def _work(self) -> None:
        while True:
            try:
                order = self._orders.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                self._on_tick()
                continue
            if order is None:
                return
            try:
                order.set_result(self._start())
            except Exception as error:
                order.set_exception(error)

    def _start(self) -> "Kernel":
        from offline_assistant.interpreter.kernel import Kernel

        reasons = []
        for way in self._ways:
            try:
                if way.name != Unconfined.name:
                    self._check_private()
                kernel = Kernel(way, self._limits)
            except SandboxUnavailable as error:
                reasons.append(f"{way.name}: {error}")
            else:
                self._ways, self.sandbox_name = [way], way.name
                return kernel
        raise ProductError(f"The code interpreter cannot start confined here ({'; '.join(reasons)}). {_REMEDY}")

    def _check_private(self) -> None:
        for folder in self._private:
            for root in ("/usr", *python_roots()):
                if folder.resolve().is_relative_to(Path(root).resolve()):
                    raise ProductError(
                        f"Cells can read all of {root}, which holds {folder}. Move one out of the other."
                    )
