"""The form that every format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from offline_assistant.reading.tables import Grid

CELL_SEPARATOR = " | "


@dataclass(frozen=True)
class Block:
    """A table's first line is its header, and each later line a row. Code keeps its own lines."""

    text: str
    kind: Literal["prose", "heading", "table", "code"] = "prose"
    page: int | None = None


def table_block(rows: Iterable[Sequence[str]], page: int | None = None) -> Block:
    cells = ([" ".join(cell.replace("|", "¦").split()) for cell in row] for row in rows)
    return Block("\n".join(CELL_SEPARATOR.join(row).rstrip(" |") for row in cells if any(row)), "table", page)


def grid_blocks(grid: Grid) -> Iterator[Block]:
    yield Block("\n".join(grid.title))
    yield table_block([grid.header, *grid.rows])
