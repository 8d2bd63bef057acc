"""/models, and which model names a request may use."""

import re

from offline_assistant.api.routing import UsesEngine, new_router
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest, NotFound
from offline_assistant.store.records import Json

router = new_router("/models")
_HOSTED_CHAT = re.compile(r"(ft:)?(gpt-|chatgpt-|o\d)")
_HOSTED_EMBEDDING = "text-embedding-"


def check_model(engine: Engine, name: str, error: type[BadRequest] = BadRequest) -> str:
    """The hosted service's names all mean the engine's model."""
    if name == engine.model_name or _HOSTED_CHAT.match(name):
        return name
    message = f"The requested model '{name}' does not exist here. Use '{engine.model_name}' or any gpt-* name."
    raise error(message, "model", "model_not_found")


def is_embedding_model(engine: Engine, name: str) -> bool:
    return name == engine.library.embedder.name or name.startswith(_HOSTED_EMBEDDING)


def _render(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "offline-assistant"}


@router.get("")
def list_models(engine: UsesEngine) -> Json:
    return {"object": "list", "data": [_render(engine.model_name), _render(engine.library.embedder.name)]}


@router.get("/{name:path}")
def retrieve_model(name: str, engine: UsesEngine) -> Json:
    return _render(name if is_embedding_model(engine, name) else check_model(engine, name, NotFound))
