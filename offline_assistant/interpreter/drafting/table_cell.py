"""The figure that a question asks for, as one pandas expression. It must account for all that the question names."""

import re
from collections.abc import Sequence
from contextlib import suppress

from offline_assistant.interpreter.drafting import leftovers, wording
from offline_assistant.interpreter.drafting.conditions import conditions
from offline_assistant.interpreter.drafting.mentions import KEYS, STATISTICS, Field, Likeness, Mention, is_named_like
from offline_assistant.interpreter.drafting.question import Question, Table, Unclear, is_date, is_number, is_text

_MAX_CHARACTERS, _MAX_TABLES = 240, 6
_EXTREMES = {"max": "max", "most": "max", "min": "min", "fewest": "min"}


def draft(text: str, tables: Sequence[Table], likeness: Likeness) -> str | None:
    """None unless exactly one table gives the question a clear reading."""
    drafts = []
    for table in tables if len(text) <= _MAX_CHARACTERS and len(tables) <= _MAX_TABLES else ():
        with suppress(Unclear):
            question = Question(text, table, likeness)
            drafts.append(_gaps_in_all(question) or _Drafter(question).expression())
    return drafts[0] if len(drafts) == 1 else None


def _gaps_in_all(question: Question) -> str | None:
    """For missing values anywhere in the table."""
    asked = {mention.kind for mention in question.left} - {"skip", "sum", "which"}
    counts = f"{question.table.variable}.isna().sum()"
    if asked == {"columns", "most", "missing"}:
        return f"{counts}.idxmax()"
    if asked - {"count"} == {"missing", "each", "columns"}:
        return counts
    return f"{counts}.sum()" if asked - {"cells"} == {"count", "missing"} else None


