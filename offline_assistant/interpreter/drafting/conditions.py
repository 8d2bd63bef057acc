"""The rows that a question is about, as pandas conditions."""

import re
from collections.abc import Iterator
from itertools import pairwise

from offline_assistant.interpreter.drafting import wording
from offline_assistant.interpreter.drafting.mentions import Field, Mention, is_named_like
from offline_assistant.interpreter.drafting.question import Question, Unclear, is_number
from offline_assistant.reading.terms import fold

_YEAR = re.compile(r"(19|20)\d\d")


def conditions(question: Question) -> list[str]:
    found = [
        *_on_values(question),
        *_on_dates(question),
        *_on_figures(question),
        *_on_gaps(question),
        *_on_flags(question),
    ]
    # They are joined by "and".
    if len(found) > 1 and len(re.findall(r"\bor\b|或|または", question.text)) > _alternatives(question):
        raise Unclear
    # Two tests of one column for equality could only match no row.
    tested = [condition.partition(" == ")[0] for condition in found]
    if len(set(tested)) < len(tested):
        raise Unclear
    return found


def _alternatives(question: Question) -> int:
    """How many times "or" is accounted for: within a phrase, or between two values of a kind."""
    phrases = sum(bool(re.match(r"or\b", question.text[m.start : m.end])) for m in question.mentions)
    pairs = pairwise(m for m in question.mentions if m.kind in ("value", "weekdays", "missing"))
    return phrases + sum((first.kind, first.field) == (second.kind, second.field) for first, second in pairs)


def _on_values(question: Question) -> Iterator[str]:
    by_field: dict[str, list[Mention]] = {}
    for mention in question.all("value"):
        assert mention.field
        by_field.setdefault(mention.field.name, []).append(mention)
    for first, *others in by_field.values():
        assert first.field
        is_negated = question.use(question.beside(first, -1, "not"))
        # "Sunny or rainy" picks rows, but "sunny and rainy" may ask for two figures.
        if others and not re.search(r"\bor\b|或|または", question.text):
            raise Unclear
        said = [mention.value for mention in (first, *others)]
        values = [value for value in first.field.values if _as_meant(value) in map(_as_meant, said)]
        for mention in (first, *others):
            question.use(mention)
        question.named(first.field.__eq__, first)
        column = question.column(first.field)
        if len(values) == 1:
            yield f"{column} {'!=' if is_negated else '=='} {values[0]!r}"
        else:
            yield f"{'~' * bool(is_negated)}{column}.isin({values!r})"


def _as_meant(value: str) -> str:
    """People type a word in any case and width, but a short code's case may matter."""
    return fold(value).lower().removesuffix(".") if len(value) > 2 else fold(value)


def _on_dates(question: Question) -> Iterator[str]:
    if weekdays := question.all("weekdays"):
        days = sorted({day for mention in weekdays for day in mention.value})
        yield f"{question.column(question.dated(weekdays[0]))}.dt.day_of_week.isin({days})"
        question.left = [mention for mention in question.left if mention not in weekdays]
    for mention in question.all("day", "month_number"):
        question.use(mention)
        dates = f"{question.column(question.dated(mention))}.dt"
        if mention.kind == "day":
            yield f"{dates}.normalize() {_comparison(question, mention)[1]} {mention.value!r}"
        else:
            yield f"{dates}.month == {mention.value}"


def _on_figures(question: Question) -> Iterator[str]:
    for mention in question.all("figure", "span"):
        question.use(mention)
        scale, operator = _comparison(question, mention)
        figures = mention.value if mention.kind == "span" else [mention.value]
        if scale != "size" and all(map(_YEAR.fullmatch, figures)):
            question.use(question.beside(mention, -1, "year"))
            column = _years(question, mention)
        else:
            is_named = question.beside(mention, -1, "column") or question.beside(mention, 1, "column")
            if scale == "time" or not (scale or is_named or mention.kind == "span"):
                raise Unclear
            column = question.column(_compared(question, mention))
        numbers = [f"{float(figure):.15g}" for figure in figures]
        yield (
            f"{column}.between({', '.join(numbers)})" if mention.kind == "span" else f"{column} {operator} {numbers[0]}"
        )
    for comparison in question.all("before_figure"):
        if statistic := question.use(question.beside(comparison, 1, "mean", "median")):
            column = question.column(question.meant(is_number, question.use(comparison)))
            yield f"{column} {comparison.value[1]} {column}.{statistic.kind}()"


def _compared(question: Question, figure: Mention) -> Field:
    """A column that is named far from the figure is more likely the one to sum or average."""
    # "More than 3 orders" counts the rows of each group.
    if question.beside(figure, 1, "rows") and not any(m.field and is_number(m.field) for m in question.all("column")):
        raise Unclear
    near = [question.beside(figure, step, "column") for step in (-3, -2, -1, 1, 2)]
    fields = [mention.field for mention in near if mention]
    is_far = [mention.field for mention in question.all("column") if mention.field not in fields]
    return question.meant(lambda field: is_number(field) and field not in is_far, figure)


def _years(question: Question, near: Mention) -> str:
    for field in filter(is_number, question.table.fields):
        if is_named_like(wording.YEAR, field):
            question.named(field.__eq__, near)
            return question.column(field)
    return f"{question.column(question.dated(near))}.dt.year"


def _comparison(question: Question, figure: Mention) -> tuple[str, str]:
    """Its scale, which is empty for none, and its operator."""
    after = question.beside(figure, 1, "after_figure")
    if question.beside(figure, 1, "column", "word"):  # "6 cylinders or more"
        after = question.beside(figure, 2, "after_figure")
    found = question.use(after or question.beside(figure, -1, "before_figure"))
    return found.value if found else ("", "==")


def _on_gaps(question: Question) -> Iterator[str]:
    fields: set[str] = set()
    for mention in question.all("missing", "present"):
        question.use(mention)
        near = [m.field for step in (-2, -1, 1, 2) if (m := question.beside(mention, step, "column")) and m.field]
        if near and not any(field.has_missing for field in near):
            field = question.meant(near.__contains__, mention)
            # Where no value is missing, "no rain" means none.
            is_none = is_number(field) and mention.value.lower() in ("no", "without")
        elif fields and not near:  # "Blank or missing" is one condition.
            continue
        else:
            field, is_none = question.meant(lambda field: field.has_missing, mention), False
        fields.add(field.name)
        test = " == 0" if is_none else ".isna()" if mention.kind == "missing" else ".notna()"
        yield question.column(field) + test


def _on_flags(question: Question) -> Iterator[str]:
    """A column of yes and no picks rows, unless it is what is summed or grouped by."""
    for mention in question.all("column"):
        if (
            mention.field
            and mention.field.kind == "flag"
            and not question.beside(mention, -1, "sum", "mean", "each", "which")
        ):
            question.use(mention)
            yield f"{question.column(mention.field)} == {0 if question.use(question.beside(mention, -1, 'not')) else 1}"
