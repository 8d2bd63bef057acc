"""Writes citation markers into a text, and gives each annotation its offsets in the result."""

from offline_assistant.api.routing import Dialect
from offline_assistant.store.records import Citation, FileLink, Json, TextPart


class MarkedText:
    """Fed piece by piece for a stream and whole for a stored message, so that the two agree."""

    def __init__(self, dialect: Dialect) -> None:
        self._v1 = dialect.v1
        self.value = ""
        self.annotations: list[Json] = []
        self._markers: list[tuple[int, int]] = []

    @classmethod
    def of(cls, part: TextPart, dialect: Dialect) -> "MarkedText":
        marked, position = cls(dialect), 0
        for note in part.annotations:
            end = note.at if isinstance(note, Citation) else len(part.text)
            marked.add(part.text[position:end])
            marked.add(note)
            position = end
        marked.add(part.text[position:])
        return marked

    def add(self, piece: str | Citation | FileLink) -> tuple[str, Json | None]:
        """The text and the annotation that the piece adds."""
        if isinstance(piece, str):
            self.value += piece
            return piece, None
        if isinstance(piece, Citation):
            marker = f"【{piece.number}†source】" if self._v1 else f"【0:{piece.number}†source】"
            start, self.value = len(self.value), self.value + marker
            self._markers.append((piece.at, len(marker)))
            source = piece.model_dump(include={"file_id", "quote", "filename", "page"})
            return marker, self._annotate("file_citation", source, start, len(self.value))
        start = piece.start + sum(length for at, length in self._markers if at <= piece.start)
        end = piece.end + sum(length for at, length in self._markers if at < piece.end)
        return "", self._annotate("file_path", {"file_id": piece.file_id}, start, end)

    def _annotate(self, kind: str, details: Json, start: int, end: int) -> Json:
        self.annotations.append(
            {"type": kind, "text": self.value[start:end], "start_index": start, "end_index": end, kind: details}
        )
        return self.annotations[-1]
