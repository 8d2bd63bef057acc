"""What a table's columns hold, however numbers and dates are spelled. `kernel_startup.tidy` converts them."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

_MAX_CHOICES = 8
_MAX_NAMED, _NAME_CHARACTERS = 4000, 60
_MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A"}
# pandas reads these by itself.
_PLAIN_FORMS = {
    "int": r"[-+]?[0-9]+",
    "float": r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "bool": r"True|False|TRUE|FALSE|true|false",
    "datetime": r"\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:[\d:.]+)?",
}
# By decimal mark. A space is no separator beside a point, since telephone numbers would pass.
_AMOUNTS = {".": r"([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?", ",": r"([1-9]\d{0,2}([. ]\d{3})+|\d+)(,\d+)?"}
_CURRENCY = r"[$€£¥円元]"
_DAYS = (
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%Y年%m月%d日",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
)
_DATE_FORMATS = [day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S")]
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|[合総总總]?[計计]", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    kind: str
    examples: str
    spelling: str | None  # The decimal mark or the date format, where pandas must be told.
    has_missing: bool
    is_flag: bool
    values: list[str]  # Those that a question might name.


def describe(values: list[str], decimal: str | None) -> Column:
    """`decimal` is None where a comma could be either mark."""
    counts = Counter(value for value in values if value not in _MISSING)
    kind = next((name for name, form in _PLAIN_FORMS.items() if all(re.fullmatch(form, v) for v in counts)), "str")
    has_missing = 0 < counts.total() < len(values)
    shown, spelling, note = list(counts), None, ", some missing" * has_missing
    if kind == "str" or (kind == "float" and decimal == ","):
        amounts = [_amount(value, decimal) for value in counts]
        formats = [form for form in _DATE_FORMATS if all(_is_date(value, form) for value in counts)]
        if None not in amounts and len(set(re.findall(_CURRENCY, _folded("".join(counts))))) <= 1:
            kind, spelling, shown = "float", decimal or ".", [f"{amount:.15g}" for amount in amounts]
        elif len(formats) == 1:
            kind, spelling = "datetime", formats[0]
        elif formats:
            note += ", dates in which it is unclear whether the day or the month comes first"
    shown = [repr(value[:30]) if kind == "str" else value for value in shown]
    if len(counts) <= (_MAX_CHOICES if kind == "str" else 3):
        examples = f"one of {', '.join(shown)}" if counts else "empty"
    else:
        examples = f"like {', '.join(shown[: 2 if kind == 'str' else 1])}"
    named = [value for value, _ in counts.most_common(_MAX_NAMED) if kind == "str" and len(value) <= _NAME_CHARACTERS]
    return Column(kind, examples + note, spelling, has_missing, kind == "bool" or set(counts) == {"0", "1"}, named)


def ends_in_a_total(rows: list[list[str]], decimal: str | None) -> bool:
    """The last row says so, and holds the sum of some column."""
    if len(rows) < 3 or not any(_TOTAL.fullmatch(cell.strip()) for cell in rows[-1]):
        return False
    for at, cell in enumerate(rows[-1]):
        above = sum(_amount(row[at], decimal) or 0 for row in rows[:-1] if at < len(row))
        if (total := _amount(cell, decimal)) and math.isclose(total, above, rel_tol=1e-3):
            return True
    return False


def _folded(value: str) -> str:
    return unicodedata.normalize("NFKC", value)


def _amount(value: str, decimal: str | None) -> float | None:
    bare = re.sub(_CURRENCY, "", _folded(value), count=1).strip()
    if not re.fullmatch(rf"[-+]?{_AMOUNTS[decimal or '.']}", bare, re.ASCII) or (decimal is None and "," in bare):
        return None
    return float(re.sub(rf"[^-\d{decimal or '.'}]", "", bare).replace(",", "."))


def _is_date(value: str, form: str) -> bool:
    try:
        return bool(datetime.strptime(_folded(value), form))
    except ValueError:
        return False
