"""One engine owns a data folder. It says there who it is, and where it listens, for others who come."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from offline_assistant.errors import ProductError


@dataclass(frozen=True)
class Holder:
    pid: int
    program: str
    url: str | None = None
    key: str | None = None


class FolderInUse(ProductError):
    def __init__(self, folder: Path, holder: Holder | None) -> None:
        who = f"process {holder.pid} ({holder.program})" if holder else "another process"
        super().__init__(
            f"The data folder {folder} is in use by {who}. Stop that, or choose another --data-dir; "
            "to share one folder, run `offline-assistant serve` first."
        )
        self.holder = holder


def write_private(path: Path, text: str) -> None:
    """Whole or not at all, and readable by the owner alone."""
    partial = path.with_name(f"{path.name}.part")
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


class Ownership:
    def __init__(self, folder: Path) -> None:
        self._record = folder / "holder.json"
        self._lock = FileLock(folder / "engine.lock", thread_local=False)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            folder.chmod(0o700)
        except Timeout:
            raise FolderInUse(folder, self._read()) from None
        except OSError as error:
            raise ProductError(f"Cannot use {folder} as the data folder: {error.strerror}.") from error
        self.publish()

    def publish(self, url: str | None = None, key: str | None = None) -> None:
        write_private(self._record, json.dumps(asdict(Holder(os.getpid(), Path(sys.argv[0]).name, url, key))))

    def release(self) -> None:
        self._record.unlink(missing_ok=True)
        self._lock.release()

    def _read(self) -> Holder | None:
        try:
            return Holder(**json.loads(self._record.read_text()))
        except FileNotFoundError:
            return None
