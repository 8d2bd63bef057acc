"""Finds the table in a delimited file or a workbook, as people really save them."""

import csv
import datetime
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

DELIMITED = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm")
_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200


@dataclass
class Grid:
    """`header_at` counts the rows, blank ones too, that come before the header."""

    title: list[str]
    header: list[str]
    rows: list[list[str]]
    header_at: int
    has_gaps: bool  # Whether rows of empty cells were left out.


def find_separator(text: str) -> str:
    """The one that Excel's `sep=` line names, or else that splits the most rows into the same number of cells."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in islice(_split(text[:100_000], separator), _SAMPLE_ROWS) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return max(_SEPARATORS, key=regularity)


def delimited_grid(text: str, separator: str) -> Grid:
    return grid_of(_split(text, separator))


def workbook_grids(file: BinaryIO, max_rows: int | None = None) -> Iterator[tuple[str, Grid]]:
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # Some writers record them wrongly.
        rows = islice(sheet.iter_rows(values_only=True), max_rows)
        yield sheet.title, grid_of([_cell_text(value) for value in row] for row in rows)


def grid_of(raw_rows: Iterable[list[str]]) -> Grid:
    """Rows above the first one that fills most of the table's width are its title."""
    all_rows = list(raw_rows)
    numbered = [(at, row) for at, row in enumerate(all_rows) if any(cell.strip() for cell in row)]
    filled = [sum(bool(cell.strip()) for cell in row) for _, row in numbered[:_SAMPLE_ROWS]]
    usual = sorted(filled)[len(filled) * 3 // 4] if filled else 0
    first = next(
        (place for place, count in enumerate(filled) if count > usual / 2 or _heads_index(numbered[place][1], usual)), 0
    )
    title = [" ".join(" ".join(row).split()) for _, row in numbered[:first]]
    header_at, header = numbered[first] if numbered else (0, [])
    rows = [row for _, row in numbered[first + 1 :]]
    has_gaps = sum(map(bool, all_rows[header_at + 1 :])) > len(rows)
    return Grid([line for line in title if not line.startswith("sep=")], header, rows, header_at, has_gaps)


def _heads_index(row: list[str], usual_width: int) -> bool:
    """A header whose first cell is blank, above a column of row labels."""
    return len(row) == usual_width and not row[0].strip() and all(cell.strip() for cell in row[1:])


def _split(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
