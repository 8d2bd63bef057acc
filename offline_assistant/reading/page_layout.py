"""Makes paragraphs, headings and tables of the positioned lines on a page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from offline_assistant.reading.blocks import Block, table_block
from offline_assistant.reading.sentences import CJK, LIST_ITEM

_LEAST_COLUMNS = 3
_HEADING_CHARACTERS = 100
_JOINS_WITHOUT_SPACE = re.compile(rf"[{CJK}\u3000-\u303f\uff00-\uffef]")


@dataclass(frozen=True)
class Line:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    bold: bool = False
    group: int = 0  # Lines that the source sets together.

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def height(self) -> float:
        return self.bottom - self.top


Row = list[Line]


class PageLayout:
    """Takes a document's pages in order, since a table may go on from one to the next without its header."""

    def __init__(self) -> None:
        self._header: Row = []
        self._sizes: Counter[int] = Counter()

    def blocks(self, lines: Sequence[Line], page: int) -> Iterator[Block]:
        for line in lines:
            self._sizes[round(line.size)] += len(line.text)
        lines = _join_vertical(lines)
        tables = _find_tables(lines)
        table_of = {id(line): index for index, rows in enumerate(tables) for row in rows for line in row}
        carried, self._header, shown = self._header, [], set()
        for index, run in groupby(lines, lambda line: table_of.get(id(line))):
            if index is None:
                yield from self._paragraphs(list(run), page)
            elif index not in shown:
                shown.add(index)
                rows = tables[index]
                if index == 0 and _continues(carried, rows):
                    rows = [carried, *rows]
                if index == len(tables) - 1:
                    self._header = rows[0]
                yield table_block(_align(rows), page)

    @staticmethod
    def in_reading_order(lines: Sequence[Line]) -> list[Line]:
        """Orders recognized lines by chaining each to the one just above it, so that columns stay apart."""
        if sum(line.height > line.right - line.left for line in lines if len(line.text) > 2) > len(lines) / 2:
            return sorted(lines, key=lambda line: -line.right)
        chains: list[Row] = []
        for line in sorted(lines, key=lambda line: line.top):
            above = (
                chain
                for chain in chains
                if line.top - chain[-1].bottom < 0.6 * line.height
                and line.middle > chain[-1].bottom
                and abs(line.left - chain[-1].left) < 3 * line.height
            )
            chain = next(above, None)
            if chain is None:
                chains.append(chain := [])
            chain.append(line)
        return [replace(line, group=group) for group, chain in enumerate(chains) for line in chain]

    def _paragraphs(self, lines: Sequence[Line], page: int) -> Iterator[Block]:
        body_size = self._sizes.most_common(1)[0][0]
        paragraph: Row = []
        for line, following in pairwise([*lines, None]):
            assert line
            paragraph.append(line)
            if following is None or _ends_paragraph(line, following):
                text = _join_lines(paragraph)
                stands_out = all(part.bold or part.size > body_size + 0.9 for part in paragraph)
                is_heading = stands_out and len(text) <= _HEADING_CHARACTERS and not text.endswith((".", "。"))
                yield Block(text, "heading" if is_heading else "prose", page)
                paragraph = []


def _ends_paragraph(line: Line, following: Line) -> bool:
    if abs(line.size - following.size) > 0.9 or (line.bold != following.bold and line.group != following.group):
        return True
    if line.group == following.group:
        return False
    # PDFs split paragraphs freely; a sentence that is plainly unfinished goes on.
    is_next_line = 0 < following.middle - line.middle < 2 * line.height
    is_next_column = _is_upright(line) and _is_upright(following) and 0 < line.left - following.left < 2.5 * line.size
    unfinished = not line.text.endswith((".", "。", "!", "?", ":", "！", "？", "："))
    return not (
        unfinished and (following.text[0].islower() or is_next_column or (is_next_line and len(line.text) > 25))
    )


def _is_upright(line: Line) -> bool:
    return line.height > 1.5 * (line.right - line.left)


def _join_lines(lines: Sequence[Line]) -> str:
    text, widest = lines[0].text, max(line.right - line.left for line in lines)
    for before, line in pairwise(lines):
        is_below = line.middle > before.bottom
        if is_below and (
            LIST_ITEM.match(line.text) or (before.right - before.left < 0.6 * widest and not line.text[0].islower())
        ):
            text += "\n"
        elif re.search(r"[a-z]-$", text[-2:]) and line.text[0].islower():
            # A word split by the typesetter, unless it is a compound that has other hyphens.
            is_compound = "-" in text[-30:-1].rpartition(" ")[2] + line.text.partition(" ")[0]
            text = text if is_compound else text[:-1]
        elif not (_JOINS_WITHOUT_SPACE.match(text[-1]) or _JOINS_WITHOUT_SPACE.match(line.text[0])):
            text += " "
        text += line.text
    return text


def _join_vertical(lines: Sequence[Line]) -> list[Line]:
    """Vertical writing often comes as one line to a character."""
    joined: list[Line] = []
    stacking = False
    for line in lines:
        is_character = len(line.text) == 1 and bool(_JOINS_WITHOUT_SPACE.match(line.text))
        last = joined[-1] if joined else line
        if (
            is_character
            and stacking
            and abs(line.left - last.left) < line.size * 0.7
            and -line.size < line.top - last.bottom < 1.5 * line.size
        ):
            joined[-1] = replace(last, text=last.text + line.text, bottom=line.bottom)
        else:
            joined.append(line)
        stacking = is_character
    return joined


