"""Ways of confining that mount nothing, so the kernel works in a folder of the host."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from offline_assistant.interpreter.sandbox import (
    Confined,
    Limits,
    SandboxUnavailable,
    kernel_command,
    kernel_environment,
    python_roots,
)


class Unconfined:
    """Only for operators who chose --no-sandbox. The other two add their rules to it."""

    name = "none"

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def start(self, connection: Callable[[str], bytes], limits: Limits) -> Confined:
        self._scratch.mkdir(exist_ok=True)
        work = Path(tempfile.mkdtemp(dir=self._scratch)).resolve()
        # Apart from the rest, because a socket's path may have only about 100 characters.
        sockets = Path(tempfile.mkdtemp(prefix="oa-")).resolve()
        data, home = work / "data", work / "home"
        data.mkdir()
        home.mkdir()
        (sockets / "kernel.json").write_bytes(connection(str(sockets)))

        def clean_up() -> None:
            for folder in (work, sockets):
                shutil.rmtree(folder, ignore_errors=True)

        try:
            process = subprocess.Popen(
                self._prefix([str(data), str(home), str(sockets)]) + kernel_command(str(sockets / "kernel.json")),
                cwd=data,
                env=kernel_environment(str(home)) | {"JPY_PARENT_PID": str(os.getpid())},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            clean_up()
            raise SandboxUnavailable(str(error)) from error
        data_fd, sockets_fd = (os.open(path, os.O_RDONLY | os.O_DIRECTORY) for path in (data, sockets))
        return Confined(process, data_fd, sockets_fd, str(data), clean_up, (work, sockets))

    def _prefix(self, writable: list[str]) -> list[str]:
        return []


class Landlock(Unconfined):
    name = "landlock"

    def _prefix(self, writable: list[str]) -> list[str]:
        rules = json.dumps({"read": python_roots(), "write": writable})
        return [sys.executable, "-IS", str(Path(__file__).with_name("landlock_exec.py")), rules]


class Seatbelt(Unconfined):
    name = "seatbelt"

    def _prefix(self, writable: list[str]) -> list[str]:
        readable = [
            "/usr",
            "/bin",
            "/System",
            "/Library/Fonts",
            "/opt/homebrew",
            "/private/var/db/timezone",
            *python_roots(),
        ]
        paths = {f"READ{at}": path for at, path in enumerate(map(os.path.realpath, readable))}
        paths |= {f"WRITE{at}": path for at, path in enumerate(writable)}
        read, write = (
            " ".join(f'(subpath (param "{name}"))' for name in paths if kind in name) for kind in ("READ", "WRITE")
        )
        profile = f"""(version 1) (deny default)
            (allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
            (allow signal process-info* (target same-sandbox))
            (allow file-read* file-map-executable (literal "/") (literal "/dev/urandom") {read})
            (allow file* (literal "/dev/null") {write})
            (allow network-bind network-inbound {write})"""
        return ["/usr/bin/sandbox-exec", "-p", profile, *(f"-D{name}={path}" for name, path in paths.items())]
