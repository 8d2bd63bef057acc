"""A consistent copy of a data folder, taken while its engine runs, and the way back."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from offline_assistant.errors import ProductError
from offline_assistant.ownership import Ownership
from offline_assistant.store.migrations import check_format
from offline_assistant.store.store import DATABASE_FILE

_ATTEMPTS = 20


def back_up(data_dir: Path, target: Path) -> None:
    """`target` appears only once it is whole, checked and on disk."""
    if not (data_dir / DATABASE_FILE).exists():
        raise ProductError(f"There is nothing to back up in {data_dir}. Name the data folder with --data-dir.")
    if target.exists():
        raise ProductError(f"{target} already exists. Name a new folder.")
    partial = target.with_name(f"{target.name}.part")
    partial.mkdir(mode=0o700, parents=True)
    try:
        # A file that is deleted between the database's copy and its own calls for a later copy of the database.
        if not any(_copy(data_dir, partial) for _ in range(_ATTEMPTS)):
            raise ProductError(f"Files are missing from {data_dir}. Run `offline-assistant doctor`.")
        _require_whole(partial)
        _flush(partial)
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def restore(source: Path, data_dir: Path) -> None:
    if not (source / DATABASE_FILE).is_file():
        raise ProductError(f"{source} is not a backup: it holds no {DATABASE_FILE}.")
    _require_whole(source)
    ownership = Ownership(data_dir)
    try:
        if (data_dir / DATABASE_FILE).exists():
            raise ProductError(f"{data_dir} already holds data. Move it away, or choose another --data-dir.")
        for name in ("files", "index"):
            if (source / name).is_dir():
                shutil.copytree(source / name, data_dir / name, dirs_exist_ok=True, copy_function=shutil.copyfile)
        partial = Path(shutil.copyfile(source / DATABASE_FILE, data_dir / f"{DATABASE_FILE}.part"))
        _flush(data_dir)
        partial.rename(data_dir / DATABASE_FILE)
    finally:
        ownership.release()


def problems(folder: Path, *, read_files: bool) -> Iterator[str]:
    """What is wrong with a data folder or a backup. It changes nothing, and an engine may be running."""
    try:
        with _reading(folder) as db:
            check_format(db.execute("PRAGMA user_version").fetchone()[0])
            if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                yield f"{DATABASE_FILE} is damaged ({' '.join(verdict.split())})"
            for file_id, (size, sha256) in _stored_files(db).items():
                path = folder / "files" / file_id
                if not path.is_file() or path.stat().st_size != size or (read_files and _digest(path) != sha256):
                    yield f"files/{file_id} is missing or damaged"
    except sqlite3.Error as error:
        yield f"{DATABASE_FILE} cannot be read ({error})"


def _require_whole(folder: Path) -> None:
    for problem in problems(folder, read_files=True):
        raise ProductError(f"The backup is not whole: {problem}.")


def _copy(data_dir: Path, target: Path) -> bool:
    """Whether every file that the database's copy names was still there."""
    (target / DATABASE_FILE).unlink(missing_ok=True)
    try:
        with _reading(data_dir) as live, closing(sqlite3.connect(target / DATABASE_FILE)) as copy:
            live.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # So that it can be read from read-only media.
            file_ids = set(_stored_files(copy))
            keys = {key for (key,) in copy.execute("SELECT document_key FROM store_files")}
    except sqlite3.Error as error:
        raise ProductError(f"Could not copy {data_dir / DATABASE_FILE}: {error}.") from error
    # The index could be rebuilt, but embedding a large one takes hours.
    indexes = {p.name for p in data_dir.glob("index/*") if p.name.partition("-")[0] in keys and p.suffix != ".part"}
    _mirror(data_dir / "index", target / "index", indexes)
    return _mirror(data_dir / "files", target / "files", file_ids)


def _mirror(source: Path, target: Path, names: set[str]) -> bool:
    target.mkdir(exist_ok=True)
    present = set(os.listdir(target))
    for name in present - names:
        (target / name).unlink()
    for name in names - present:
        with suppress(FileNotFoundError):
            shutil.copyfile(source / name, target / name)
    return names == set(os.listdir(target))


@contextmanager
def _reading(folder: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{(folder / DATABASE_FILE).absolute().as_uri()}?mode=ro", uri=True)) as db:
        yield db


def _stored_files(db: sqlite3.Connection) -> dict[str, tuple[int, str]]:
    rows = db.execute("SELECT id, json_extract(body, '$.size'), json_extract(body, '$.sha256') FROM files")
    return {file_id: (size, sha256) for file_id, size, sha256 in rows}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
