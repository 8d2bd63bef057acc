"""What every route shares: strict JSON bodies, the engine, the dialect and paging."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from offline_assistant.api.errors import describe, error_response
from offline_assistant.engine import Engine
from offline_assistant.store.blobs import MAX_FILE_BYTES
from offline_assistant.store.records import Json, Record
from offline_assistant.store.table import Cursor, Page

R = TypeVar("R", bound=Record)
MAX_JSON_BYTES = 32 * 1024**2
MAX_JSON_VALUES = 400_000
_FORM_BYTES = 2**16
# Sent by our shim on new SDKs, whose programs still read the 2023 `file_ids`.
FILE_IDS_HEADER = "x-offline-assistant-file-ids"
# SDKs sleep this long between polls; without it they sleep for seconds.
POLL_HEADER = "openai-poll-after-ms"


class Body(BaseModel):
    """A field that is not declared is refused. An explicit null counts as absent, except where it can clear a value."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        clearable = {name for name, field in cls.model_fields.items() if field.default is None}
        return {name: value for name, value in data.items() if value is not None or name in clearable}

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}


class _StrictRequest(Request):
    async def stream(self) -> AsyncGenerator[bytes, None]:
        """Refuses a body that is too large as soon as its header, or else its length so far, shows that."""
        is_upload = self.scope["path"] == "/v1/files" and "multipart/" in self.headers.get("content-type", "")
        limit, size = MAX_FILE_BYTES if is_upload else MAX_JSON_BYTES, 0
        refusal = HTTPException(413, f"The request's body is larger than the limit of {limit >> 20:,} MiB.")
        limit += _FORM_BYTES * is_upload
        if int(self.headers.get("content-length", "0")) > limit:
            raise refusal
        async for chunk in super().stream():
            if (size := size + len(chunk)) > limit:
                raise refusal
            yield chunk

    async def json(self) -> Any:
        """Unlike the standard library's, this parser refuses NaN, half a surrogate pair and bottomless nesting."""
        try:
            parsed = from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"The request's body is not valid JSON: {error}.") from error
        # Each value may become an error of its own, and millions of those would take gigabytes.
        values = [parsed]
        for value in values:
            if isinstance(value, dict | list):
                if len(values) + len(value) > MAX_JSON_VALUES:
                    raise HTTPException(413, f"The request's body holds over {MAX_JSON_VALUES:,} JSON values.")
                values += value.values() if isinstance(value, dict) else value
        return parsed


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            try:
                return await handle(_StrictRequest(request.scope, request.receive))
            except HTTPException:
                raise
            except Exception as error:
                # Past here, the server would drop the connection under the client's next request.
                return error_response(*describe(error))

        return handle_strictly


def new_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=f"/v1{prefix}", route_class=_StrictRoute)


@dataclass(frozen=True)
class Dialect:
    v1: bool
    shows_file_ids: bool


# These are coroutines so that FastAPI does not hop to a thread for each.
async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    if engine.may_have_expired():
        await run_in_threadpool(engine.expire_due)
    return engine


async def _dialect(request: Request) -> Dialect:
    v1 = "assistants=v1" in request.headers.get("openai-beta", "")
    return Dialect(v1, v1 or FILE_IDS_HEADER in request.headers)


async def _cursor(
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    order: Literal["asc", "desc"] = "desc",
    after: str | None = None,
    before: str | None = None,
) -> Cursor:
    return Cursor(limit, order, after, before)


async def _includes(request: Request) -> list[str]:
    return request.query_params.getlist("include[]") + request.query_params.getlist("include")


UsesEngine = Annotated[Engine, Depends(_engine)]
UsesDialect = Annotated[Dialect, Depends(_dialect)]
UsesCursor = Annotated[Cursor, Depends(_cursor)]
UsesIncludes = Annotated[list[str], Depends(_includes)]


def listing(page: Page[R], render: Callable[[R], Json]) -> Json:
    data = [render(record) for record in page.records]
    first, last = (data[0]["id"], data[-1]["id"]) if data else (None, None)
    return {"object": "list", "data": data, "first_id": first, "last_id": last, "has_more": page.has_more}


def deleted(id: str, kind: str) -> Json:
    return {"id": id, "object": kind, "deleted": True}
