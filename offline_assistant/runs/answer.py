"""Follows an answer as it is written, and adds its citations and its links to files."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from offline_assistant.interpreter.sandbox import DATA_PATH
from offline_assistant.reading.sentences import SENTENCE_END
from offline_assistant.retrieval.cite import Attributor
from offline_assistant.store.records import Citation, FileLink, TextPart

_LINK = f"sandbox:{DATA_PATH}/"
# Markers that the model writes itself point at nothing, so they go. What may yet become one is held back.
_MARKER = re.compile(r"【[\d:]*†[^】]{0,100}】")
_MARKER_START = re.compile(r"【[\d:]*(†[^】]{0,100})?\Z")
Piece = str | Citation | FileLink


class Answer:
    """`part` holds exactly the pieces given out so far."""

    def __init__(self, attributor: Attributor | None) -> None:
        self._attributor = attributor
        self.part = TextPart(text="")
        self._held = ""
        self._sentence_start = 0
        self._sources: list[tuple[str, str]] = []

    def feed(self, text: str) -> Iterator[Piece]:
        if self._attributor is None:
            yield from self._give(text)
            return
        held = _MARKER.sub("", self._held + text)
        # White space waits too: a citation goes ahead of it, and streamed text cannot be changed.
        unsure = _MARKER_START.search(held)
        ready = held[: unsure.start() if unsure else None].rstrip()
        self._held = held[len(ready) :]
        whole = self.part.text + ready
        while end := SENTENCE_END.search(whole, self._sentence_start):
            yield from self._give(whole[len(self.part.text) : end.end()])
            yield from self._cite()
        yield from self._give(whole[len(self.part.text) :])

    def finish(self, files: Mapping[str, str], to_offer: Mapping[str, str]) -> Iterator[Piece]:
        """Both map paths under /mnt/data to file ids. Those `to_offer` get a link if the text has none."""
        yield from self._give(self._held.rstrip())
        yield from self._cite()
        for name in to_offer:
            if not any(_LINK + spelling in self.part.text for spelling in _spellings(name)):
                label = re.sub(r"([\\\[\]<>*`])", r"\\\1", name)
                yield from self._give(
                    "\n\n" * bool(self.part.text) + f"[Download {label}]({_LINK}{_spellings(name)[1]})"
                )
        targets = {_LINK + spelling: name for name in files for spelling in _spellings(name)}
        any_target = "|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
        for link in re.finditer(rf"({any_target})(?![\w/-]|\.\w)", self.part.text, re.ASCII) if targets else ():
            name = targets[link[0]]
            self.part.annotations.append(
                FileLink(start=link.start(), end=link.end(), file_id=files[name], filename=name)
            )
            yield self.part.annotations[-1]

    def _give(self, text: str) -> Iterator[Piece]:
        if text:
            self.part.text += text
            yield text

    def _cite(self) -> Iterator[Piece]:
        text = self.part.text
        sentence, self._sentence_start = text[self._sentence_start :], len(text)
        is_in_code = text.count("```") % 2 or text.endswith("```")
        if self._attributor and not is_in_code and (support := self._attributor.support(sentence)):
            passage = support.passage
            if (source := (passage.file_id, support.quote)) not in self._sources:
                self._sources.append(source)
            citation = Citation(
                at=len(text),
                number=self._sources.index(source),
                file_id=passage.file_id,
                filename=passage.filename,
                page=passage.page,
                quote=support.quote,
            )
            self.part.annotations.append(citation)
            yield citation


def _spellings(name: str) -> list[str]:
    """As it is, with only what would break a Markdown link escaped, and wholly escaped."""
    return [name, re.sub(r"[\s()<>]", lambda match: quote(match[0]), name), quote(name)]
