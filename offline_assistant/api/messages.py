"""/threads/{id}/messages, and v1's message files."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from offline_assistant.api.fields import MAX_FILES, MAX_MESSAGES, FileIds, Metadata, MetadataUpdate
from offline_assistant.api.markers import MarkedText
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
from offline_assistant.engine import Engine
from offline_assistant.errors import NotFound
from offline_assistant.store.records import Attachment, File, FileLink, ImagePart, Item, Json, Message, TextPart, Thread

router = new_router("/threads/{thread_id}/messages")


def _only_text(part: Any) -> Any:
    kind = str(part.get("type")) if isinstance(part, dict) else ""
    if "image" in kind or "audio" in kind or "file" in kind:
        advice = "Upload the file and let a tool read it." if "audio" not in kind else ""
        raise ValueError(f"'{kind}' input is not supported, since the model reads text only. {advice}".strip())
    return part


TextOnly = BeforeValidator(_only_text)


class TextIn(Body):
    type: Literal["text"]
    text: str


class _AttachmentTool(Body):
    type: Literal["file_search", "code_interpreter"]


class _AttachmentIn(Body):
    file_id: str
    tools: list[_AttachmentTool] | None = None


class MessageIn(Body):
    role: Literal["user", "assistant"]
    content: str | Annotated[list[Annotated[TextIn, TextOnly]], Field(min_length=1, max_length=MAX_MESSAGES)]
    file_ids: FileIds = []
    attachments: Annotated[list[_AttachmentIn], Field(max_length=MAX_FILES)] = []
    metadata: Metadata = {}

    def stored(self) -> Message:
        both: list[Literal["file_search", "code_interpreter"]] = ["file_search", "code_interpreter"]
        attachments = [Attachment(file_id=file_id, tools=both) for file_id in self.file_ids]
        for given in self.attachments:
            tools = both if given.tools is None else list(dict.fromkeys(tool.type for tool in given.tools))
            attachments.append(Attachment(file_id=given.file_id, tools=tools))
        texts = [self.content] if isinstance(self.content, str) else [part.text for part in self.content]
        return Message(
            role=self.role,
            parts=[TextPart(text=text) for text in texts],
            attachments=attachments,
            metadata=self.metadata,
        )


MessagesIn = Annotated[list[MessageIn], Field(max_length=MAX_MESSAGES)]


def attach_messages(engine: Engine, thread: Thread, given: Sequence[MessageIn]) -> list[Message]:
    """The messages to post; their files join the thread's resources. Call in a transaction."""
    messages = [message.stored() for message in given]
    if attachments := [attachment for message in messages for attachment in message.attachments]:
        engine.attachments.attach(thread, attachments)
        engine.store.threads.save(thread)
    return messages


def _attachments(message: Message) -> list[Attachment]:
    """As on the hosted service, files that an answer links to count as attached to it."""
    notes = (note for part in message.parts if isinstance(part, TextPart) for note in part.annotations)
    linked = dict.fromkeys(note.file_id for note in notes if isinstance(note, FileLink))
    return message.attachments + [Attachment(file_id=file_id, tools=["code_interpreter"]) for file_id in linked]


def render_part(part: TextPart | ImagePart, dialect: Dialect) -> Json:
    if isinstance(part, ImagePart):
        return {"type": "image_file", "image_file": {"file_id": part.file_id}}
    marked = MarkedText.of(part, dialect)
    return {"type": "text", "text": {"value": marked.value, "annotations": marked.annotations}}


def render_message(message: Item, dialect: Dialect) -> Json:
    assert isinstance(message, Message)
    shown = message.model_dump(
        include={"id", "created_at", "thread_id", "status", "role", "assistant_id", "run_id", "metadata"}
    )
    shown |= {
        "object": "thread.message",
        "content": [render_part(part, dialect) for part in message.parts],
        "completed_at": (message.ended_at or message.created_at) if message.status == "completed" else None,
        "incomplete_at": message.ended_at if message.status == "incomplete" else None,
        "incomplete_details": message.incomplete_reason and {"reason": message.incomplete_reason},
    }
    attachments = _attachments(message)
    if dialect.shows_file_ids:
        shown["file_ids"] = [attachment.file_id for attachment in attachments]
    if not dialect.v1:
        shown["attachments"] = [
            {"file_id": a.file_id, "tools": [{"type": tool} for tool in a.tools]} for a in attachments
        ]
    return shown


def _get(engine: Engine, thread_id: str, message_id: str) -> Message:
    message = engine.store.items.get(
        message_id, parent=engine.store.threads.get(thread_id, kind="thread").id, kind="message"
    )
    assert isinstance(message, Message)
    return message


@router.post("")
def create_message(thread_id: str, body: MessageIn, engine: UsesEngine, dialect: UsesDialect) -> Json:
    with engine.store.transaction():
        [message] = attach_messages(engine, engine.store.threads.get(thread_id, kind="thread"), [body])
        engine.runs.post(thread_id, [message])
    return render_message(message, dialect)


@router.get("")
def list_messages(
    thread_id: str, engine: UsesEngine, dialect: UsesDialect, cursor: UsesCursor, run_id: str | None = None
) -> Json:
    engine.store.threads.get(thread_id, kind="thread")
    page = engine.store.items.page(cursor, parent=thread_id, kind="message", run_id=run_id or None)
    return listing(page, lambda message: render_message(message, dialect))


@router.get("/{message_id}")
def retrieve_message(thread_id: str, message_id: str, engine: UsesEngine, dialect: UsesDialect) -> Json:
    return render_message(_get(engine, thread_id, message_id), dialect)


@router.post("/{message_id}")
def update_message(
    thread_id: str, message_id: str, engine: UsesEngine, dialect: UsesDialect, body: MetadataUpdate = MetadataUpdate()
) -> Json:
    with engine.store.transaction():
        message = _get(engine, thread_id, message_id)
        message.metadata = body.applied_to(message.metadata)
        return render_message(engine.store.items.save(message), dialect)


@router.delete("/{message_id}")
def delete_message(thread_id: str, message_id: str, engine: UsesEngine) -> Json:
    engine.delete.item(_get(engine, thread_id, message_id))
    return deleted(message_id, "thread.message.deleted")


def _render_file(file: File, message: Message) -> Json:
    return {"id": file.id, "object": "thread.message.file", "created_at": message.created_at, "message_id": message.id}


@router.get("/{message_id}/files")
def list_message_files(thread_id: str, message_id: str, engine: UsesEngine, cursor: UsesCursor) -> Json:
    message = _get(engine, thread_id, message_id)
    page = engine.store.files.page(cursor, id=tuple(attachment.file_id for attachment in _attachments(message)))
    return listing(page, lambda file: _render_file(file, message))


@router.get("/{message_id}/files/{file_id}")
def retrieve_message_file(thread_id: str, message_id: str, file_id: str, engine: UsesEngine) -> Json:
    message = _get(engine, thread_id, message_id)
    if all(attachment.file_id != file_id for attachment in _attachments(message)):
        raise NotFound(f"No file found with id '{file_id}' in message '{message_id}'.")
    return _render_file(engine.store.files.get(file_id), message)
