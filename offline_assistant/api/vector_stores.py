"""/vector_stores, and search."""

from typing import Annotated, Literal

from fastapi import Response
from pydantic import Field, StringConstraints

from offline_assistant.api.fields import (
    Chunked,
    FileIds,
    Filter,
    Metadata,
    MetadataUpdate,
    RankingOptions,
    ResultCount,
    refusing,
)
from offline_assistant.api.routing import POLL_HEADER, Body, UsesCursor, UsesEngine, deleted, listing, new_router
from offline_assistant.engine import Engine
from offline_assistant.retrieval.passages import as_read
from offline_assistant.store.records import Json, VectorStore

router = new_router("/vector_stores")
INDEX_POLL_MS = "100"
_Name = Annotated[str, StringConstraints(max_length=256)]
_Query = Annotated[str, StringConstraints(pattern=r"\S")]


class _Expiry(Body):
    anchor: Literal["last_active_at"]
    days: Annotated[int, Field(ge=1, le=365)]


class _StoreCreate(Chunked):
    name: _Name = ""
    description: Annotated[str, StringConstraints(max_length=512)] | None = None
    file_ids: FileIds = []
    expires_after: _Expiry | None = None
    metadata: Metadata = {}


class _StoreUpdate(MetadataUpdate):
    name: _Name | None = None
    expires_after: _Expiry | None = None


class _SearchIn(Body):
    query: _Query | Annotated[list[_Query], Field(min_length=1, max_length=20)]
    max_num_results: ResultCount = 10
    filters: Filter | None = None
    ranking_options: RankingOptions = RankingOptions()
    rewrite_query: Annotated[bool, refusing("queries are searched as they are written", False)] = False


def file_counts(engine: Engine, **filters: str) -> tuple[Json, int]:
    """The files by status, and the bytes of text that they hold."""
    totals = engine.store.store_files.totals("status", "usage_bytes", **filters)
    counts = {status: totals.get(status, (0, 0))[0] for status in ("in_progress", "completed", "failed", "cancelled")}
    return counts | {"total": sum(counts.values())}, sum(size for _, size in totals.values())


def _render(store: VectorStore, engine: Engine) -> Json:
    counts, size = file_counts(engine, parent=store.id)
    has_expired = store.expires_at is not None and store.expires_at <= engine.store.now()
    shown = store.model_dump(include={"id", "created_at", "name", "description", "metadata", "last_active_at"})
    shown |= {"object": "vector_store", "usage_bytes": size, "file_counts": counts, "expires_at": store.expires_at}
    shown["status"] = "expired" if has_expired else "in_progress" if counts["in_progress"] else "completed"
    return shown | ({"expires_after": {"anchor": "last_active_at", "days": store.idle_days}} if store.idle_days else {})


@router.post("")
def create_store(engine: UsesEngine, body: _StoreCreate = _StoreCreate()) -> Json:
    days = body.expires_after.days if body.expires_after else None
    with engine.store.transaction():
        store = engine.attachments.new_store(
            name=body.name, description=body.description, metadata=body.metadata, idle_days=days
        )
        for file_id in body.file_ids:
            engine.library.add(store.id, engine.store.files.get(file_id), body.chunking)
        return _render(store, engine)


@router.get("")
def list_stores(engine: UsesEngine, cursor: UsesCursor) -> Json:
    return listing(engine.store.vector_stores.page(cursor, parent=""), lambda store: _render(store, engine))


@router.get("/{store_id}")
def retrieve_store(store_id: str, engine: UsesEngine, response: Response) -> Json:
    response.headers[POLL_HEADER] = INDEX_POLL_MS
    return _render(engine.store.vector_stores.get(store_id), engine)


@router.post("/{store_id}")
def update_store(store_id: str, engine: UsesEngine, body: _StoreUpdate = _StoreUpdate()) -> Json:
    with engine.store.transaction():
        store = engine.store.vector_stores.get(store_id)
        store.metadata, store.last_active_at = body.applied_to(store.metadata), engine.store.now()
        if body.given("name"):
            store.name = body.name or ""
        if body.given("expires_after"):
            store.idle_days = body.expires_after.days if body.expires_after else None
        return _render(engine.store.vector_stores.save(store), engine)


@router.delete("/{store_id}")
def delete_store(store_id: str, engine: UsesEngine) -> Json:
    engine.delete.vector_store(engine.store.vector_stores.get(store_id))
    return deleted(store_id, "vector_store.deleted")


@router.post("/{store_id}/search")
def search_store(store_id: str, body: _SearchIn, engine: UsesEngine) -> Json:
    store_ids = engine.attachments.usable_stores([engine.store.vector_stores.get(store_id).id])
    queries = [body.query] if isinstance(body.query, str) else body.query
    with engine.library.searching(store_ids, body.filters.model_dump() if body.filters else None) as search:
        passages = search.best(queries, body.max_num_results)
    data = [
        passage.model_dump(include={"file_id", "filename", "score", "attributes"})
        | {"content": [{"type": "text", "text": as_read(passage)}]}
        for passage in passages
        if passage.score >= body.ranking_options.score_threshold
    ]
    return {
        "object": "vector_store.search_results.page",
        "search_query": queries,
        "data": data,
        "has_more": False,
        "next_page": None,
    }
