"""`exec`."""

import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from offline_assistant.cli.options import with_engine_options
from offline_assistant.errors import ProductError
from offline_assistant.settings import Settings

_SITE = Path(__file__).parents[1] / "client" / "site"


@with_engine_options
def execute(settings: Settings, command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")]) -> None:
    """Run an unchanged OpenAI program against the local engine."""
    if not shutil.which(command[0]):
        raise ProductError(f"Cannot run {command[0]!r}: there is no such program.")
    from offline_assistant.client.sharing import Local, Remote, connect

    with ExitStack() as stack:
        remote, release = connect(settings)
        stack.callback(release)
        # Only now, so that the weights load meanwhile.
        from offline_assistant.api.access import LINKS_PATH

        if isinstance(remote, Local):
            from offline_assistant.api.listener import bind
            from offline_assistant.api.server import Server

            key = secrets.token_hex(24)
            server = Server(remote.engine, stack.enter_context(bind("127.0.0.1", 0)), key)
            stack.callback(server.close)
            remote = Remote(server.url, key)
        link = remote.call("POST", LINKS_PATH)
        try:
            status = _run(command, _environment(remote.url + link["path"]))
        finally:
            with suppress(OSError):  # A server that has stopped has forgotten the link anyway.
                remote.call("DELETE", f"{LINKS_PATH}/{link['id']}")
    raise typer.Exit(status if status >= 0 else 128 - status)


def _environment(base_url: str) -> dict[str, str]:
    def extended(name: str, first: str, separator: str) -> str:
        return separator.join(filter(None, (first, os.environ.get(name))))

    no_proxy = extended("no_proxy" if "no_proxy" in os.environ else "NO_PROXY", "127.0.0.1,localhost", ",")
    return os.environ | {
        "OPENAI_BASE_URL": base_url,
        "OPENAI_API_BASE": base_url,  # What openai 0.x, LangChain and LlamaIndex read.
        "OPENAI_API_KEY": "offline",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",  # The Agents SDK would send traces to the hosted service.
        "PYTHONPATH": extended("PYTHONPATH", str(_SITE), os.pathsep),
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }


def _run(command: list[str], environment: dict[str, str]) -> int:
    """The engine outlives the program: Ctrl-C reaches the program by itself, and SIGTERM is passed on."""
    with subprocess.Popen(command, env=environment) as process:
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        return process.wait()
