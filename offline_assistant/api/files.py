"""/files, and the container path by which Responses clients fetch what a cell wrote."""

from typing import Annotated, Literal

from fastapi import Form, Query, UploadFile
from fastapi.responses import FileResponse

from offline_assistant.api.routing import UsesEngine, deleted, listing, new_router
from offline_assistant.errors import BadRequest
from offline_assistant.store.records import File, Json
from offline_assistant.store.table import Cursor

router = new_router()
_MAX_LISTED = 10_000
_MAX_NAME = 1024


def _render(file: File) -> Json:
    shown = file.model_dump(
        include={"id", "created_at", "filename", "purpose", "expires_at", "sha256"}, exclude_none=True
    )
    return shown | {"object": "file", "bytes": file.size, "status": "processed"}


@router.post("/files")
def upload_file(
    engine: UsesEngine,
    file: UploadFile,
    purpose: Annotated[Literal["assistants", "user_data", "vision", "batch", "fine-tune", "evals"], Form()],
    anchor: Annotated[Literal["created_at"], Form(alias="expires_after[anchor]")] = "created_at",
    seconds: Annotated[int | None, Form(alias="expires_after[seconds]", ge=1, le=2**31)] = None,
) -> Json:
    if len(file.filename or "") > _MAX_NAME:
        raise BadRequest(f"The file's name is longer than {_MAX_NAME} characters.", "file")
    expires_at = seconds and engine.store.now() + seconds
    return _render(engine.store.add_file(file.file, file.filename or "upload", purpose, expires_at))


@router.get("/files")
def list_files(
    engine: UsesEngine,
    purpose: str | None = None,
    limit: Annotated[int, Query(ge=1, le=_MAX_LISTED)] = _MAX_LISTED,
    order: Literal["asc", "desc"] = "desc",
    after: str | None = None,
) -> Json:
    return listing(engine.store.files.page(Cursor(limit, order, after), purpose=purpose or None), _render)


@router.get("/files/{file_id}")
def retrieve_file(file_id: str, engine: UsesEngine) -> Json:
    return _render(engine.store.files.get(file_id))


@router.get("/files/{file_id}/content")
@router.get("/containers/{container_id}/files/{file_id}/content")
def download_file(file_id: str, engine: UsesEngine) -> FileResponse:
    file = engine.store.files.get(file_id)
    name = file.filename.rpartition("/")[2]
    return FileResponse(engine.store.blobs.path(file.id), media_type="application/octet-stream", filename=name)


@router.get("/containers/{container_id}/files/{file_id}")
def retrieve_container_file(container_id: str, file_id: str, engine: UsesEngine) -> Json:
    file = engine.store.files.get(file_id)
    source = "assistant" if file.purpose == "assistants_output" else "user"
    shown = {"id": file.id, "object": "container.file", "created_at": file.created_at, "bytes": file.size}
    return shown | {"container_id": container_id, "path": file.filename, "source": source}


@router.delete("/files/{file_id}")
def delete_file(file_id: str, engine: UsesEngine) -> Json:
    engine.delete.file(engine.store.files.get(file_id))
    return deleted(file_id, "file")
