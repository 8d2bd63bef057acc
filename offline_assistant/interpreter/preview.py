"""Describes a file to the model: for a table, its columns, types and values. Runs in the worker process."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from offline_assistant.reading import tables
from offline_assistant.reading.text import decode

_SAMPLE_BYTES = 4 * 1024**2
_SAMPLE_ROWS = 20_000
_MAX_COLUMNS, _MAX_SHEETS, _MAX_CHOICES = 40, 6, 8
_CODE_CHARACTERS = 400
_MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A"}
_FORMS = {
    "int": r"[-+]?\d+",
    "float": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
    "bool": r"True|False|TRUE|FALSE|true|false",
    # Year first only: 01/02/2024 could be either of two days, so it stays text.
    "datetime": r"\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:[\d:.]+)?",
}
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
    if separator == ";" and any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", cell) for cell in cells):
        options["decimal"] = ","
    if text.partition("\n")[0].count(f"{separator} ") >= len(grid.header) - 1 > 0:
        options["skipinitialspace"] = True
    return NO_PREVIEW | {"tables": [_table("read_csv", path, options, grid, is_whole)], "options": options}


def _skip(grid: tables.Grid) -> dict[str, Any]:
    return {"skiprows": grid.header_at} if grid.header_at else {}


def _table(reader: str, path: str, options: dict[str, Any], grid: tables.Grid, is_whole: bool) -> dict[str, str]:
    lines, dates = [f"It has {'' if is_whole else 'over '}{len(grid.rows)} rows and these columns:"], []
    for at, name in enumerate(grid.header[:_MAX_COLUMNS]):
        values = [row[at].strip() if at < len(row) else "" for row in grid.rows[:_SAMPLE_ROWS]]
        if "decimal" in options:
            values = [re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", value) for value in values]
        if name or any(values):
            kind, examples = _column(values)
            dates += [at] * (kind == "datetime")
            lines.append(f"- {name or f'Unnamed: {at}'!r}: {kind}, {examples}")
    if len(grid.header) > _MAX_COLUMNS:
        lines.append(f"- and {len(grid.header) - _MAX_COLUMNS} more")
    options = options | {"parse_dates": dates} if dates else options
    arguments = ", ".join([repr(path), *(f"{name}={value!r}" for name, value in options.items())])
    # A spreadsheet saves its empty rows as separators alone, and they would be counted.
    cleaning = ".dropna(how='all')" * grid.has_gaps
    return {"load": f"pd.{reader}({arguments}){cleaning}", "text": "\n".join(lines)}


def _column(values: list[str]) -> tuple[str, str]:
    counts = Counter(value for value in values if value not in _MISSING)
    kinds = (name for name, form in _FORMS.items() if all(re.fullmatch(form, value) for value in counts))
    kind = next(kinds, "str")
    shown = [repr(value[:30]) if kind == "str" else value for value in counts]
    if len(counts) <= (_MAX_CHOICES if kind == "str" else 3):
        examples = f"one of {', '.join(shown)}" if counts else "empty"
    else:
        examples = f"like {', '.join(shown[: 2 if kind == 'str' else 1])}"
    return kind, examples + (", some missing" if 0 < counts.total() < len(values) else "")