class _Drafter:
    def __init__(self, question: Question) -> None:
        if question.all("other") or not question.all("column", "value", "rows", "days", "figure", "month_number"):
            raise Unclear
        self._question, self._frame = question, question.table.variable
        self._conditions = conditions(question)

    def expression(self) -> str:
        found = (
            self._share()
            or self._at_an_end()
            or self._best()
            or self._statistic()
            or self._extreme()
            or self._count()
            or self._lookup()
        )
        if not leftovers.are_harmless(self._question, found):
            raise Unclear
        return found

    @property
    def _rows(self) -> str:
        if len(self._conditions) > 1:
            return f"{self._frame}[{' & '.join(f'({condition})' for condition in self._conditions)}]"
        return f"{self._frame}[{self._conditions[0]}]" if self._conditions else self._frame

    def _share(self) -> str | None:
        question = self._question
        if not question.take("percent"):
            return None
        question.take("percent")
        self._require_values_had()
        if len(self._conditions) != 1:  # Of two, one may say what the whole is.
            raise Unclear
        if field := question.named(is_number):
            return f"{self._rows}[{field.name!r}].sum() / {question.column(field)}.sum() * 100"
        return f"len({self._rows}) / len({self._frame}) * 100"

    def _at_an_end(self) -> str | None:
        """The latest or earliest date, or a column's value then."""
        question = self._question
        if not (end := question.take("latest", "earliest")):
            return None
        dates, pick = f"{self._rows}[{question.dated().name!r}]", "max" if end.kind == "latest" else "min"
        if field := question.named(lambda _: True):
            return f"{self._frame}.loc[{dates}.idx{pick}(), {field.name!r}]"
        return f"{dates}.{pick}()"

    def _best(self) -> str | None:
        """Which group or row has the most, or the least, of something."""
        question = self._question
        extreme = next(iter(question.all(*_EXTREMES)), None)
        if not extreme or not (asked := self._asked_for(extreme)):
            return None
        question.use(extreme)
        pick, statistic = f"idx{_EXTREMES[extreme.kind]}()", question.take(*STATISTICS)
        is_counted = question.use(question.beside(extreme, 1, "count")) or extreme.kind in ("most", "fewest")
        if is_counted and not self._names_a_number() and not (statistic and statistic.kind != "sum"):
            return f"{self._grouped(asked)}.size().{pick}"
        measure = question.meant(lambda field: is_number(field) and field != asked.field)
        if f"{question.column(measure)} == " in "".join(self._conditions):  # All of its values would be the same.
            raise Unclear
        # As in "the city of the order with the most units".
        is_of_a_row = question.all("single") or any(
            asked.start < rows.start < extreme.start for rows in question.all("rows", "days")
        )
        is_summed = _adds_up(measure) or (is_counted and not is_named_like(wording.UNIT_FIGURE, measure))
        if statistic or (is_summed and not is_of_a_row):
            return f"{self._grouped(asked)}[{measure.name!r}].{statistic.kind if statistic else 'sum'}().{pick}"
        place = f"{self._rows}[{measure.name!r}].{pick}"
        if asked.field:
            return f"{self._frame}.loc[{place}, {asked.field.name!r}]"
        return f"{self._frame}.loc[{place}, {question.dated().name!r}].{asked.kind}"

    def _asked_for(self, extreme: Mention) -> Mention | None:
        """Takes the column, or the unit of time, whose value is the answer."""
        question = self._question
        which = question.take("which")
        if which and (named := question.beside(which, 1, *KEYS)):
            return question.use(named)
        is_of_frequency = re.search("common|frequent|rare", extreme.value)
        for label in question.all(*KEYS):
            is_a_day = label.field and is_date(label.field) and label.start < extreme.start
            if not label.field or is_text(label.field) or is_a_day or is_of_frequency:
                return question.use(label)
        if not which:
            return None
        word = question.beside(which, 1, "word")
        if question.beside(which, 1, "days"):
            field = question.dated()
        else:
            field = (word and question.resembled(word)) or question.meant(is_text, hints=["name"])
        return Mention(which.start, which.end, "column", field=field)

    def _names_a_number(self) -> bool:
        question = self._question
        fields = [m.field or question.resembled(m) for m in question.all("column", "word")]
        return any(field and is_number(field) for field in fields)

    def _grouped(self, key: Mention) -> str:
        question = self._question
        by = repr(key.field.name) if key.field else f"{question.column(question.dated())}.dt.{key.kind}"
        return f"{self._rows}.groupby({by})"

    def _groups(self) -> str | None:
        """For one figure for each of something."""
        question = self._question
        for each in question.all("each", "each_after"):
            if key := question.use(question.beside(each, 1 if each.kind == "each" else -1, *KEYS)):
                if any(question.precedes(which, "column") for which in question.all("which")):  # It wants one of them.
                    raise Unclear
                question.use(each)
                return self._grouped(key)
        return None

    def _statistic(self) -> str | None:
        question = self._question
        count = next(iter(question.all("count")), None)
        counted = question.beside(count, 1, "column", "word") if count and not question.all("distinct") else None
        field = counted and (counted.field or question.resembled(counted, closely=True))
        is_summed = field and is_number(field)
        statistic = question.take("mean", "median", "std") or (None if count else question.take("sum"))
        if not (statistic or is_summed or "how much" in question.text.lower()):
            return None
        if question.all(*_EXTREMES) or (count and not is_summed and not question.all("days")):
            raise Unclear
        question.use(count)
        groups = self._groups()
        measure = f"{groups}[{question.meant(is_number).name!r}]" if groups else self._measure()
        return f"{measure}.{statistic.kind if statistic else 'sum'}()"

    def _extreme(self) -> str | None:
        question = self._question
        extremes = {_EXTREMES[mention.kind] for mention in question.all(*_EXTREMES)}
        if not question.take(*_EXTREMES):
            return None
        if len(extremes) == 2 and question.take("difference"):
            question.take(*_EXTREMES)
            question.take("between")
            return f"{(measure := self._measure())}.max() - {measure}.min()"
        return f"{self._measure()}.{extremes.pop()}()"

    def _measure(self) -> str:
        """A column of numbers, the days between two of dates, or the difference of two of numbers."""
        question, rows = self._question, self._rows
        fields = [mention.field for mention in question.all("column") if mention.field]
        is_of_dates = sum(map(is_date, fields)) == 2
        if not is_of_dates and not (sum(map(is_number, fields)) == 2 and question.all("difference")):
            return f"{rows}[{question.meant(is_number).name!r}]"
        question.take("difference")
        pair = [question.meant(is_date if is_of_dates else is_number) for _ in range(2)]
        if question.take("between") and is_of_dates:  # That gives no order, and tables put the earlier date first.
            pair.sort(key=question.table.fields.index)
        first, second = (f"{rows}[{field.name!r}]" for field in pair)
        return f"({second} - {first}).dt.days" if is_of_dates else f"({first} - {second})"

    def _count(self) -> str | None:
        question = self._question
        count, distinct = question.take("count"), question.take("distinct")
        if not (asking := count or distinct):
            return None
        question.take("count")
        counted = question.beside(asking, 1, *KEYS)
        if counted and not counted.field:
            question.use(counted)
            return f"{self._rows}[{question.dated().name!r}].dt.to_period({counted.kind[0].upper()!r}).nunique()"
        if distinct or (counted and not question.is_subject(counted)):
            field = question.named(lambda _: True, distinct or count) or question.meant(is_text)
            return f"{self._rows}[{field.name!r}].nunique()"
        self._require_values_had()
        # Where a row has a quantity, "how many laptops" may ask for rows or for their sum.
        has_quantity = any(is_named_like(wording.QUANTITY, field) for field in question.table.fields)
        if has_quantity and not question.all("rows") and "件" not in asking.value:
            raise Unclear
        if groups := self._groups():
            return f"{groups}.size()"
        if question.all("word") and not self._conditions:  # That word may be the condition.
            raise Unclear
        return f"len({self._rows})"

    def _require_values_had(self) -> None:
        """To "have a phone number" is to have a value in that column."""
        question = self._question
        if re.search(r"\b(ha(ve|s|d)|with) an? ", question.text) and (field := question.named(lambda f: f.has_missing)):
            self._conditions.append(f"{question.column(field)}.notna()")

    def _lookup(self) -> str:
        question = self._question
        resembled = (question.resembled(word, closely=True) for word in question.all("word"))
        field = question.named(lambda _: True) or next(filter(None, resembled), None)
        if not self._conditions or not field:
            raise Unclear
        return f"{self._rows}[{field.name!r}]" + ".sum()" * _adds_up(field)


def _adds_up(field: Field) -> bool:
    is_amount = is_named_like(f"{wording.AMOUNT}|{wording.QUANTITY}", field)
    return is_number(field) and is_amount and not is_named_like(wording.UNIT_FIGURE, field)
