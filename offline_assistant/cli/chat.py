"""`chat`."""

import sys
from contextlib import suppress

from offline_assistant.cli.ask import AssistantId, Code, Files, ThreadId
from offline_assistant.cli.options import with_engine_options
from offline_assistant.errors import ProductError
from offline_assistant.settings import Settings


@with_engine_options
def chat(
    settings: Settings, file: Files = None, thread: ThreadId = None, assistant: AssistantId = None, code: Code = False
) -> None:
    """Talk with the model. Ctrl-C stops an answer; Ctrl-D leaves."""
    import readline  # noqa: F401  (Gives `input` line editing.)

    from offline_assistant.cli.conversation import Conversation, expand
    from offline_assistant.terminal import console

    paths = expand(file or [])
    with Conversation.open(settings, thread, assistant, code=code) as conversation:
        with suppress(EOFError, KeyboardInterrupt):
            while True:
                if message := input("> " if sys.stdin.isatty() else "").strip():
                    attached, paths = paths, []
                    try:
                        conversation.ask(message, attached)
                    except KeyboardInterrupt:
                        console.print("Stopped.")
                    except ProductError as error:
                        if attached:
                            raise
                        console.print(f"error: {error}")
        conversation.say_how_to_go_on()
