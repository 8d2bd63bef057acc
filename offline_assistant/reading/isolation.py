"""Calls a function in a worker process, so that a file which hangs or crashes its parser fails alone."""

import json
import select
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from offline_assistant.errors import Cancelled
from offline_assistant.reading.errors import Unreadable

_IDLE_SECONDS = 20


class Isolated:
    """One call at a time. The worker is kept for a while, since importing the parsers costs more than most files."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False
        self._idle_timer: threading.Timer | None = None

    def call(self, function: str, *arguments: Any, seconds: float) -> Any:
        """`function` is `module:name`; arguments and result are JSON. Raises Unreadable, or Cancelled once closed."""
        with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            if self._closed:
                raise Cancelled
            if self._process is None or self._process.poll() is not None:
                self._stop()
                self._process = _start_worker()
            answer = self._exchange(self._process, [function, arguments], seconds)
            self._idle_timer = threading.Timer(_IDLE_SECONDS, self._stop_when_idle)
            self._idle_timer.daemon = True
            self._idle_timer.start()
        if "error" in answer:
            raise Unreadable(answer["error"], answer["code"])
        return answer["result"]

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()
        self._stop_when_idle()

    def _exchange(self, process: subprocess.Popen[bytes], request: Any, seconds: float) -> Any:
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        poller = select.poll()
        poller.register(process.stdout, select.POLLIN)
        answered = poller.poll(seconds * 1000)
        if answered and (line := process.stdout.readline()):
            return json.loads(line)
        self._stop()
        if self._closed:
            raise Cancelled
        if answered:
            raise Unreadable("The file crashed its parser, or needed more memory than the limit; it may be damaged.")
        raise Unreadable(f"Reading the file took longer than the limit of {seconds:.0f} seconds.")

    def _stop_when_idle(self) -> None:
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.communicate()


def _start_worker() -> subprocess.Popen[bytes]:
    package_parent = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({package_parent!r}); import offline_assistant.reading.worker as w; w.serve()"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
