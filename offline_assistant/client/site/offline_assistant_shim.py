"""Adapts any release of the openai package to the engine.

`exec` loads it into users' own interpreters, so it uses the standard library alone, and no recent syntax.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any
from urllib.parse import urlsplit

_FILE_IDS_HEADER = "x-offline-assistant-file-ids"
_HOSTED = "api.openai.com"


def default_base_url(openai: Any, base_url: str) -> None:
    """Releases before 1.3 ignore OPENAI_BASE_URL, and some programs spell out the hosted service's address."""

    def redirect(original: Any) -> Any:
        @functools.wraps(original)
        def __init__(self: Any, *arguments: Any, **options: Any) -> None:
            given = options.get("base_url")
            if given is None or urlsplit(str(given)).hostname == _HOSTED:
                options["base_url"] = base_url
            original(self, *arguments, **options)

        return __init__

    for client in (openai.OpenAI, openai.AsyncOpenAI):
        client.__init__ = redirect(client.__init__)


def accept_file_ids(beta: Any) -> None:
    """Give `openai.resources.beta` back what 2023 programs use, if this release has dropped it."""
    for prefix in ("", "Async"):
        assistants, messages = getattr(beta, prefix + "Assistants"), getattr(beta.threads, prefix + "Messages")
        if "file_ids" in inspect.signature(assistants.create).parameters or hasattr(assistants, "files"):
            return
        for resource, names in ((assistants, ("create", "update")), (messages, ("create",))):
            for name in (*names, "retrieve", "list"):
                setattr(resource, name, _with_file_ids(getattr(resource, name)))
        assistants.files = property(lambda resource: _Files(resource, "/assistants/{assistant_id}/files"))
        messages.files = property(lambda resource: _Files(resource, "/threads/{thread_id}/messages/{message_id}/files"))


def _with_file_ids(method: Any) -> Any:
    @functools.wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        file_ids = options.pop("file_ids", None)
        if file_ids or isinstance(file_ids, (list, tuple)):
            options["extra_body"] = {"file_ids": list(file_ids), **(options.get("extra_body") or {})}
        options["extra_headers"] = {_FILE_IDS_HEADER: "1", **(options.get("extra_headers") or {})}
        return method(*arguments, **options)

    return call


class _Files:
    """v1's `assistants.files` and `messages.files`. The owner's id comes first, or by name."""

    def __init__(self, resource: Any, path: str) -> None:
        from openai import BaseModel, pagination

        self._resource, self._path, self._model = resource, path, BaseModel
        is_async = type(resource).__name__.startswith("Async")
        self._page: Any = pagination.AsyncCursorPage if is_async else pagination.SyncCursorPage

    def create(self, assistant_id: str, *, file_id: str) -> Any:
        return self._resource._post(
            self._path.format(assistant_id=assistant_id), body={"file_id": file_id}, cast_to=self._model
        )

    def retrieve(self, file_id: str, **owner: str) -> Any:
        return self._resource._get(self._path.format(**owner) + "/" + file_id, cast_to=self._model)

    def delete(self, file_id: str, **owner: str) -> Any:
        return self._resource._delete(self._path.format(**owner) + "/" + file_id, cast_to=self._model)

    def list(self, owner_id: str = "", **options: Any) -> Any:
        path = self._path.format(**{"assistant_id": owner_id, "message_id": owner_id, **options})
        query = {name: value for name, value in options.items() if name in ("limit", "order", "after", "before")}
        return self._resource._get_api_list(
            path, page=self._page[self._model], model=self._model, options={"params": query}
        )
