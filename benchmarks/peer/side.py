"""One side of the comparison, in a process of its own, so that its memory can be counted."""

import re
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import psutil

_QUIET_PERCENT = 15
_held: dict[str, Any] = {}


class Side:
    def __init__(self, kind: str) -> None:
        self._kind, self._process = kind, ProcessPoolExecutor(1, get_context("spawn"))
        self.peak_bytes = 0

    def do(self, method: str, *arguments: Any) -> tuple[Any, float]:
        """The result and its seconds. It first waits for the machine to be idle, after either side's last work."""
        while psutil.cpu_percent(0.15) > _QUIET_PERCENT:
            pass
        result, seconds, peak = self._process.submit(_timed, self._kind, method, arguments).result()
        self.peak_bytes = max(self.peak_bytes, peak)
        return result, seconds

    def close(self) -> None:
        self.do("stop")
        self._process.shutdown()


def _timed(kind: str, method: str, arguments: tuple[Any, ...]) -> tuple[Any, float, int]:
    side = _held.get(kind) or _held.setdefault(kind, resolve_name(kind)())
    started = time.perf_counter()
    if method in ("in_turn", "at_once"):
        with ThreadPoolExecutor(len(arguments[1]) if method == "at_once" else 1) as pool:
            result = list(pool.map(lambda values: getattr(side, arguments[0])(*values), arguments[1]))
    else:
        result = getattr(side, method)(*arguments)
    return result, time.perf_counter() - started, _peak_bytes()


def _peak_bytes() -> int:
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(OSError, IndexError):
            total += 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
    return total
