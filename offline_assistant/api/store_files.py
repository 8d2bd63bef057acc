"""The files of a vector store, singly and in batches."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from offline_assistant.api.fields import MAX_FILES, Attributes, Chunked, FileIds
from offline_assistant.api.routing import POLL_HEADER, Body, UsesCursor, UsesEngine, deleted, listing, new_router
from offline_assistant.api.vector_stores import INDEX_POLL_MS, file_counts
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest
from offline_assistant.store.records import Batch, Json, StoreFile

router = new_router("/vector_stores/{store_id}")
_Status = Annotated[Literal["in_progress", "completed", "failed", "cancelled"] | None, Query(alias="filter")]


class _FileIn(Chunked):
    file_id: str
    attributes: Attributes = {}

    def add(self, engine: Engine, store_id: str, batch_id: str | None = None) -> StoreFile:
        file = engine.store.files.get(self.file_id)
        return engine.library.add(store_id, file, self.chunking, attributes=self.attributes, batch_id=batch_id)


class _FileUpdate(Body):
    attributes: Attributes | None = None


class _BatchIn(Chunked):
    file_ids: FileIds = []
    files: Annotated[list[_FileIn], Field(max_length=MAX_FILES)] = []
    attributes: Attributes = {}


def _render(entry: StoreFile, engine: Engine) -> Json:
    sizes = entry.chunking and {
        "max_chunk_size_tokens": entry.chunking.max_tokens,
        "chunk_overlap_tokens": entry.chunking.overlap_tokens,
    }
    return entry.model_dump(include={"id", "created_at", "status", "usage_bytes", "attributes"}) | {
        "object": "vector_store.file",
        "vector_store_id": entry.store_id,
        "last_error": entry.error and entry.error.model_dump(),
        "chunking_strategy": {"type": "static", "static": sizes} if sizes else {"type": "other"},
        "progress": round(engine.library.progress(entry), 3),
    }


def _render_batch(batch: Batch, engine: Engine) -> Json:
    counts, _ = file_counts(engine, batch_id=batch.id)
    status = "cancelled" if batch.cancelled else "in_progress" if counts["in_progress"] else "completed"
    shown = {"id": batch.id, "object": "vector_store.files_batch", "created_at": batch.created_at}
    return shown | {"vector_store_id": batch.store_id, "status": status, "file_counts": counts}


def _entry(engine: Engine, store_id: str, file_id: str) -> StoreFile:
    return engine.store.store_files.get(file_id, parent=engine.store.vector_stores.get(store_id).id)


def _batch(engine: Engine, store_id: str, batch_id: str) -> Batch:
    return engine.store.batches.get(batch_id, parent=engine.store.vector_stores.get(store_id).id)


@router.post("/files")
def add_file(store_id: str, body: _FileIn, engine: UsesEngine) -> Json:
    with engine.store.transaction():
        return _render(body.add(engine, engine.store.vector_stores.get(store_id).id), engine)


@router.get("/files")
def list_files(store_id: str, engine: UsesEngine, cursor: UsesCursor, status: _Status = None) -> Json:
    page = engine.store.store_files.page(cursor, parent=engine.store.vector_stores.get(store_id).id, status=status)
    return listing(page, lambda entry: _render(entry, engine))


@router.get("/files/{file_id}")
def retrieve_file(store_id: str, file_id: str, engine: UsesEngine, response: Response) -> Json:
    response.headers[POLL_HEADER] = INDEX_POLL_MS
    return _render(_entry(engine, store_id, file_id), engine)


@router.post("/files/{file_id}")
def update_file(store_id: str, file_id: str, body: _FileUpdate, engine: UsesEngine) -> Json:
    with engine.store.transaction():
        entry = _entry(engine, store_id, file_id)
        if body.given("attributes"):
            entry.attributes = body.attributes or {}
        return _render(engine.store.store_files.save(entry), engine)


@router.delete("/files/{file_id}")
def remove_file(store_id: str, file_id: str, engine: UsesEngine) -> Json:
    engine.library.remove(_entry(engine, store_id, file_id))
    return deleted(file_id, "vector_store.file.deleted")


@router.get("/files/{file_id}/content")
def file_content(store_id: str, file_id: str, engine: UsesEngine) -> Json:
    text = engine.library.text(_entry(engine, store_id, file_id))
    data = [{"type": "text", "text": text}] if text else []
    return {"object": "vector_store.file_content.page", "data": data, "has_more": False, "next_page": None}


@router.post("/file_batches")
def create_batch(store_id: str, body: _BatchIn, engine: UsesEngine) -> Json:
    if bool(body.file_ids) == bool(body.files):
        raise BadRequest("Give either 'file_ids' or 'files', with at least one file.", "file_ids")
    shared = body.given("attributes", "chunking_strategy")
    files = [_FileIn(file_id=file_id) for file_id in body.file_ids] + body.files
    with engine.store.transaction():
        batch = engine.store.batches.add(Batch(store_id=engine.store.vector_stores.get(store_id).id))
        for file in files:
            file.model_copy(update=shared | file.given(*shared)).add(engine, store_id, batch.id)
        return _render_batch(batch, engine)


@router.get("/file_batches/{batch_id}")
def retrieve_batch(store_id: str, batch_id: str, engine: UsesEngine, response: Response) -> Json:
    response.headers[POLL_HEADER] = INDEX_POLL_MS
    return _render_batch(_batch(engine, store_id, batch_id), engine)


@router.post("/file_batches/{batch_id}/cancel")
def cancel_batch(store_id: str, batch_id: str, engine: UsesEngine) -> Json:
    with engine.store.transaction():
        batch = _batch(engine, store_id, batch_id)
        for entry in engine.store.store_files.all(batch_id=batch.id, status="in_progress"):
            engine.library.cancel(entry)
            batch.cancelled = True
        return _render_batch(engine.store.batches.save(batch), engine)


@router.get("/file_batches/{batch_id}/files")
def list_batch_files(
    store_id: str, batch_id: str, engine: UsesEngine, cursor: UsesCursor, status: _Status = None
) -> Json:
    page = engine.store.store_files.page(
        cursor, parent=store_id, batch_id=_batch(engine, store_id, batch_id).id, status=status
    )
    return listing(page, lambda entry: _render(entry, engine))
