"""The bytes of files, one to a file id."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

from offline_assistant.errors import BadRequest

MAX_FILE_BYTES = 1024**3


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def path(self, file_id: str) -> Path:
        return self._folder / file_id

    def write(self, file_id: str, source: BinaryIO) -> tuple[int, str]:
        """Copy durably; return the size and SHA-256."""
        digest, size = hashlib.sha256(), 0
        with self.path(file_id).open("xb") as target:
            while data := source.read(1 << 20):
                size += len(data)
                if size > MAX_FILE_BYTES:
                    raise BadRequest(f"The file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.", "file")
                digest.update(data)
                target.write(data)
            target.flush()
            os.fsync(target.fileno())
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return size, digest.hexdigest()

    def delete(self, file_id: str) -> None:
        self.path(file_id).unlink(missing_ok=True)

    def keep_only(self, file_ids: Collection[str]) -> None:
        """Remove what a crash left between a blob's write and its record's, or between their deletes."""
        for path in self._folder.glob("file-*"):
            if path.name not in file_ids:
                path.unlink()
