"""Every failure as the protocol's error envelope."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from offline_assistant.errors import BadRequest, NotFound, Overloaded, is_disk_full, message_of
from offline_assistant.store.records import Json


def envelope(status: int, message: str, param: str | None = None, code: str | None = None) -> Json:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    message = message[:2000].encode(errors="replace").decode()
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def error_response(status: int, message: str, param: str | None = None, code: str | None = None) -> JSONResponse:
    # SDKs repeat a POST after a 5xx, which would only fail again.
    headers = {"retry-after-ms": "1000"} if status == 429 else {"x-should-retry": "false"}
    return JSONResponse(envelope(status, message, param, code), status, headers)


def describe(error: BaseException) -> tuple[int, str, str | None, str | None]:
    """Status, message, param and code."""
    if isinstance(error, BadRequest):
        return 404 if isinstance(error, NotFound) else 400, str(error), error.param, error.code
    if isinstance(error, Overloaded):
        return 429, str(error), None, "rate_limit_exceeded"
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    status, code = (507, "disk_full") if is_disk_full(error) else (500, None)
    return status, message_of("A request failed", error), None, code


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> JSONResponse:
        assert isinstance(error, HTTPException)
        if (cause := error.__cause__) and is_disk_full(cause):  # FastAPI would blame the upload.
            return error_response(*describe(cause))
        if error.status_code in (404, 405):
            return error_response(error.status_code, f"Invalid URL ({request.method} {request.url.path})")
        return error_response(error.status_code, error.detail)

    app.add_exception_handler(HTTPException, handle)


def _invalid(error: RequestValidationError) -> tuple[int, str, str | None, str | None]:
    # Of a union's branches, the one that got furthest into the value is the one that the client meant.
    param, problem = max(
        ((_param(problem, error.body), problem) for problem in error.errors()),
        key=lambda pair: (pair[1]["type"] == "too_long", pair[0].count(".") + pair[0].count("[")),
    )
    if not param:
        return 400, "The request's body must be a JSON object, sent as application/json.", None, None
    if problem["type"] == "missing":
        return 400, f"Missing required parameter: '{param}'.", param, "missing_required_parameter"
    if problem["type"] == "extra_forbidden":
        return 400, f"Unknown or unsupported parameter: '{param}'.", param, "unknown_parameter"
    return (
        400,
        f"Invalid '{param}': {problem['msg'].removeprefix('Value error, ').rstrip('.')}.",
        param,
        "invalid_value",
    )


def _param(problem: Mapping[str, Any], body: Any) -> str:
    """The path to the value in the request, without the names that pydantic gives to a union's branches."""
    source, *steps = problem["loc"]
    if source != "body" or not isinstance(body, dict):
        return str(steps[0]) if steps else ""
    path = ""
    for place, step in enumerate(steps, 1):
        is_last = place == len(steps)
        if isinstance(body, list) and isinstance(step, int):
            path, body = f"{path}[{step}]", body[step]
        elif isinstance(body, dict) and step in body and (is_last or body.get("type") != step or steps[place] == step):
            path, body = f"{path}.{step}", body[step]
        elif is_last and problem["type"] == "missing":
            path += f".{step}"
    return path.lstrip(".")
