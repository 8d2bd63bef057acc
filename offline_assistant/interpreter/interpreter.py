"""The code interpreter: one kernel to a session, given that session's files."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from offline_assistant.errors import Cancelled
from offline_assistant.interpreter.drafting.mentions import Field, Likeness
from offline_assistant.interpreter.drafting.question import Table
from offline_assistant.interpreter.drafting.table_cell import draft
from offline_assistant.interpreter.outputs import Outputs
from offline_assistant.interpreter.pool import KernelPool
from offline_assistant.interpreter.preview import NO_PREVIEW, PREVIEWED
from offline_assistant.interpreter.sandbox import DATA_PATH, Limits, Sandbox
from offline_assistant.interpreter.workdir import Stamp
from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.isolation import Isolated
from offline_assistant.store.records import ImagePart, Logs
from offline_assistant.store.store import Store

if TYPE_CHECKING:
    from offline_assistant.interpreter.kernel import Kernel

IDLE_SECONDS = 3600
MAX_IDLE_KERNELS = 8
MAX_FILES_PER_CELL = 200
_PREVIEW_SECONDS = 30
_DESCRIBED_FILES = 20
_PURPOSE = "assistants_output"


@dataclass(frozen=True)
class CellResult:
    outputs: list[Logs | ImagePart]
    failed: bool
    written: dict[str, str]  # Path under /mnt/data to the id of its stored copy.
    removed: list[str]


@dataclass
class _Session:
    kernel: "Kernel | None" = None
    given: dict[str, str] = field(default_factory=dict)
    used_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def end_kernel(self) -> None:
        kernel, self.kernel, self.given = self.kernel, None, {}
        if kernel:
            kernel.close()


def _newest(files: Mapping[str, str]) -> list[tuple[str, str]]:
    return list(files.items())[-_DESCRIBED_FILES:]


class Interpreter:
    def __init__(
        self,
        store: Store,
        ways: Sequence[Sandbox],
        limits: Limits,
        private: Sequence[Path],
        is_idle: Callable[[], bool],
    ) -> None:
        self._store, self._limits, self._is_idle = store, limits, is_idle
        self._sessions: dict[str, _Session] = {}
        self._reader = Isolated()
        self._preview = lru_cache(maxsize=512)(self._read_preview)
        self.pool = KernelPool(ways, limits, private, self._tidy)

    def warm(self, session_id: str | None = None) -> None:
        """Start a kernel in the background, unless the session has one."""
        if not self._sessions.get(session_id or "", _Session()).kernel:
            self.pool.warm()

    def describe(self, files: Mapping[str, str]) -> dict[str, str]:
        """By file id, what the model is told of the newest files before it writes code."""
        notes = {}
        for name, file_id in _newest(files):
            notes[file_id] = f"{DATA_PATH}/{name} {self._preview(name, file_id)['text']}".strip()
        for file_id, tables in groupby(self._tables(files), lambda table: table[0]):
            notes[file_id] = "\n".join(
                f"{variable} = {table['shown']} is loaded. {table['text']}" for _, variable, table in tables
            )
        return notes

    def draft(self, question: str, files: Mapping[str, str], likeness: Likeness) -> str | None:
        """The cell that answers a plain question on one of the tables."""
        names = {file_id: name for name, file_id in files.items()}
        tables = [
            Table(variable, Path(names[file_id]).stem, [Field(*parts) for parts in table["fields"]])
            for file_id, variable, table in self._tables(files)
        ]
        return draft(question, tables, likeness)

    def execute(self, session_id: str, code: str, files: Mapping[str, str], cancel: threading.Event) -> CellResult:
        """Run one cell, with `files` (path under /mnt/data to file id) in place. Its variables stay for the next.

        An exception, a limit or a cancel comes back as a result for the model to read.
        """
        with self._use(session_id) as session:
            kernel = session.kernel = session.kernel or self.pool.take()
            notices = self._give_files(session, kernel, files)
            # Small models take it for granted that a table is loaded, and copying its path costs them time.
            kernel.offer(
                {
                    name: table["load"]
                    for _, name, table in self._tables(files)
                    if re.search(rf"\b{name}\b(?! *=[^=])", code)
                }
            )
            before = kernel.workdir.stamps()
            outputs = kernel.run(code, cancel)
            for notice in notices:
                outputs.line(notice)
            after = kernel.workdir.stamps()
            written = self._keep_files(
                kernel, {n: stamp for n, stamp in after.items() if before.get(n) != stamp}, outputs
            )
            removed = list(before.keys() - after.keys())
            session.given |= written
            if not kernel.is_alive:
                session.end_kernel()
        return CellResult([self._stored(item) for item in outputs.finished()], outputs.failed, written, removed)

    def end(self, session_id: str) -> None:
        if session := self._sessions.pop(session_id, None):
            with session.lock:
                session.end_kernel()

    def forget_file(self, file_id: str) -> None:
        self._preview.cache_clear()
        for session in list(self._sessions.values()):
            if session.lock.acquire(blocking=False):  # A busy session drops it before its next cell.
                if session.kernel:
                    self._give_files(
                        session, session.kernel, {n: id for n, id in session.given.items() if id != file_id}
                    )
                session.lock.release()

    def close(self) -> None:
        for session_id in list(self._sessions):
            self.end(session_id)
        self.pool.close()
        self._reader.close()

    @contextmanager
    def _use(self, session_id: str) -> Iterator[_Session]:
        session = self._sessions.setdefault(session_id, _Session())
        with session.lock:
            try:
                yield session
            finally:
                session.used_at = time.monotonic()

    def _tables(self, files: Mapping[str, str]) -> list[tuple[str, str, dict[str, Any]]]:
        """The file id, the variable and the preview of each table: `df`, then `df2` and so on."""
        found = [
            (file_id, table) for name, file_id in _newest(files) for table in self._preview(name, file_id)["tables"]
        ]
        return [(file_id, f"df{at + 1 if at else ''}", table) for at, (file_id, table) in enumerate(found)]

    def _give_files(self, session: _Session, kernel: "Kernel", files: Mapping[str, str]) -> list[str]:
        notices = []
        for name in session.given.keys() - files.keys():
            kernel.workdir.remove(name)
            del session.given[name]
        for name, file_id in files.items() - session.given.items():
            try:
                kernel.workdir.put(name, self._store.blobs.path(file_id))
                # The hosted service named each file by its id, and some programs' prompts say so.
                kernel.workdir.link(file_id, name)
            except OSError as error:
                kernel.workdir.remove(name)
                notices.append(f"{DATA_PATH}/{name} could not be placed: {error.strerror}.")
                continue
            session.given[name] = file_id
            kernel.set_read_options({name: self._preview(name, file_id)["options"]})
        return notices

    def _keep_files(self, kernel: "Kernel", changed: Mapping[str, Stamp], outputs: Outputs) -> dict[str, str]:
        written: dict[str, str] = {}
        # A sparse file takes no room in the sandbox, but would in the store.
        room = min(self._limits.disk_bytes, 1024**3)
        for name, (size, _) in sorted(changed.items()):
            if size <= room and len(written) < MAX_FILES_PER_CELL:
                with suppress(FileNotFoundError, PermissionError), kernel.workdir.open(name) as file:
                    written[name] = self._store.add_file(file, f"{DATA_PATH}/{name}", _PURPOSE).id
                    room -= size
        if written:
            kernel.set_read_options({name: {} for name in written})
        if len(written) < len(changed):
            outputs.line(
                f"{len(changed) - len(written)} files not kept: the limit is {MAX_FILES_PER_CELL} files and 1 GiB."
            )
        return written

    def _stored(self, item: str | bytes) -> Logs | ImagePart:
        if isinstance(item, str):
            return Logs(text=item)
        return ImagePart(file_id=self._store.add_file(BytesIO(item), "chart.png", _PURPOSE).id)

    def _read_preview(self, name: str, file_id: str) -> dict[str, Any]:
        if not name.lower().endswith(PREVIEWED):
            return NO_PREVIEW
        source, path = str(self._store.blobs.path(file_id)), f"{DATA_PATH}/{name}"
        try:
            return dict(
                self._reader.call(
                    "offline_assistant.interpreter.preview:preview", source, path, seconds=_PREVIEW_SECONDS
                )
            )
        except Unreadable as error:
            return NO_PREVIEW | {"text": f"({error})"}

    def _tidy(self) -> None:
        """Close kernels that are long or many idle, and start the next spare while that slows no run."""
        newest_first = sorted(self._sessions.copy().values(), key=lambda session: -session.used_at)
        for rank, session in enumerate(session for session in newest_first if session.kernel):
            is_due = rank >= MAX_IDLE_KERNELS or time.monotonic() - session.used_at > IDLE_SECONDS
            if is_due and session.lock.acquire(blocking=False):
                session.end_kernel()
                session.lock.release()
        if self.pool.sandbox_name and self._is_idle():
            with suppress(Cancelled):
                self.pool.warm()
