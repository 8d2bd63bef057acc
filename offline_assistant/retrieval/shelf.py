"""The searchable form of one vector store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from offline_assistant.retrieval.document import Document
from offline_assistant.retrieval.segment import Segment
from offline_assistant.store.records import StoreFile

_MERGE_RATIO = 4


@dataclass(frozen=True)
class Shelf:
    """New documents form a small segment, and segments of like size merge, so a change costs about its own size."""

    segments: Sequence[Segment] = ()
    entries: Mapping[Document, list[StoreFile]] = field(default_factory=dict)

    @property
    def has_removed(self) -> bool:
        return sum(len(segment.documents) for segment in self.segments) > len(self.entries)

    def holding(self, held: Sequence[tuple[StoreFile, Document]]) -> "Shelf":
        entries: dict[Document, list[StoreFile]] = {}
        for entry, document in held:
            entries.setdefault(document, []).append(entry)

        def live(segment: Segment) -> list[Document]:
            return [document for document in segment.documents if document in entries]

        # A removed document is only hidden, until hidden ones are most of their segment.
        segments = [segment for segment in self.segments if 2 * _size(live(segment)) > segment.size]
        placed = {document for segment in segments for document in segment.documents}
        if new := [document for document in entries if document not in placed]:
            while segments and segments[-1].size <= _MERGE_RATIO * _size(new):
                new = live(segments.pop()) + new
            segments.append(Segment(new))
        return Shelf(segments, entries)


def _size(documents: Sequence[Document]) -> int:
    return sum(len(document.chunks) for document in documents)
