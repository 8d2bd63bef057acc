"""`OpenAI` and `AsyncOpenAI`."""

import os
from typing import Any

import openai
import openai.resources.beta

from offline_assistant.client.sharing import Local, connect
from offline_assistant.client.site.offline_assistant_shim import accept_file_ids
from offline_assistant.client.transport import AsyncTransport, SyncTransport, httpx
from offline_assistant.settings import Settings

accept_file_ids(openai.resources.beta)
PathLike = str | os.PathLike[str]
# Nothing can listen on port 0, so a request that missed our transport would reach nobody.
_IN_PROCESS = {"base_url": "http://127.0.0.1:0/v1", "api_key": "in-process"}


class _SyncHttp(httpx.Client):
    pass


class _AsyncHttp(httpx.AsyncClient):
    pass


def _sdk_options(options: dict[str, Any], http: Any, transport: Any, **given: Any) -> dict[str, Any]:
    if isinstance(options.get("http_client"), http):  # The SDK is making a copy, as for `with_options`.
        return options
    given |= {name: options.pop(name) for name in Settings.__dataclass_fields__ if name in options}
    connection, release = connect(Settings.load(**given))
    if isinstance(connection, Local):
        where = _IN_PROCESS | {"http_client": http(transport=transport(connection.portal, release), trust_env=False)}
    else:
        where = {"base_url": f"{connection.url}/v1", "api_key": connection.key, "http_client": http(trust_env=False)}
    # A slow machine may take longer than the SDK's ten minutes, after which it would ask again.
    return {"timeout": None} | options | where


class OpenAI(openai.OpenAI):
    """The SDK's client, answered by an engine in this process, or by the server that holds `data_dir`.

    It takes the SDK's arguments, where `base_url`, `api_key` and `http_client` are replaced, and the engine's options.
    """

    def __init__(self, *, model: PathLike | None = None, data_dir: PathLike | None = None, **options: Any) -> None:
        super().__init__(**_sdk_options(options, _SyncHttp, SyncTransport, model=model, data_dir=data_dir))


class AsyncOpenAI(openai.AsyncOpenAI):
    """As `OpenAI`, for asyncio."""

    def __init__(self, *, model: PathLike | None = None, data_dir: PathLike | None = None, **options: Any) -> None:
        super().__init__(**_sdk_options(options, _AsyncHttp, AsyncTransport, model=model, data_dir=data_dir))
