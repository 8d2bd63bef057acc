"""Records one model turn as it streams: its message, and the cell that it goes on to write."""

from collections.abc import Iterable, Mapping

from offline_assistant.inference.model import Code, Done, Piece, Text
from offline_assistant.retrieval.cite import Attributor
from offline_assistant.runs import answer
from offline_assistant.runs.journal import Journal
from offline_assistant.store.records import CodeCall, ImagePart, Message, Usage


def usage_of(done: Done) -> Usage:
    return Usage(**{name: getattr(done, name) for name in Usage.model_fields})


class Reply:
    def __init__(
        self, journal: Journal, attributor: Attributor | None, charts: list[ImagePart], files: Mapping[str, str]
    ) -> None:
        self._journal, self._charts, self._files = journal, charts, files
        self._answer = answer.Answer(attributor)
        self._message: Message | None = None
        self.cell: CodeCall | None = None

    @property
    def text(self) -> str:
        return self._message.text if self._message else ""

    def follow(self, pieces: Iterable[Piece]) -> Done:
        try:
            for piece in pieces:
                if isinstance(piece, Text):
                    self._write(self._answer.feed(piece.text))
                elif isinstance(piece, Code):
                    self.open_cell().code += piece.text
                    self._journal.write(piece.text)
                else:
                    return piece
        except Exception:
            self.keep_unfinished()
            raise
        raise AssertionError("The model's reply had no end.")

    def open_cell(self) -> CodeCall:
        if self.cell is None:
            self.end_message()
            self.cell = self._journal.begin(CodeCall())
        return self.cell

    def keep_unfinished(self) -> None:
        """Store what was streamed; the run's end closes it."""
        for item in (self._message, self.cell):
            if item and item.status == "in_progress":
                self._journal.save(item)

    def end_message(self, usage: Usage | None = None, to_offer: Mapping[str, str] | None = None) -> None:
        """With `to_offer`, this is the run's answer: it exists even if it is empty, and links to those files."""
        if to_offer is not None:
            self._open_message()
        if self._message and self._message.status == "in_progress":
            self._write(self._answer.finish(self._files, to_offer or {}))
            self._journal.end(self._message, usage)

    def _write(self, pieces: Iterable[answer.Piece]) -> None:
        self._open_message()
        for piece in pieces:
            self._journal.write(piece)

    def _open_message(self) -> None:
        if self._message is None:
            message = Message(role="assistant", assistant_id=self._journal.run.assistant_id)
            message.parts = [*self._charts, self._answer.part]
            self._message = self._journal.begin(message)
