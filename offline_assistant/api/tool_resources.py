"""The v2 `tool_resources` of assistants, threads and runs."""

from typing import Annotated

from pydantic import Field

from offline_assistant.api.fields import Chunked, FileIds, Metadata
from offline_assistant.api.routing import Body
from offline_assistant.engine import Engine
from offline_assistant.store.records import Json, Resources

MAX_STORES = 100


class _InlineStore(Chunked):
    file_ids: FileIds = []
    metadata: Metadata = {}


class _CodeResources(Body):
    file_ids: FileIds = []


class _SearchResources(Body):
    vector_store_ids: Annotated[list[str], Field(max_length=MAX_STORES)] = []
    vector_stores: Annotated[list[_InlineStore], Field(max_length=MAX_STORES)] = []


class ResourcesIn(Body):
    code_interpreter: _CodeResources | None = None
    file_search: _SearchResources | None = None

    def applied_to(self, old: Resources, engine: Engine, owner_id: str) -> Resources:
        """A tool that is named gets just what is given; the other keeps what it has. Call in a transaction."""
        if not self.code_interpreter and not self.file_search:
            return old
        new = old.model_copy(update={"code_file_ids": _code_file_ids(old), "shared_file_ids": []})
        if self.code_interpreter:
            new.code_file_ids = list(dict.fromkeys(self.code_interpreter.file_ids))
        if self.file_search:
            new.store_ids = list(dict.fromkeys(self.file_search.vector_store_ids))
            for inline in self.file_search.vector_stores:
                store = engine.attachments.new_store(owner_id=owner_id, metadata=inline.metadata)
                new.store_ids.append(store.id)
                for file_id in inline.file_ids:
                    engine.library.add(store.id, engine.store.files.get(file_id), inline.chunking)
        engine.attachments.check(new)
        return new


def render_resources(resources: Resources) -> Json:
    listed = [store_id for store_id in resources.store_ids if store_id not in resources.unlisted_store_ids]
    return {
        "code_interpreter": {"file_ids": _code_file_ids(resources)},
        "file_search": {"vector_store_ids": listed or resources.store_ids},
    }


def _code_file_ids(resources: Resources) -> list[str]:
    return list(dict.fromkeys(resources.code_file_ids + resources.shared_file_ids))
