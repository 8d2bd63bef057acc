"""Turns token bytes into text that is safe to show: whole characters, and never the start of a marker."""

import codecs
from collections.abc import Sequence


class TextStream:
    def __init__(self, markers: Sequence[str], *, opening_marker: str | None = None, trim: bool = True) -> None:
        """`opening_marker` counts only as the very first text. `trim` drops white space at both ends."""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._markers = markers
        self._opening_marker = opening_marker
        self._trim = trim
        self._held = ""
        self.started = False
        self.marker: str | None = None
        self.after_marker = ""

    def feed(self, data: bytes) -> str:
        """The text that can be shown now. Once a marker is whole, `marker` is set and the text before it is out."""
        text = self._held + self._decoder.decode(data)
        if self._trim and not self.started:
            text = text.lstrip()
        found = [(text.find(marker), marker) for marker in self._markers if marker in text]
        keep = max((_overlap(text, marker) for marker in self._markers), default=0)
        if self._opening_marker and not self.started:
            if text.startswith(self._opening_marker):
                found.append((0, self._opening_marker))
            elif self._opening_marker.startswith(text):
                keep = len(text)
        end = len(text) - keep
        if found:
            end, self.marker = min(found)
            self.after_marker = text[end + len(self.marker) :]
        shown = text[:end].rstrip() if self._trim else text[:end]
        self._held = "" if found else text[len(shown) :]
        self.started = self.started or bool(shown)
        return shown

    def finish(self) -> str:
        return self._held.rstrip() if self._trim else self._held


def _overlap(text: str, marker: str) -> int:
    return next((size for size in range(min(len(marker) - 1, len(text)), 0, -1) if text.endswith(marker[:size])), 0)
