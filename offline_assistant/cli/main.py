"""The `offline-assistant` command. Commands import the engine only when they run, so that --help is instant."""

import logging
import signal
import sys

import typer

from offline_assistant.cli import ask, backup, bench, bundle, chat, doctor, execute, models, serve
from offline_assistant.errors import ProductError

app = typer.Typer(
    help="OpenAI's Assistants API, fully offline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
app.command("exec", context_settings={"allow_interspersed_args": False})(execute.execute)
app.command()(ask.ask)
app.command()(chat.chat)
app.add_typer(models.app, name="models")
app.add_typer(bench.app, name="bench")
app.command()(doctor.doctor)
app.command()(bundle.bundle)
app.command()(backup.backup)
app.command()(backup.restore)


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    # So that the engine closes in order, as on Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="offline-assistant")
    except ProductError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
