"""Moves files in and out of a kernel's /mnt/data, never following a link that a cell may have left there."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_MAX_DEPTH = 8
Stamp = tuple[int, int]


class Workdir:
    def __init__(self, fd: int) -> None:
        self._fd = fd

    def put(self, name: str, source: Path) -> None:
        self.remove(name)
        with self._parent(name, create=True) as (folder, leaf), source.open("rb") as original:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
            with open(os.open(leaf, flags, 0o644, dir_fd=folder), "wb") as copy:
                shutil.copyfileobj(original, copy)

    def link(self, alias: str, name: str) -> None:
        with suppress(FileExistsError):
            os.symlink(name, alias, dir_fd=self._fd)

    def remove(self, name: str) -> None:
        with suppress(OSError), self._parent(name) as (folder, leaf):
            os.unlink(leaf, dir_fd=folder)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with self._parent(name) as (folder, leaf):
            fd = os.open(leaf, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with open(fd, "rb") as file:
            if not stat.S_ISREG(os.fstat(fd).st_mode):
                raise OSError(f"{name} is not a regular file")
            yield file

    def stamps(self) -> dict[str, Stamp]:
        """The size and change time of each regular file, apart from hidden ones and caches."""
        found = {}
        for path, folders, names, fd in os.fwalk(dir_fd=self._fd):
            folders[:] = [name for name in folders if _is_shown(name) and path.count("/") < _MAX_DEPTH]
            for name in filter(_is_shown, names):
                with suppress(OSError):
                    status = os.stat(name, dir_fd=fd, follow_symlinks=False)
                    if stat.S_ISREG(status.st_mode):
                        found[f"{path}/{name}"[2:]] = (status.st_size, status.st_mtime_ns)
        return found

    @contextmanager
    def _parent(self, name: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *folders, leaf = name.split("/")
        fd = os.dup(self._fd)
        try:
            for folder in folders:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(folder, dir_fd=fd)
                inner = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=fd)
                os.close(fd)
                fd = inner
            yield fd, leaf
        finally:
            os.close(fd)


def _is_shown(name: str) -> bool:
    is_unicode = name == name.encode(errors="replace").decode()
    return is_unicode and not name.startswith(".") and name != "__pycache__"
