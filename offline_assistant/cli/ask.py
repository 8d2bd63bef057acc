"""`ask`."""

import sys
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
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="`-` reads it from standard input.")],
    file: Files = None,
    thread: ThreadId = None,
    assistant: AssistantId = None,
    code: Code = False,
) -> None:
    """Answer one question, from files if any are given."""
    from offline_assistant.cli.conversation import Conversation, expand

    question, paths = sys.stdin.read() if question == "-" else question, expand(file or [])
    if not question.strip():
        raise ProductError("The question is empty.")
    with Conversation.open(settings, thread, assistant, code=code) as conversation:
        conversation.ask(question, paths)
