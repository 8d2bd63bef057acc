"""The prefix cache's disk tier: model state that outlives the process. All of it is derived, and may be lost."""

import json
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

State = NDArray[np.uint8]
Tokens = NDArray[np.int32]
MAX_BYTES = 4 * 1024**3
_CHECKSUM_BYTES = 16


@dataclass(eq=False)
class StateFile:
    """On disk: a checksum of the rest, a line of JSON, and the state."""

    path: Path
    fingerprint: str
    tokens: Tokens
    owner: str
    size: int


class StateFiles:
    """Shared by every model of a data folder, so that a deletion reaches those not loaded. Thread-safe."""

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._max_bytes = folder, max_bytes
        self._lock = threading.Lock()
        self._files: list[StateFile] = []  # Least recently used first.
        for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime):
            if file := _describe(path):
                self._files.append(file)
            else:
                path.unlink()

    def of(self, fingerprint: str) -> list[StateFile]:
        with self._lock:
            return [file for file in self._files if file.fingerprint == fingerprint]

    def read(self, file: StateFile) -> State | None:
        """None if the file is damaged or gone. llama.cpp trusts what it is given, so every byte is checked."""
        with suppress(OSError, ValueError), file.path.open("rb") as source:
            checksum, header = source.read(_CHECKSUM_BYTES), source.readline()
            state = np.memmap(source, np.uint8, "r", source.tell())
            if checksum == _checksum(header, state):
                with self._lock:
                    self._files.remove(file)
                    self._files.append(file)
                    file.path.touch()
                return state
        self.remove(lambda other: other is file)
        return None

    def write(self, fingerprint: str, tokens: Tokens, state: State, owner: str, is_wanted: Callable[[], bool]) -> None:
        """Never takes more than a tenth of the disk's free space. `is_wanted` is asked just before it counts."""
        header = json.dumps([fingerprint, tokens.tolist(), owner]).encode() + b"\n"
        path = self._folder / f"{xxhash.xxh3_128_hexdigest(header)}.state"
        partial = path.with_suffix(".part")
        with suppress(OSError):
            if self._make_room(state.size):
                with partial.open("wb") as target:
                    target.write(_checksum(header, state) + header)
                    target.write(state.data)
                with self._lock:
                    if is_wanted():
                        partial.replace(path)
                        self._files = [file for file in self._files if file.path != path]
                        self._files.append(StateFile(path, fingerprint, tokens, owner, state.size))
        partial.unlink(missing_ok=True)

    def forget(self, owner: str) -> None:
        self.remove(lambda file: file.owner == owner)

    def remove(self, is_unwanted: Callable[[StateFile], bool]) -> None:
        with self._lock:
            for file in list(filter(is_unwanted, self._files)):
                file.path.unlink(missing_ok=True)
                self._files.remove(file)

    def _make_room(self, size: int) -> bool:
        with self._lock:
            used = sum(file.size for file in self._files)
            room = min(self._max_bytes, (shutil.disk_usage(self._folder).free + used) // 10)
            while size <= room < used + size:
                oldest = self._files.pop(0)
                oldest.path.unlink(missing_ok=True)
                used -= oldest.size
            return size <= room


def _checksum(header: bytes, state: State) -> bytes:
    digest = xxhash.xxh3_128(header)
    digest.update(state.data)
    return digest.digest()


def _describe(path: Path) -> StateFile | None:
    """A file is named by its header's hash, which proves the header without reading the state."""
    with path.open("rb") as source:
        source.seek(_CHECKSUM_BYTES)
        header = source.readline(1 << 24)
    if path.name != f"{xxhash.xxh3_128_hexdigest(header)}.state":
        return None
    fingerprint, tokens, owner = json.loads(header)
    return StateFile(path, fingerprint, np.asarray(tokens, np.int32), owner, path.stat().st_size)
