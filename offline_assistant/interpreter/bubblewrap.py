"""Confines a kernel with bubblewrap: its own mounts, processes and network, and no capabilities."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from offline_assistant.interpreter.sandbox import (
    DATA_PATH,
    Confined,
    Limits,
    SandboxUnavailable,
    kernel_command,
    kernel_environment,
    kill_group,
    python_roots,
    wait_until,
)

_SOCKETS = "/run/ipc"
_CONNECTION = f"{_SOCKETS}/kernel.json"
_SCRATCH_BYTES = 256 * 1024**2
_ISOLATION = "--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session --clearenv"
# --die-with-parent misses a parent that dies while bwrap is starting, but the end of its pipe is never missed.
_LIFELINE = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -9 $$) 2>&- & exec "$@" 3<&-'


class Bubblewrap:
    name = "bubblewrap"

    def start(self, connection: Callable[[str], bytes], limits: Limits) -> Confined:
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxUnavailable("bwrap is not installed")
        (info_out, info_in), (connection_out, connection_in) = os.pipe(), os.pipe()
        os.write(connection_in, connection(_SOCKETS))
        os.close(connection_in)
        process = subprocess.Popen(
            [program, *_ISOLATION.split(), "--info-fd", str(info_in), *_arguments(connection_out, limits)],
            env={},  # bwrap's own environment stays readable inside, in /proc/1/environ.
            pass_fds=(info_in, connection_out),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        os.close(info_in)
        os.close(connection_out)
        with open(info_out, "rb") as pipe:
            info = pipe.read()
        if not info:
            process.wait()
            raise SandboxUnavailable(kill_group(process))
        root = f"/proc/{json.loads(info)['child-pid']}/root"
        wait_until(lambda: os.path.exists(root + _CONNECTION), process)
        data_fd, sockets_fd = (os.open(root + path, os.O_RDONLY | os.O_DIRECTORY) for path in (DATA_PATH, _SOCKETS))
        return Confined(process, data_fd, sockets_fd, DATA_PATH)


def _arguments(connection_fd: int, limits: Limits) -> list[str]:
    """Order matters: Python's folders come after the tmpfs mounts, which could hide them, and the remounts last."""
    arguments = ["--hostname", "sandbox", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev"]
    for name, value in kernel_environment("/tmp").items():
        arguments += ["--setenv", name, value]
    for path in ("/bin", "/lib", "/lib64"):
        arguments += (
            ["--symlink", os.readlink(path), path] if Path(path).is_symlink() else ["--ro-bind-try", path, path]
        )
    for path in ("/etc/ld.so.cache", "/etc/fonts", "/etc/alternatives", "/etc/localtime"):
        arguments += ["--ro-bind-try", path, path]
    sizes = {"/dev/shm": _SCRATCH_BYTES, "/tmp": _SCRATCH_BYTES, _SOCKETS: 1024**2, DATA_PATH: limits.disk_bytes}
    for path, size in sizes.items():
        arguments += ["--size", str(size), "--tmpfs", path]
    for path in python_roots():
        arguments += ["--ro-bind", path, path]
    arguments += ["--file", str(connection_fd), _CONNECTION, "--chdir", DATA_PATH]
    for path in ("/proc", "/dev", "/"):
        arguments += ["--remount-ro", path]
    # Without its own session, an interrupt would not reach a child process that a cell waits on.
    return [*arguments, "--", "sh", "-c", _LIFELINE, "sh", "setsid", "--wait", *kernel_command(_CONNECTION)]