def _find_tables(lines: Sequence[Line]) -> list[list[Row]]:
    """Runs of rows that each hold several short cells side by side, top of the page first."""
    rows: list[Row] = []
    for line in sorted(
        (line for line in lines if not (_is_upright(line) and len(line.text) > 3)), key=lambda line: line.middle
    ):
        if rows and line.middle - rows[-1][0].middle < 0.4 * min(line.height, rows[-1][0].height):
            rows[-1].append(line)
        else:
            rows.append([line])
    tables: list[list[Row]] = []
    between: Row = []
    for row in rows:
        cells = _cells_of(row)
        if len(cells) < _LEAST_COLUMNS:
            between += row
            continue
        last = tables[-1][-1] if tables else []
        inside = [line for line in between if line.left < cells[-1].right and line.right > cells[0].left]
        is_wrapped = all(line.right - line.left < 0.5 * (cells[-1].right - cells[0].left) for line in inside)
        is_close = bool(last) and cells[0].top - max(line.bottom for line in last) < 3 * cells[0].height
        if is_close and is_wrapped and not _heads_another(tables[-1], cells):
            for line in inside:  # The other lines of cells that wrap belong to the nearer row.
                is_nearer_last = line.middle - last[0].middle < cells[0].middle - line.middle
                (last if is_nearer_last else cells).append(line)
            tables[-1].append(cells)
        else:
            tables.append([cells])
        between = []
    return [_with_whole_header(table) for table in tables if len(table) > 1]


def _has_figures(row: Row) -> bool:
    return any(character.isdigit() for line in row for character in line.text)


def _heads_another(table: Sequence[Row], row: Row) -> bool:
    """Words in other columns, right under rows of figures."""
    return len(table) > 1 and _has_figures(table[-1]) and not _has_figures(row) and len(row) != len(table[-1])


def _with_whole_header(table: list[Row]) -> list[Row]:
    """Above rows of figures, a second row of words is the header's second line."""
    is_wrapped = len(table) > 2 and not _has_figures(table[0] + table[1]) and all(map(_has_figures, table[2:]))
    return [table[0] + table[1], *table[2:]] if is_wrapped else table


def _cells_of(row: Row) -> Row:
    """The row without running text from a neighbouring column of the page."""
    cells = sorted(row, key=lambda line: line.left)
    groups = Counter(line.group for line in cells)
    while cells and len(cells[-1].text) > 35 and groups[cells[-1].group] == 1:
        cells.pop()
    while cells and len(cells[0].text) > 35 and groups[cells[0].group] == 1 and len(groups) <= 2:
        cells.pop(0)
    is_short = sum(len(line.text) <= 25 for line in cells) > len(cells) / 2
    # Widely justified text also comes word by word, but with gaps hardly wider than a space.
    has_gaps = any(after.left - before.right > before.height for before, after in pairwise(cells))
    return cells if is_short and (has_gaps or any(line.text[-1].isdigit() for line in cells)) else []


def _continues(header: Row, rows: Sequence[Row]) -> bool:
    """A first row with figures where the header above had words is no header of its own."""
    first = " ".join(line.text for line in rows[0])
    has_figures = sum(map(str.isdigit, first)) > sum(character.isdigit() for line in header for character in line.text)
    same_span = bool(header) and abs(max(line.right for line in header) - max(line.right for line in rows[0])) < 60
    return same_span and has_figures


def _align(rows: Sequence[Row]) -> list[list[str]]:
    """Puts each line in the column that it overlaps most, taking the columns from the fullest row."""
    columns = max((_columns(row) for row in reversed(rows)), key=len)
    if len(_columns(rows[0])) == len(columns):
        columns = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(columns, _columns(rows[0]), strict=True)]
    aligned = []
    for row in rows:
        own = _columns(row)
        cells: list[list[str]] = [[] for _ in columns]
        for line in sorted(row, key=lambda line: (round(line.top), line.left)):
            spans = own if len(own) == len(columns) else columns
            overlaps = [min(line.right, right) - max(line.left, left) for left, right in spans]
            covered = [at for at, (left, right) in enumerate(spans) if overlaps[at] > 0.6 * (right - left)]
            # Cells that stand close come as one line.
            is_several = len(covered) == len(line.text.split()) > 1
            places = covered if is_several else [overlaps.index(max(overlaps))]
            for at, text in zip(places, line.text.split() if is_several else [line.text], strict=True):
                cells[at].append(text)
        aligned.append([" ".join(cell) for cell in cells])
    return aligned


def _columns(row: Row) -> list[tuple[float, float]]:
    spans: list[tuple[float, float]] = []
    for line in sorted(row, key=lambda line: line.left):
        if spans and line.left < spans[-1][1] - 1:
            spans[-1] = (spans[-1][0], max(spans[-1][1], line.right))
        else:
            spans.append((line.left, line.right))
    return spans
