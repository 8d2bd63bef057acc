"""`ask`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from offline_assistant.cli.options import with_engine_options
from offline_assistant.errors import ProductError
from offline_assistant.settings import Settings

Files = Annotated[
    list[Path] | None, typer.Option("--file", "-f", help="A file or folder to answer from. May be repeated.")
]
ThreadId = Annotated[str | None, typer.Option(metavar="ID", help="Go on in this thread.")]
AssistantId = Annotated[
    str | None, typer.Option(metavar="ID", help="Use this assistant's instructions, tools and files.")
]
Code = Annotated[bool, typer.Option("--code", help="Let the model run Python, as it may anyway when a table is given.")]


@with_engine_options
def ask(
    settings: Settings,
    question: Annotated[
        str, typer.Argument(metavar="QUESTION", help="With none, standard input is read. A lone `-` does the same.")
    ] = "-",
    file: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="A file or folder to answer from; `-` is standard input. May be repeated."),
    ] = None,
    thread: ThreadId = None,
    assistant: AssistantId = None,
    code: Code = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object when the answer is complete.")] = False,
) -> None:
    """Answer one question, from files if any are given."""
    from offline_assistant.cli.conversation import Conversation, expand

    with tempfile.TemporaryDirectory() as scratch:
        piped = Path(scratch, "standard input")
        named = [piped if str(path) == "-" else path for path in file or []]
        if piped in named:
            piped.write_bytes(sys.stdin.buffer.read())
        if question == "-":
            question = sys.stdin.buffer.read().decode(errors="replace")
        if not question.strip():
            raise ProductError("The question is empty.")
        paths = expand(named)
        with Conversation.open(settings, thread, assistant, code=code) as conversation:
            try:
                conversation.ask(question, paths, as_json=as_json)
            except KeyboardInterrupt:
                conversation.say_how_to_go_on()
                raise
