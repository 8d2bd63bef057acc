"""Writes a streamed answer to stdout: as it is into a pipe, and as rendered Markdown on a terminal."""

import re
import sys
from typing import Protocol

from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown

# Text from files and the model must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BLOCK_START = re.compile(r"\n\n(?=\S)")


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


class TextOutput(Protocol):
    def write(self, text: str) -> None: ...

    def end_message(self) -> None: ...


class Plain:
    def __init__(self) -> None:
        self._is_mid_line = False

    def write(self, text: str) -> None:
        sys.stdout.write(printable(text))
        sys.stdout.flush()
        self._is_mid_line = True

    def end_message(self) -> None:
        if self._is_mid_line:
            print(flush=True)
        self._is_mid_line = False


class Rendered:
    """Finished blocks are printed for good, and only the last is redrawn, so a long answer scrolls as usual."""

    def __init__(self) -> None:
        self._console, self._block = Console(), ""
        self._live = Live(console=self._console, transient=True, refresh_per_second=8, get_renderable=self._markdown)

    def write(self, text: str) -> None:
        self._block += printable(text)
        for start in reversed(list(_BLOCK_START.finditer(self._block))):
            if self._block.count("```", 0, start.start()) % 2 == 0:
                finished, self._block = self._block[: start.start()], self._block[start.end() :]
                self._console.print(_markdown(finished), "")
                break
        self._live.start()

    def end_message(self) -> None:
        self._live.stop()
        if self._block:
            self._console.print(self._markdown())
        self._block = ""

    def _markdown(self) -> Markdown:
        return _markdown(self._block)


class Silent:
    def write(self, text: str) -> None:
        """The whole answer is printed at the end, as JSON."""

    def end_message(self) -> None:
        """Likewise."""


def _markdown(text: str) -> Markdown:
    from markdown_it import MarkdownIt

    rendered = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    # Rich would drop what looks like HTML, and entities could spell control characters.
    rendered.parsed = (
        MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("entity").parse(text)
    )
    return rendered
