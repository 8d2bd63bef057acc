"""Finds what a question names: a table's columns and values, figures, dates, and what to compute."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from offline_assistant.interpreter.drafting import wording
from offline_assistant.reading.sentences import CJK, HAN
from offline_assistant.reading.terms import fold, terms

# The cosine of two texts' vectors.
Likeness = Callable[[str, str], float]
# Kinds of mention: what is computed, and what rows can be grouped by.
STATISTICS, KEYS = ("mean", "median", "std", "sum"), ("column", "year", "month")
_SAME_MEANING, _NEAR_MEANING, _NEAR_ACROSS_SCRIPTS = 0.93, 0.89, 0.85
_FEW_VALUES = 12
_WORDS = re.compile(rf"[\u30a1-\u30fc]+|[\u3041-\u309f]+|(?:(?![的了是有在])[{HAN}])+|[^\W\d_{CJK}]+")
_FIGURE = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
_MONTH = "|".join(wording.MONTHS)


@dataclass(frozen=True)
class Field:
    name: str
    kind: str  # "number", "date", "text" or "flag".
    has_missing: bool
    values: Sequence[str]  # Of text.


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    kind: str
    value: Any = None
    field: Field | None = None


def is_named_like(pattern: str, field: Field) -> bool:
    return bool(re.search(pattern, field.name, re.IGNORECASE))


def find(question: str, fields: Sequence[Field], subject: str, likeness: Likeness) -> list[Mention]:
    """In order. Of those that overlap the longest counts, and then the first kind here; the rest is of kind "word"."""
    named = [*_columns(question, fields), *_figures(question), *_cues(question), *_values(question, fields)]
    found: list[Mention] = []
    for mention in sorted(named, key=lambda mention: mention.start - mention.end):
        if not any(mention.start < other.end and other.start < mention.end for other in found):
            found.append(mention)
    if any(mention.kind == "other" for mention in found):  # There will be no draft, so spare the embedder.
        return found
    rest = "".join(" " if any(m.start <= at < m.end for m in found) else letter for at, letter in enumerate(question))
    found += [_unnamed(word, fields, subject, likeness) for word in _WORDS.finditer(rest) if _has_content(word[0])]
    return sorted(found, key=lambda mention: mention.start)


def _has_content(word: str) -> bool:
    """Hiragana between other scripts is grammar."""
    return bool(terms(word)) and not "\u3041" <= word[0] <= "\u309f"


def _whole(pattern: str) -> re.Pattern[str]:
    """It cuts no word of a script that has spaces."""
    return re.compile(rf"(?!(?<=[a-z])[a-z](?!['’]t))(?:{pattern})(?!(?<=[a-z])[a-z])", re.IGNORECASE)


def _columns(question: str, fields: Sequence[Field]) -> Iterator[Mention]:
    words = list(_WORDS.finditer(question))
    for field in fields:
        for match in _whole(re.escape(fold(field.name))).finditer(question):
            yield Mention(*match.span(), "column", field=field)
        parts = terms(field.name) if field.name.isascii() else []
        for at in range(len(words) - len(parts) + 1 if parts else 0):
            said = words[at : at + len(parts)]
            # A name of several parts often shortens them, and has them in another order.
            stems = terms(" ".join(word[0] for word in said))
            if all(any(s == p or (len(parts) > 1 and len(p) > 2 and s.startswith(p)) for s in stems) for p in parts):
                yield Mention(said[0].start(), said[-1].end(), "column", field=field)


def _figures(question: str) -> Iterator[Mention]:
    for form in (
        r"(?P<y>\d{4})[-/年](?P<m>\d\d?)[-/月](?P<d>\d\d?)日?",
        rf"(?P<d>\d\d?)(?:st|nd|rd|th)?(?: of)? (?P<m>{_MONTH}),? (?P<y>\d{{4}})",
        rf"(?P<m>{_MONTH}) (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{{4}})",
    ):
        for day in _whole(form).finditer(question):
            yield Mention(*day.span(), "day", f"{day['y']}-{_month(day['m']):02}-{int(day['d']):02}")
    # "May" is a month only with its capital, or after "in".
    for month in _whole(rf"(?!may)(?:{_MONTH})|(?<=.)(?-i:May)|(?<=in )may|\d\d?(?=月)月份?").finditer(question):
        yield Mention(*month.span(), "month_number", _month(month[0].rstrip("月份")))
    for pattern, days in wording.WEEKDAYS.items():
        yield from (Mention(*match.span(), "weekdays", days) for match in _whole(pattern).finditer(question))
    for form in (
        rf"(?:between|from) ({_FIGURE}) (?:and|to|through) ({_FIGURE})",
        r"(\d+)年?(?:[-–~到至]|から)(\d+)年?(?:まで)?",
    ):
        for span in _whole(form).finditer(question):
            yield Mention(*span.span(), "span", [figure.replace(",", "") for figure in span.groups()])
    for decade in _whole(r"(\d{3})0(?:s|年代)").finditer(question):
        yield Mention(*decade.span(), "span", [f"{decade[1]}0", f"{decade[1]}9"])
    for figure in _whole(rf"({_FIGURE})年?|zero").finditer(question):
        yield Mention(*figure.span(), "figure", (figure[1] or "0").replace(",", ""))


def _month(text: str) -> int:
    return int(text) if text.isdecimal() else wording.MONTHS.index(text.capitalize()) + 1


def _cues(question: str) -> Iterator[Mention]:
    for scale, comparisons in (("time", wording.TIME_COMPARISONS), ("size", wording.SIZE_COMPARISONS)):
        for operator, patterns in comparisons.items():
            for kind, pattern in zip(("before_figure", "after_figure"), patterns, strict=True):
                yield from (
                    Mention(*match.span(), kind, (scale, operator)) for match in _whole(pattern).finditer(question)
                )
    for kind, pattern in [*wording.CUES.items(), *(("other", pattern) for pattern in wording.BEYOND)]:
        yield from (Mention(*match.span(), kind, match[0]) for match in _whole(pattern).finditer(question))


def _values(question: str, fields: Sequence[Field]) -> Iterator[Mention]:
    lowered = question.lower()
    held = [
        (field, value, text) for field in fields for value in field.values if (text := fold(value)).lower() in lowered
    ]
    # Of several that read alike: the one in the same case, then in a column that is named, then in the plainest column.
    held.sort(key=lambda one: (one[2] not in question, one[0].name.lower() not in lowered, len(one[0].values)))
    for field, value, text in held:
        is_code = text.isascii() and (len(text) < 3 or not terms(text))
        pattern = rf"(?<=[^'’])(?-i:{re.escape(text)})" if is_code else re.escape(text)
        yield from (
            Mention(*match.span(), "value", value, field)
            for match in _whole(rf"(?<!\d){pattern}(?!\d)").finditer(question)
        )


def _is_short_for(word: str, field: Field) -> bool:
    """So "price" is for "unit price", and "shipped" for "shipped date", but "units" is not for "unit price"."""
    parts = terms(field.name)
    if not word.isascii():
        return len(word) > 1 and word in field.name
    return terms(word)[0] in (parts if field.kind == "date" else parts[-1:])


def _unnamed(word: re.Match[str], fields: Sequence[Field], subject: str, likeness: Likeness) -> Mention:
    """A word may be what the rows are, a part of one column's name, or another word for a column or a value."""
    text, stems = word[0], set(terms(word[0]))
    if len(stems) == 1 and (figure := min(stems)).isdecimal():  # Spelled out.
        return Mention(*word.span(), "figure", figure)
    holders = [field for field in fields if _is_short_for(text, field)]
    if len(text) > 1 and stems <= set(terms(subject)) and not any(field.kind == "number" for field in holders):
        return Mention(*word.span(), "rows")
    if len(holders) == 1:
        return Mention(*word.span(), "column", field=holders[0])
    quantities = [field for field in fields if field.kind == "number" and is_named_like(wording.QUANTITY, field)]
    if len(quantities) == 1 and re.fullmatch(wording.QUANTITY, text):
        return Mention(*word.span(), "column", field=quantities[0])
    meanings = [Mention(*word.span(), "column", field.name.replace("_", " "), field) for field in fields]
    for field in fields:
        if len(field.values) <= _FEW_VALUES:
            meanings += [Mention(*word.span(), "value", value, field) for value in field.values]
    for meaning in meanings:  # Such as "rainy" and "European".
        if meaning.kind == "value" and re.fullmatch(
            rf"{re.escape(meaning.value)}(?<=\w{{3}})\w{{1,3}}", text, re.IGNORECASE
        ):
            return meaning
    if len(holding := [m for m in meanings if m.kind == "value" and stems <= set(terms(m.value))]) == 1:
        return holding[0]
    nearest = max(meanings, key=lambda meaning: likeness(text, meaning.value))
    if (cosine := likeness(text, nearest.value)) >= _SAME_MEANING:
        return nearest
    # What may be a value can neither be used nor left out.
    is_near = cosine >= (_NEAR_MEANING if text.isascii() else _NEAR_ACROSS_SCRIPTS)
    return Mention(*word.span(), "other" if nearest.kind == "value" and is_near else "word", text)
