"""/conversations: threads, as the Responses API shows them."""

from offline_assistant.api.fields import Metadata, MetadataUpdate
from offline_assistant.api.response_items import ItemsIn, ItemView, unanswered_calls
from offline_assistant.api.routing import Body, UsesCursor, UsesEngine, UsesIncludes, deleted, listing, new_router
from offline_assistant.engine import Engine
from offline_assistant.store.records import Item, Json, Thread
from offline_assistant.store.table import Page

router = new_router("/conversations")


class _NewItems(Body):
    items: ItemsIn

    def post(self, engine: Engine, thread: Thread) -> list[Item]:
        items = [item.stored(engine) for item in self.items]
        unanswered_calls(engine, thread, items, "items")
        engine.runs.post(thread.id, items)
        return items


class _ConversationCreate(_NewItems):
    items: ItemsIn = []
    metadata: Metadata = {}


def _render(thread: Thread) -> Json:
    return {"id": thread.id, "object": "conversation", "created_at": thread.created_at, "metadata": thread.metadata}


def _get(engine: Engine, conversation_id: str) -> Thread:
    return engine.store.threads.get(conversation_id, kind="conversation")


@router.post("")
def create_conversation(engine: UsesEngine, body: _ConversationCreate = _ConversationCreate()) -> Json:
    with engine.store.transaction():
        thread = engine.store.threads.add(Thread(kind="conversation", metadata=body.metadata), "conv_")
        body.post(engine, thread)
    return _render(thread)


@router.get("/{conversation_id}")
def retrieve_conversation(conversation_id: str, engine: UsesEngine) -> Json:
    return _render(_get(engine, conversation_id))


@router.post("/{conversation_id}")
def update_conversation(conversation_id: str, body: MetadataUpdate, engine: UsesEngine) -> Json:
    with engine.store.transaction():
        thread = _get(engine, conversation_id)
        thread.metadata = body.applied_to(thread.metadata)
        return _render(engine.store.threads.save(thread))


@router.delete("/{conversation_id}")
def delete_conversation(conversation_id: str, engine: UsesEngine) -> Json:
    engine.delete.thread(_get(engine, conversation_id))
    return deleted(conversation_id, "conversation.deleted")


@router.post("/{conversation_id}/items")
def create_items(conversation_id: str, body: _NewItems, engine: UsesEngine, includes: UsesIncludes) -> Json:
    with engine.store.transaction():
        view = ItemView(engine, _get(engine, conversation_id), includes)
        return listing(Page(body.post(engine, view.thread), has_more=False), view.item)


@router.get("/{conversation_id}/items")
def list_items(conversation_id: str, engine: UsesEngine, cursor: UsesCursor, includes: UsesIncludes) -> Json:
    view = ItemView(engine, _get(engine, conversation_id), includes)
    return listing(engine.store.items.page(cursor, parent=conversation_id), view.item)


@router.get("/{conversation_id}/items/{item_id}")
def retrieve_item(conversation_id: str, item_id: str, engine: UsesEngine, includes: UsesIncludes) -> Json:
    view = ItemView(engine, _get(engine, conversation_id), includes)
    return view.item(engine.store.items.get(item_id, parent=conversation_id))


@router.delete("/{conversation_id}/items/{item_id}")
def delete_item(conversation_id: str, item_id: str, engine: UsesEngine) -> Json:
    thread = _get(engine, conversation_id)
    engine.delete.item(engine.store.items.get(item_id, parent=thread.id))
    return _render(thread)
