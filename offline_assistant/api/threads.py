"""/threads."""

from offline_assistant.api.fields import Metadata, MetadataUpdate
from offline_assistant.api.messages import MessagesIn, attach_messages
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
from offline_assistant.engine import Engine
from offline_assistant.store.records import Json, Message, Thread

router = new_router("/threads")
_TITLE_CHARACTERS = 100


class ThreadCreate(Body):
    messages: MessagesIn = []
    metadata: Metadata = {}
    tool_resources: ResourcesIn = ResourcesIn()

    def create(self, engine: Engine) -> Thread:
        with engine.store.transaction():
            thread = engine.store.threads.add(Thread(metadata=self.metadata))
            thread.resources = self.tool_resources.applied_to(thread.resources, engine, thread.id)
            engine.runs.post(thread.id, attach_messages(engine, thread, self.messages))
            return engine.store.threads.save(thread)


class _ThreadUpdate(MetadataUpdate):
    tool_resources: ResourcesIn = ResourcesIn()


def render_thread(thread: Thread, dialect: Dialect) -> Json:
    shown = {"id": thread.id, "object": "thread", "created_at": thread.created_at, "metadata": thread.metadata}
    return shown if dialect.v1 else shown | {"tool_resources": render_resources(thread.resources)}


@router.post("")
def create_thread(engine: UsesEngine, dialect: UsesDialect, body: ThreadCreate = ThreadCreate()) -> Json:
    return render_thread(body.create(engine), dialect)


@router.get("")
def list_threads(engine: UsesEngine, dialect: UsesDialect, cursor: UsesCursor) -> Json:
    def render(thread: Thread) -> Json:
        first = engine.store.items.find(parent=thread.id, kind="message")
        title = first.text[:_TITLE_CHARACTERS] if isinstance(first, Message) else ""
        return render_thread(thread, dialect) | {"title": " ".join(title.split())}

    return listing(engine.store.threads.page(cursor, kind="thread"), render)


@router.get("/{thread_id}")
def retrieve_thread(thread_id: str, engine: UsesEngine, dialect: UsesDialect) -> Json:
    return render_thread(engine.store.threads.get(thread_id, kind="thread"), dialect)


@router.post("/{thread_id}")
def update_thread(
    thread_id: str, engine: UsesEngine, dialect: UsesDialect, body: _ThreadUpdate = _ThreadUpdate()
) -> Json:
    with engine.store.transaction():
        thread = engine.store.threads.get(thread_id, kind="thread")
        thread.metadata = body.applied_to(thread.metadata)
        thread.resources = body.tool_resources.applied_to(thread.resources, engine, thread.id)
        return render_thread(engine.store.threads.save(thread), dialect)


@router.delete("/{thread_id}")
def delete_thread(thread_id: str, engine: UsesEngine) -> Json:
    engine.delete.thread(engine.store.threads.get(thread_id, kind="thread"))
    return deleted(thread_id, "thread.deleted")
