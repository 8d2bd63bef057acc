"""`serve`."""

import signal
from contextlib import closing, suppress
from typing import Annotated

import typer

from offline_assistant.cli.options import with_engine_options
from offline_assistant.settings import Settings


@with_engine_options
def serve(
    settings: Settings,
    host: Annotated[str, typer.Option(envvar="OFFLINE_ASSISTANT_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="OFFLINE_ASSISTANT_PORT", min=0, max=65535, help="0 takes a free one.")
    ] = 8765,
    api_key: Annotated[
        str | None,
        typer.Option(envvar="OFFLINE_ASSISTANT_API_KEY", help="Default: made once and kept in the data folder."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name that clients reach the server by.")
    ] = None,
) -> None:
    """Serve the API and the console over HTTP."""
    from offline_assistant.api.listener import bind
    from offline_assistant.engine import Engine

    with bind(host, port) as listener, closing(Engine(settings)) as engine:
        engine.preload()
        # Only now, so that the weights load meanwhile.
        from offline_assistant.api.access import stored_key
        from offline_assistant.api.server import Server

        key = api_key or stored_key(settings.data_dir)
        model = engine.model()
        with closing(Server(engine, listener, key, allow_host or ())) as server, suppress(KeyboardInterrupt):
            print(f"Serving {model.name} with a context of {model.context_size} tokens. Data: {settings.data_dir}")
            print(f"  export OPENAI_BASE_URL={server.url}/v1")
            print(f"  export OPENAI_API_KEY={'...  (the one that you gave)' if api_key else key}")
            print(f"Console: {server.url}/{'' if api_key else f'#key={key}'}", flush=True)
            while True:
                signal.pause()
