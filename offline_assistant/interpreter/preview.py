"""Describes a file to the model: for a table, its columns, types and values. Runs in the worker process."""

import re
from pathlib import Path
from typing import Any

from offline_assistant.interpreter import columns
from offline_assistant.reading import tables
from offline_assistant.reading.text import decode

_SAMPLE_BYTES = 4 * 1024**2
_SAMPLE_ROWS = 20_000
_MAX_COLUMNS, _MAX_SHEETS = 40, 6
_CODE_CHARACTERS = 400
_FIELD_KINDS = {"int": "number", "float": "number", "datetime": "date", "str": "text"}
NO_PREVIEW: dict[str, Any] = {"text": "", "tables": [], "options": {}}
PREVIEWED = (*tables.DELIMITED, *tables.WORKBOOKS, ".py", ".json", ".jsonl")


def preview(source: str, path: str) -> dict[str, Any]:
    """For a file that the model knows as `path`: `text` about it, or its `tables` and the `options` that read it."""
    suffix = Path(path).suffix.lower()
    with open(source, "rb") as file:
        if suffix in tables.WORKBOOKS:
            grids = [pair for pair in tables.workbook_grids(file, _SAMPLE_ROWS) if pair[1].header][:_MAX_SHEETS]
            sheets = [
                _table("read_excel", path, {"sheet_name": name} | _skip(grid), grid, len(grid.rows) < _SAMPLE_ROWS - 99)
                for name, grid in grids
            ]
            return NO_PREVIEW | {"tables": sheets}
        data = file.read(_SAMPLE_BYTES)
    is_whole = len(data) < _SAMPLE_BYTES
    text, encoding = decode(
        data if is_whole else data[: data.rfind(b"\n") // 2 * 2 + 2 if b"\0" in data else data.rfind(b"\n")]
    )
    if suffix not in tables.DELIMITED:
        return NO_PREVIEW | {"text": f"starts: {text[:_CODE_CHARACTERS]!r}"}
    separator = tables.find_separator(text)
    grid = tables.delimited_grid(text, separator)
    cells = [cell for row in grid.rows[:_SAMPLE_ROWS] for cell in row]
    options = _skip(grid)
    if separator != ",":
        options["sep"] = separator
    if encoding not in ("ascii", "utf_8"):
        options["encoding"] = encoding
    if separator == ";" and any(re.fullmatch(r"-?[\d.\s]*\d,(\d\d?|\d{4,})\s?€?", cell) for cell in cells):
        options["decimal"] = ","
    if text.partition("\n")[0].count(f"{separator} ") >= len(grid.header) - 1 > 0:
        options["skipinitialspace"] = True
    return NO_PREVIEW | {"tables": [_table("read_csv", path, options, grid, is_whole)], "options": options}


def _skip(grid: tables.Grid) -> dict[str, Any]:
    return {"skiprows": grid.header_at} if grid.header_at else {}


def _table(reader: str, path: str, options: dict[str, Any], grid: tables.Grid, is_whole: bool) -> dict[str, Any]:
    """`load` gives the clean table, and `shown` is the short form of it that the model reads."""
    decimal = options.get("decimal", None if options.get("sep") == ";" else ".")
    has_total = is_whole and columns.ends_in_a_total(grid.rows, decimal)
    rows = grid.rows[: -1 if has_total else None]
    lines = [
        f"It has {'' if is_whole else 'over '}{len(rows)} rows{', without its total,' * has_total} and these columns:"
    ]
    dates, spellings, fields = [], {}, []
    for at, name in enumerate(grid.header):
        values = [row[at].strip() if at < len(row) else "" for row in rows[:_SAMPLE_ROWS]]
        column = columns.describe(values, decimal)
        # A total's label would leave its column as text.
        usual = {"int": ".", "float": ".", "datetime": "mixed"}.get(column.kind) if has_total else None
        is_padded = column.kind == "str" and any(row[at][-1:].isspace() for row in rows[:_SAMPLE_ROWS] if at < len(row))
        if spelling := column.spelling or usual or ("padded" if is_padded else None):
            spellings[at] = spelling
        elif column.kind == "datetime":
            dates.append(at)
        if at < _MAX_COLUMNS and (name or any(values)):
            label = name.strip() or f"Unnamed: {at}"
            lines.append(f"- {label!r}: {column.kind}, {column.examples}")
            kind = "flag" if column.is_flag else _FIELD_KINDS[column.kind]
            fields.append([label, kind, column.has_missing, column.values])
    if len(grid.header) > _MAX_COLUMNS:
        lines.append(f"- and {len(grid.header) - _MAX_COLUMNS} more")
    options = options | {"parse_dates": dates} if dates else options
    arguments = ", ".join([repr(path), *(f"{name}={value!r}" for name, value in options.items())])
    shown = f"pd.{reader}({arguments})"
    return {
        "load": f"tidy({shown}, {spellings}, {grid.has_gaps}, {has_total})",
        "shown": shown,
        "text": "\n".join(lines),
        "fields": fields,
    }
