"""All the tables of one data folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from pydantic import Field

from offline_assistant.store.blobs import Blobs
from offline_assistant.store.database import Database
from offline_assistant.store.records import (
    Assistant,
    Batch,
    File,
    Item,
    Run,
    Step,
    StoreFile,
    Thread,
    VectorStore,
    new_id,
)
from offline_assistant.store.table import Table

DATABASE_FILE = "assistant.db"
_ITEM_PREFIXES = {
    "message": "msg_",
    "function_call": "fc_",
    "function_output": "fco_",
    "code_call": "call_",
    "search_call": "call_",
}


class Store:
    def __init__(self, folder: Path, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.db = Database(folder / DATABASE_FILE)
        self.transaction = self.db.transaction
        table: Callable[..., Table[Any]] = partial(Table, self.db, self.now)
        self.files: Table[File] = table("files", "file", "file-", File)
        self.vector_stores: Table[VectorStore] = table("vector_stores", "vector store", "vs_", VectorStore)
        self.store_files: Table[StoreFile] = table("store_files", "file", "file-", StoreFile, "store_id")
        self.batches: Table[Batch] = table("batches", "file batch", "vsfb_", Batch, "store_id")
        self.assistants: Table[Assistant] = table("assistants", "assistant", "asst_", Assistant)
        self.threads: Table[Thread] = table("threads", "thread", "thread_", Thread)
        self.items: Table[Item] = table("items", "item", "", Annotated[Item, Field(discriminator="kind")], "thread_id")
        self.runs: Table[Run] = table("runs", "run", "run_", Run, "thread_id")
        self.steps: Table[Step] = table("steps", "run step", "step_", Step, "run_id")
        self.blobs = Blobs(folder / "files")
        self.blobs.keep_only(set(self.files.values("id")))

    def now(self) -> int:
        return int(self._clock())

    def append(self, item: Item) -> None:
        self.items.add(item, _ITEM_PREFIXES[item.kind])

    def add_file(self, source: BinaryIO, filename: str, purpose: str, expires_at: int | None = None) -> File:
        file_id = new_id("file-")
        try:
            size, sha256 = self.blobs.write(file_id, source)
            file = File(id=file_id, filename=filename, purpose=purpose, size=size, sha256=sha256, expires_at=expires_at)
            return self.files.add(file)
        except BaseException:
            self.blobs.delete(file_id)
            raise
