"""One SQLite connection, shared by all threads under one lock."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlite_utils

from offline_assistant.errors import ProductError
from offline_assistant.store.migrations import migrate


class Database:
    def __init__(self, path: Path) -> None:
        self._db = sqlite_utils.Database(sqlite3.connect(path, check_same_thread=False), execute_plugins=False)
        self._lock = threading.RLock()
        self._after_commit: list[Callable[[], object]] = []
        try:
            self._db.enable_wal()
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA secure_delete = ON")
            migrate(self._db)
            self.erase_log()  # A crash may have come between a delete and its own.
        except sqlite3.DatabaseError as error:
            raise ProductError(
                f"Cannot open {path}: {error}. Restore a backup, or choose another --data-dir."
            ) from error

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            return self._db.conn.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, durable on exit, and alone: no other thread reads or writes meanwhile. Joins an open one."""
        with self._lock:
            if self._db.conn.in_transaction:
                yield
                return
            try:
                with self._db.atomic():
                    yield
            finally:
                actions, self._after_commit = self._after_commit, []
            for action in actions:
                action()

    def after_commit(self, action: Callable[[], object]) -> None:
        """Run `action` once the open transaction is durable, still under the lock; at once if none is open."""
        with self.transaction():
            self._after_commit.append(action)

    def erase_log(self) -> None:
        """Deleted text would otherwise stay in the write-ahead log."""
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()
