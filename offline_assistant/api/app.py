"""The API as one ASGI application. It checks no key: `access` does that for sockets."""

from fastapi import FastAPI

from offline_assistant.api import (
    assistants,
    chat,
    conversations,
    embeddings,
    errors,
    files,
    inspection,
    messages,
    models,
    responses,
    runs,
    store_files,
    threads,
    vector_stores,
)
from offline_assistant.engine import Engine

# `runs` comes before `threads`, or /threads/runs would be read as a thread's id.
_RESOURCES = (
    runs,
    messages,
    threads,
    assistants,
    files,
    vector_stores,
    store_files,
    chat,
    responses,
    conversations,
    embeddings,
    models,
    inspection,
)


def create_app(engine: Engine) -> FastAPI:
    # Documentation pages would load scripts from the internet, and telemetry would join a host program's exporters.
    app = FastAPI(
        title="offline-assistant",
        docs_url=None,
        redoc_url=None,
        openapi_url="/v1/openapi.json",
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.engine = engine
    errors.install(app)
    for resource in _RESOURCES:
        # Not `include_router`, which builds each route again, and so delays the first request by half a second.
        app.router.routes += resource.router.routes
    return app
