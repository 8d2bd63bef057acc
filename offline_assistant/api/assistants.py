"""/assistants, and v1's assistant files."""

from typing import Annotated

from pydantic import StringConstraints

from offline_assistant.api.fields import FileIds, Instructions, Metadata, ReasoningEffort, Share, Temperature
from offline_assistant.api.models import check_model
from offline_assistant.api.routing import (
    Body,
    Dialect,
    UsesCursor,
    UsesDialect,
    UsesEngine,
    deleted,
    listing,
    new_router,
)
from offline_assistant.api.tool_resources import ResourcesIn, render_resources
from offline_assistant.api.tools import ResponseFormatIn, ToolsIn, checked_format, checked_tools, render_tool
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest, NotFound
from offline_assistant.store.records import Assistant, Behaviour, File, Json

router = new_router("/assistants")


class BehaviourIn(Body):
    model: str | None = None
    instructions: Instructions | None = None
    tools: ToolsIn | None = None
    temperature: Temperature | None = None
    top_p: Share | None = None
    response_format: ResponseFormatIn | None = None
    reasoning_effort: ReasoningEffort | None = None

    def changes(self, engine: Engine) -> Json:
        """Checked values for the fields of `Behaviour` that were sent."""
        changes = self.given("instructions", "temperature", "top_p", "reasoning_effort")
        if self.model is not None:
            changes["model"] = check_model(engine, self.model)
        if self.tools is not None:
            changes["tools"] = checked_tools([tool.stored() for tool in self.tools])
        if "response_format" in self.model_fields_set:
            changes["response_format"] = checked_format(self.response_format)
        return changes


class AssistantUpdate(BehaviourIn):
    name: Annotated[str, StringConstraints(max_length=256)] | None = None
    description: Annotated[str, StringConstraints(max_length=512)] | None = None
    metadata: Metadata | None = None
    file_ids: FileIds | None = None
    tool_resources: ResourcesIn | None = None


class AssistantCreate(AssistantUpdate):
    model: str
    id: Annotated[str, StringConstraints(pattern=r"^asst_[A-Za-z0-9]{1,64}$")] | None = None


class _FileIn(Body):
    file_id: str


def render_behaviour(behaviour: Behaviour, dialect: Dialect) -> Json:
    return {
        "model": behaviour.model,
        "instructions": behaviour.instructions,
        "tools": [render_tool(tool, dialect) for tool in behaviour.tools],
        "temperature": behaviour.temperature,
        "top_p": behaviour.top_p,
        "response_format": behaviour.response_format or "auto",
    }


def _render(assistant: Assistant, engine: Engine, dialect: Dialect) -> Json:
    shown = assistant.model_dump(include={"id", "created_at", "name", "description", "metadata", "reasoning_effort"})
    shown |= {"object": "assistant", **render_behaviour(assistant, dialect)}
    if dialect.shows_file_ids:
        shown["file_ids"] = engine.attachments.all_file_ids(assistant.resources)
    return shown if dialect.v1 else shown | {"tool_resources": render_resources(assistant.resources)}


def _save(assistant: Assistant, engine: Engine) -> Assistant:
    if assistant.search_tool:
        engine.attachments.index_shared(assistant)
    if assistant.has_interpreter:
        engine.interpreter.warm()
    engine.foresight.expect(assistant.id)
    return engine.store.assistants.save(assistant)


def _apply(body: AssistantUpdate, changes: Json, assistant: Assistant, engine: Engine) -> Assistant:
    assistant = assistant.model_copy(update=changes | body.given("name", "description"))
    if body.metadata is not None:
        assistant.metadata = body.metadata
    if body.tool_resources:
        assistant.resources = body.tool_resources.applied_to(assistant.resources, engine, assistant.id)
    if body.file_ids is not None:
        also = engine.attachments.all_file_ids(assistant.resources) if body.tool_resources else []
        engine.attachments.set_file_ids(assistant, body.file_ids + also)
    return _save(assistant, engine)


@router.post("")
def create_assistant(body: AssistantCreate, engine: UsesEngine, dialect: UsesDialect) -> Json:
    changes = body.changes(engine)
    with engine.store.transaction():
        if body.id and engine.store.assistants.find(id=body.id):
            raise BadRequest(f"An assistant with id '{body.id}' already exists.", "id")
        assistant = engine.store.assistants.add(Assistant(id=body.id or "", model=body.model))
        return _render(_apply(body, changes, assistant, engine), engine, dialect)


@router.get("")
def list_assistants(engine: UsesEngine, dialect: UsesDialect, cursor: UsesCursor) -> Json:
    return listing(
        engine.store.assistants.page(cursor, parent=""), lambda assistant: _render(assistant, engine, dialect)
    )


@router.get("/{assistant_id}")
def retrieve_assistant(assistant_id: str, engine: UsesEngine, dialect: UsesDialect) -> Json:
    return _render(engine.store.assistants.get(assistant_id), engine, dialect)


@router.post("/{assistant_id}")
def update_assistant(
    assistant_id: str, engine: UsesEngine, dialect: UsesDialect, body: AssistantUpdate = AssistantUpdate()
) -> Json:
    changes = body.changes(engine)
    with engine.store.transaction():
        return _render(_apply(body, changes, engine.store.assistants.get(assistant_id), engine), engine, dialect)


@router.delete("/{assistant_id}")
def delete_assistant(assistant_id: str, engine: UsesEngine, cascade: bool = False) -> Json:
    engine.delete.assistant(engine.store.assistants.get(assistant_id), cascade=cascade)
    return deleted(assistant_id, "assistant.deleted")


def _render_file(file: File, assistant_id: str) -> Json:
    return {"id": file.id, "object": "assistant.file", "created_at": file.created_at, "assistant_id": assistant_id}


def _file_ids(engine: Engine, assistant: Assistant, containing: str | None = None) -> list[str]:
    file_ids = engine.attachments.all_file_ids(assistant.resources)
    if containing and containing not in file_ids:
        raise NotFound(f"No file found with id '{containing}' in assistant '{assistant.id}'.")
    return file_ids


@router.post("/{assistant_id}/files")
def attach_file(assistant_id: str, body: _FileIn, engine: UsesEngine) -> Json:
    with engine.store.transaction():
        assistant = engine.store.assistants.get(assistant_id)
        engine.attachments.set_file_ids(assistant, [*_file_ids(engine, assistant), body.file_id])
        return _render_file(engine.store.files.get(body.file_id), _save(assistant, engine).id)


@router.get("/{assistant_id}/files")
def list_files(assistant_id: str, engine: UsesEngine, cursor: UsesCursor) -> Json:
    file_ids = tuple(_file_ids(engine, engine.store.assistants.get(assistant_id)))
    return listing(engine.store.files.page(cursor, id=file_ids), lambda file: _render_file(file, assistant_id))


@router.get("/{assistant_id}/files/{file_id}")
def retrieve_file(assistant_id: str, file_id: str, engine: UsesEngine) -> Json:
    _file_ids(engine, engine.store.assistants.get(assistant_id), containing=file_id)
    return _render_file(engine.store.files.get(file_id), assistant_id)


@router.delete("/{assistant_id}/files/{file_id}")
def detach_file(assistant_id: str, file_id: str, engine: UsesEngine) -> Json:
    with engine.store.transaction():
        assistant = engine.store.assistants.get(assistant_id)
        engine.attachments.set_file_ids(
            assistant, [id for id in _file_ids(engine, assistant, file_id) if id != file_id]
        )
        _save(assistant, engine)
    return deleted(file_id, "assistant.file.deleted")
