"""/models, and which model names a request may use."""

from offline_assistant.api.routing import UsesEngine, new_router
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest, NotFound
from offline_assistant.store.records import Json

router = new_router("/models")
_HOSTED_EMBEDDING = "text-embedding-"


def check_model(engine: Engine, name: str, error: type[BadRequest] = BadRequest) -> str:
    engine.host.resolve(name, error)
    return name


def is_embedding_model(engine: Engine, name: str) -> bool:
    return name == engine.library.embedder.name or name.startswith(_HOSTED_EMBEDDING)


def _render(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "offline-assistant"}


@router.get("")
def list_models(engine: UsesEngine) -> Json:
    return {"object": "list", "data": list(map(_render, [*engine.host.names(), engine.library.embedder.name]))}


@router.get("/{name:path}")
def retrieve_model(name: str, engine: UsesEngine) -> Json:
    return _render(name if is_embedding_model(engine, name) else check_model(engine, name, NotFound))
