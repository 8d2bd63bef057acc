"""One confined Jupyter kernel: starting it, running a cell within the limits, and ending it."""

import json
import os
import queue
import secrets
import shutil
import stat
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from jupyter_client.blocking.client import BlockingKernelClient

from offline_assistant.interpreter.outputs import Outputs
from offline_assistant.interpreter.sandbox import DATA_PATH, Limits, Sandbox, SandboxUnavailable, wait_until
from offline_assistant.interpreter.workdir import Workdir

_PORTS = {"shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5}
_CHECK_SECONDS = 0.1
_GRACE_SECONDS = 2
_STARTUP_SECONDS = 120
_MODULE = "_offline_assistant"
LOST_STATE = "The kernel was restarted, so all variables are lost; files in /mnt/data are kept."


class Kernel:
    """One thread at a time may use it."""

    def __init__(self, sandbox: Sandbox, limits: Limits) -> None:
        self._limits = limits
        self.is_alive = True
        settings = {"transport": "ipc", "key": secrets.token_hex(16), "signature_scheme": "hmac-sha256", **_PORTS}
        with ExitStack() as stack:
            self._confined = sandbox.start(lambda folder: json.dumps(settings | {"ip": f"{folder}/k"}).encode(), limits)
            stack.callback(self._confined.kill)
            self.workdir = Workdir(self._confined.data_fd)
            self._client = BlockingKernelClient()
            self._client.load_connection_info(settings | {"ip": self._pin_sockets(stack)})  # type: ignore[arg-type]
            self._client.start_channels(stdin=False, hb=False)
            stack.callback(self._disconnect)
            self._prepare()
            self._resources = stack.pop_all()

    def run(self, code: str, cancel: threading.Event) -> Outputs:
        """A cell that passes a limit, or is cancelled, is stopped; if that takes a kill, `is_alive` turns false."""
        real_path = self._confined.data_path
        outputs = self._execute(code.replace(DATA_PATH, real_path), self._limits.seconds, cancel)
        outputs.items = [
            item.replace(real_path, DATA_PATH) if isinstance(item, str) else item for item in outputs.items
        ]
        return outputs

    def offer(self, loaders: dict[str, str]) -> None:
        """Have the next cell start by setting these variables to these expressions, unless cells have set them."""
        if loaders:
            real = {name: code.replace(DATA_PATH, self._confined.data_path) for name, code in loaders.items()}
            self._client.execute(f"__import__({_MODULE!r}).offered.update({real!r})", silent=True)

    def set_read_options(self, options: dict[str, object]) -> None:
        paths = {f"{self._confined.data_path}/{name}": value for name, value in options.items()}
        self._client.execute(f"__import__({_MODULE!r}).read_options.update({paths!r})", silent=True)

    def close(self) -> None:
        self.is_alive = False
        self._resources.close()

    def _pin_sockets(self, stack: ExitStack) -> str:
        """Link to the sockets by descriptor, so that a reconnect never follows a path that a cell can change."""
        folder = self._confined.sockets_fd
        names = [f"k-{port}" for port in _PORTS.values()]
        wait_until(lambda: set(names) <= set(os.listdir(folder)), self._confined.process)
        if sys.platform != "linux":
            return f"{self._confined.folders[-1]}/k"
        links = tempfile.mkdtemp(prefix="oa-")
        stack.callback(shutil.rmtree, links, ignore_errors=True)
        for name in names:
            fd = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, fd)
            if not stat.S_ISSOCK(os.fstat(fd).st_mode):
                raise SandboxUnavailable(f"{name} is not a socket")
            os.symlink(f"/proc/self/fd/{fd}", f"{links}/{name}")
        return f"{links}/k"

    def _prepare(self) -> None:
        def is_subscribed() -> bool:
            """Output is lost until our subscription has arrived, which the first message proves."""
            self._client.kernel_info()
            with suppress(queue.Empty):
                return bool(self._client.get_iopub_msg(timeout=0.2))
            return False

        wait_until(is_subscribed, self._confined.process)
        source = Path(__file__).with_name("kernel_startup.py").read_text("utf-8")
        module = f"__import__('sys').modules.setdefault({_MODULE!r}, type(__builtin__)({_MODULE!r}))"
        limits = f"{self._limits.memory_bytes}, {self._limits.disk_bytes}"
        code = f"exec({source!r}, vars({module})); {module}.prepare(get_ipython(), {limits})"
        outputs = self._execute(code, _STARTUP_SECONDS, threading.Event())
        if outputs.failed:
            raise SandboxUnavailable(" ".join(str(outputs.finished()[-1]).split()))

    def _execute(self, code: str, seconds: float, cancel: threading.Event) -> Outputs:
        outputs, started = Outputs(), time.monotonic()
        request = self._client.execute(code, allow_stdin=False, stop_on_error=False)
        reason, give_up_at, checked_at = None, float("inf"), started
        while not self._take_message(request, outputs, keep=reason is None):
            now = time.monotonic()
            if now - checked_at < _CHECK_SECONDS:
                continue
            checked_at = now
            if self._confined.process.poll() is not None:
                reason, self.is_alive = reason or "The kernel died while running the cell.", False
                break
            if now > give_up_at:
                self.is_alive = False
                break
            if reason is None and (reason := self._reason_to_stop(outputs, now - started > seconds, cancel)):
                self._client.control_channel.send(self._client.session.msg("interrupt_request", {}))
                give_up_at = now + _GRACE_SECONDS
        if self.is_alive and (excess := self._excess()):
            reason, self.is_alive = excess, False
        if reason:
            outputs.failed = True
            outputs.line(reason if self.is_alive else f"{reason} {LOST_STATE}")
        while self._client.shell_channel.msg_ready():
            self._client.get_shell_msg()
        return outputs

    def _take_message(self, request: str, outputs: Outputs, keep: bool) -> bool:
        """Whether the cell has ended."""
        try:
            message = self._client.get_iopub_msg(timeout=_CHECK_SECONDS)
        except (queue.Empty, ValueError):  # A cell can write anything to the kernel's sockets.
            return False
        if message["parent_header"].get("msg_id") != request:
            return False
        if keep:
            outputs.take(message["msg_type"], message["content"])
        return bool(message["content"].get("execution_state") == "idle")

    def _reason_to_stop(self, outputs: Outputs, is_late: bool, cancel: threading.Event) -> str | None:
        if cancel.is_set():
            return "The cell was interrupted."
        if is_late:
            return f"The cell was stopped at the time limit of {self._limits.seconds:g} seconds."
        if outputs.characters > self._limits.output_characters:
            return f"The cell was stopped at the output limit of {self._limits.output_characters:,} characters."
        return self._excess()

    def _excess(self) -> str | None:
        """The kernel's own limits hold for one process and one file, and root may ignore some; so check the totals."""
        limits = self._limits
        with suppress(psutil.Error, OSError):
            family = _descendants(self._confined.process.pid)
            if len(family) > limits.processes:
                return f"The cell was stopped at the limit of {limits.processes} processes."
            if sum(process.memory_info().rss for process in family) > limits.memory_bytes:
                return f"The cell was stopped at the memory limit of {limits.memory_bytes >> 20} MiB."
            if (
                sum(path.lstat().st_size for folder in self._confined.folders for path in folder.rglob("*"))
                > limits.disk_bytes
            ):
                return f"The cell was stopped at the disk limit of {limits.disk_bytes >> 20} MiB."
        return None

    def _disconnect(self) -> None:
        for channel in (self._client.shell_channel, self._client.iopub_channel, self._client.control_channel):
            channel.close()
        self._client.context.destroy(linger=0)


def _descendants(pid: int) -> list[psutil.Process]:
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]
