"""Grows ranked chunks into passages that can be read alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from offline_assistant.reading.sentences import LIST_ITEM, estimate_tokens
from offline_assistant.retrieval.document import Document, label_cells
from offline_assistant.retrieval.ranking import KEYWORD_WEIGHT, Hit, Scope
from offline_assistant.store.records import Passage

# The best hit brings its whole list or table, up to this size.
_WHOLE_BLOCK_TOKENS = 300
# Between unrelated texts the embedding model's cosine is about this, so scores are counted from here.
_COSINE_FLOOR = 0.65
# A passage with this score shares both meaning and words with the query.
STRONG_HIT = 0.42


@dataclass
class Extent:
    document: Document
    first: int
    last: int
    score: float

    @property
    def tokens(self) -> float:
        return estimate_tokens(self.document.span(self.first, self.last))


def gather(hits: Sequence[Hit], max_count: int, max_tokens: float = np.inf) -> list[Extent]:
    """Best first. Neighbouring hits join into one, and the first is kept whatever its size."""
    extents: list[Extent] = []
    tokens = 0.0
    for hit in hits:
        first, last = (hit.chunk, hit.chunk) if extents else _whole_block(hit.document, hit.chunk)
        new = Extent(hit.document, first, last, hit.score)
        near = [extent for extent in extents if extent.document is hit.document]
        if any(extent.first <= hit.chunk <= extent.last for extent in near):
            continue
        tokens += new.tokens
        if extents and tokens > max_tokens:
            break
        # Far down the ranking, a neighbour would only push better hits back.
        may_join = tokens <= _WHOLE_BLOCK_TOKENS * 0.8 or max_tokens < np.inf
        if neighbour := next((extent for extent in near if may_join and _adjoins(extent, hit.chunk)), None):
            neighbour.first, neighbour.last = min(neighbour.first, first), max(neighbour.last, last)
        elif len(extents) < max_count:
            extents.append(new)
        else:
            break
    return extents


def spread(documents: Sequence[Document], max_tokens: float) -> Iterator[Extent]:
    """Each document's opening, and chunks at even steps through the rest; all of it if it is short."""
    for document in documents:
        size, share = len(document.chunks), max_tokens / len(documents)
        chunk_tokens = (
            estimate_tokens(document.text[:20_000]) / min(len(document.text), 20_000) * len(document.text) / size
        )
        count = int(np.clip(share // max(chunk_tokens, 1), 1, size))
        rows = sorted({*range(min(2, count)), *np.linspace(0, size, count, endpoint=False, dtype=int).tolist()})
        yield from gather([Hit(document, row, 1, 0) for row in rows], len(rows), share * 1.25)


def to_passage(extent: Extent, scope: Scope) -> Passage:
    document, entry = extent.document, scope.entry(extent.document)
    chunk, text = document.chunks[extent.first], document.span(extent.first, extent.last)
    heading = document.heading(extent.first)
    return Passage(
        file_id=entry.id,
        filename=entry.filename,
        attributes=entry.attributes,
        page=int(chunk["page"]) or None,
        text=text,
        heading="" if text.startswith(heading) else heading,
        is_table=bool(chunk["table_rows"]),
        score=shown_score(extent.score),
    )


def shown_score(score: float) -> float:
    """From 0 to 1, as the protocol has it."""
    return round(min(1, max(0, (score - _COSINE_FLOOR) / (1 + KEYWORD_WEIGHT - _COSINE_FLOOR))), 4)


def as_read(passage: Passage) -> str:
    """The passage as the model gets it."""
    if passage.is_table:
        return "\n".join(label_cells(passage.heading, row) for row in passage.text.split("\n"))
    return f"{passage.heading}\n{passage.text}".lstrip("\n")


def _adjoins(extent: Extent, row: int) -> bool:
    return row in (extent.first - 1, extent.last + 1) and _same_flow(extent.document, extent.first, row)


def _same_flow(document: Document, row: int, other: int) -> bool:
    """A passage has one page and one heading."""
    chunks = document.chunks
    return 0 <= other < len(chunks) and all(
        chunks[key][row] == chunks[key][other] for key in ("page", "heading_start", "table_rows")
    )


def _whole_block(document: Document, row: int) -> tuple[int, int]:
    def is_listed(at: int) -> bool:
        lines = document.span(at, at).split("\n")
        return bool(document.chunks["table_rows"][at]) or any(map(LIST_ITEM.match, lines))

    def leads_on(at: int) -> bool:
        return document.span(at, at).endswith((":", "："))

    def fits(first: int, last: int) -> bool:
        return estimate_tokens(document.span(first, last)) <= _WHOLE_BLOCK_TOKENS

    first = last = row
    while _same_flow(document, row, last + 1) and fits(first, last + 1) and (leads_on(last) or is_listed(last + 1)):
        last += 1
    while _same_flow(document, row, first - 1) and fits(first - 1, last) and is_listed(first):
        first -= 1
    # Part of a long table says no more than the one row that matched.
    is_part_of_table = 0 < last - first + 1 < document.chunks["table_rows"][row]
    return (row, row) if is_part_of_table else (first, last)
