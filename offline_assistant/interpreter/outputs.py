"""Collects what a cell prints, shows and raises."""

import base64
import binascii
import re
from typing import Any

_KEPT_CHARACTERS = 30_000
_MAX_IMAGES = 32
_PLOT_OBJECT = re.compile(r"(array)?[(\[]*<(matplotlib\.|Axes|BarContainer|Figure size)|Text\(-?\d")
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Outputs:
    def __init__(self) -> None:
        self.items: list[str | bytes] = []  # Logs and PNG images, in order.
        self.characters = 0
        self.failed = False

    def take(self, kind: str, content: dict[str, Any]) -> None:
        data = content.get("data") or {}
        if kind == "stream":
            self.log(str(content.get("text", "")))
        elif kind == "error":
            self.failed = True
            self.line(_error_text(content))
        elif kind in ("execute_result", "display_data") and "image/png" in data:
            self._image(str(data["image/png"]))
        elif kind in ("execute_result", "display_data") and "text/plain" in data and not _is_plot(data["text/plain"]):
            self.line(str(data["text/plain"]))

    def line(self, text: str) -> None:
        is_mid_line = self.items and isinstance(self.items[-1], str) and not self.items[-1].endswith("\n")
        self.log(("\n" if is_mid_line else "") + text + "\n")

    def log(self, text: str) -> None:
        self.characters += len(text)
        if self.items and isinstance(self.items[-1], str):
            self.items[-1] += text
        else:
            self.items.append(text)

    def finished(self) -> list[str | bytes]:
        items = [_tidy(item) if isinstance(item, str) else item for item in self.items]
        return [item for item in items if item]

    def _image(self, encoded: str) -> None:
        try:
            image = base64.b64decode(encoded)
        except binascii.Error:
            return
        # A figure that is also the cell's value comes twice.
        if image not in self.items and sum(isinstance(item, bytes) for item in self.items) < _MAX_IMAGES:
            self.items.append(image)


def _is_plot(shown: object) -> bool:
    """The value of a plotting call says nothing, and a small model would take it for the answer."""
    return bool(_PLOT_OBJECT.match(str(shown)))


def _error_text(content: dict[str, Any]) -> str:
    """The line of the cell that failed, and the error. Frames inside libraries would only cost the model time."""
    frames = [_ESCAPES.sub("", str(frame)) for frame in content.get("traceback", ())]
    own = [frame for frame in frames if frame.lstrip().startswith("Cell")]
    failing = re.search(r"^-+> *(\d+) (.*)", own[-1], re.MULTILINE) if own else None
    place = f"Error in line {failing[1]}: {failing[2].strip()}\n" if failing else ""
    if content.get("ename") == "StdinNotImplementedError":
        return f"{place}EOFError: input() is not available here, since nobody can type an answer. Use fixed values."
    return f"{place}{content.get('ename')}: {content.get('evalue')}".removesuffix(": ")


def _tidy(text: str) -> str:
    text = _ESCAPES.sub("", text).rstrip().encode(errors="replace").decode()
    if len(text) <= _KEPT_CHARACTERS:
        return text
    half = _KEPT_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - _KEPT_CHARACTERS} characters left out]\n{text[-half:]}"
