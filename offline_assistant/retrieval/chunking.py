"""Lays a document's blocks out as one text, and cuts that into chunks of whole sentences or rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from offline_assistant.reading.blocks import Block
from offline_assistant.reading.sentences import estimate_tokens, sentence_spans

DEFAULT_TOKENS = 70
Span = tuple[int, int]


@dataclass(slots=True)
class Chunk:
    """Offsets into the text. The heading is the section's title or, for a row, its table's header."""

    start: int
    end: int
    heading_start: int
    heading_end: int
    page: int  # 0 where the format has no pages.
    block: int
    table_rows: int  # 0 outside tables.


def chunk_blocks(blocks: Sequence[Block], max_tokens: int, overlap_tokens: int) -> tuple[str, list[Chunk]]:
    text = "\n\n".join(block.text for block in blocks)
    chunks: list[Chunk] = []
    heading, offset, is_open = (0, 0), 0, False
    for number, block in enumerate(blocks):
        page, lines = block.page or 0, [(offset + start, offset + end) for start, end in _line_spans(block.text)]
        if block.kind == "table" and len(lines) > 1:
            rows = [span for line in lines[1:] for span in _cut(text, line, 4 * max_tokens)]
            chunks += [Chunk(*row, *lines[0], page, number, len(rows)) for row in rows]
            is_open = False
        else:
            if block.kind == "heading":
                heading = (offset, offset + min(len(block.text), 200))
            units = lines if block.kind == "code" else [(offset + a, offset + b) for a, b in sentence_spans(block.text)]
            # A short block, such as a heading or a label, leads into the next; after a full one a new chunk starts.
            is_open = is_open and block.kind != "heading" and chunks[-1].page == page
            is_open = is_open and (max_tokens > DEFAULT_TOKENS or _tokens(text, chunks[-1]) < max_tokens / 3)
            for start, end in (
                span for unit in units for span in _cut(text, unit, max(max_tokens, 2 * DEFAULT_TOKENS))
            ):
                is_tiny = is_open and _tokens(text, chunks[-1]) < DEFAULT_TOKENS / 5
                if is_open and (is_tiny or estimate_tokens(text[chunks[-1].start : end]) <= max_tokens):
                    chunks[-1].end, chunks[-1].block = end, number
                else:
                    if is_open and overlap_tokens:
                        start = _overlap_start(text, chunks[-1], overlap_tokens, start)
                    chunks.append(Chunk(start, end, *heading, page, number, 0))
                is_open = True
        offset += len(block.text) + 2
    return text, chunks


def _tokens(text: str, chunk: Chunk) -> float:
    return estimate_tokens(text[chunk.start : chunk.end])


def _line_spans(text: str) -> Iterator[Span]:
    return (match.span() for match in re.finditer(r"[^\n]*\S", text))


def _overlap_start(text: str, before: Chunk, overlap_tokens: int, default: int) -> int:
    starts = (before.start + start for start, _ in sentence_spans(text[before.start : before.end]))
    return next((start for start in starts if estimate_tokens(text[start : before.end]) <= overlap_tokens), default)


def _cut(text: str, span: Span, max_tokens: int) -> Iterator[Span]:
    """Cuts what is too long for a chunk, at a space or a comma where there is one."""
    start, end = span
    tokens = estimate_tokens(text[start:end]) if end - start > max_tokens else 0
    width = int((end - start) * max_tokens / tokens) if tokens > max_tokens else end - start
    while end - start > width:
        cut = max(text.rfind(mark, start + width // 2, start + width) for mark in " \n、，；）") + 1 or start + width
        yield start, cut
        start = cut
    yield start, end
