"""The seam between a kernel and the way that it is confined."""

import importlib.util
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

DATA_PATH = "/mnt/data"


class SandboxUnavailable(Exception):
    """This way of confining does not work on this machine; the message says why."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_bytes: int
    disk_bytes: int = 2 * 1024**3
    processes: int = 64
    output_characters: int = 4_000_000


@dataclass
class Confined:
    """A started process, with descriptors of its folders that no later rename or link inside can redirect."""

    process: subprocess.Popen[bytes]
    data_fd: int
    sockets_fd: int
    data_path: str  # What the process itself calls /mnt/data.
    clean_up: Callable[[], None] = lambda: None
    folders: tuple[Path, ...] = ()  # Host folders whose size nothing else limits.

    def kill(self) -> None:
        kill_group(self.process)
        os.close(self.data_fd)
        os.close(self.sockets_fd)
        self.clean_up()


class Sandbox(Protocol):
    name: str

    def start(self, connection: Callable[[str], bytes], limits: Limits) -> Confined:
        """Start a kernel, whose connection file is `connection(its socket folder)`. Raises SandboxUnavailable.

        The kernel dies with the calling thread, so call this from one that lasts.
        """


def kill_group(process: subprocess.Popen[bytes]) -> str:
    """Returns the last line that the process wrote to stderr."""
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    if process.stdin:
        process.stdin.close()
    if not process.stderr or process.stderr.closed:
        return ""
    with process.stderr:
        os.set_blocking(process.stderr.fileno(), False)
        return (process.stderr.read() or b"").decode(errors="replace").strip().rpartition("\n")[2]


def wait_until(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise SandboxUnavailable(kill_group(process) or "the kernel did not start")
        time.sleep(0.005)


def python_roots() -> list[str]:
    """The folders that a kernel must read, spelled as Python spells them."""
    return list(dict.fromkeys([sys.base_prefix, os.path.realpath(sys.base_prefix), sys.prefix, _packages()]))


def kernel_command(connection_file: str) -> list[str]:
    return [sys.executable, "-sP", "-m", "ipykernel_launcher", "-f", connection_file, "--HistoryManager.enabled=False"]


def kernel_environment(home: str) -> dict[str, str]:
    environment = {
        "HOME": home,
        "TMPDIR": home,
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "PATH": f"{sys.prefix}/bin:/usr/bin:/bin",
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "2",
    }
    environment |= {name: value for name, value in os.environ.items() if name in ("OPENBLAS_CORETYPE", "TZ")}
    return environment if _packages().startswith(sys.prefix) else environment | {"PYTHONPATH": _packages()}


def _packages() -> str:
    spec = importlib.util.find_spec("ipykernel")
    assert spec and spec.origin
    return str(Path(spec.origin).parents[1])
