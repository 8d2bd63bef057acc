"""A question's mentions, which are taken one by one as the draft accounts for them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from offline_assistant.interpreter.drafting import mentions, wording
from offline_assistant.interpreter.drafting.mentions import Field, Likeness, Mention
from offline_assistant.reading.terms import fold, terms

# Cosines of words with names of columns.
_FAINT, _RESEMBLANCE, _CLOSE, _CLEAR_LEAD = 0.83, 0.86, 0.89, 0.01


class Unclear(Exception):
    """A model reports a draft's output, right or wrong, so a doubt means no draft."""


@dataclass(frozen=True)
class Table:
    variable: str
    subject: str  # What the rows are, by the file's name.
    fields: Sequence[Field]


class Question:
    def __init__(self, text: str, table: Table, likeness: Likeness) -> None:
        # A column such as "Order ID" says what the rows are, and is nothing to compute on.
        keys = [field for field in table.fields if mentions.is_named_like(wording.IDENTIFIER, field)]
        fields = [field for field in table.fields if field not in keys]
        if not fields:
            raise Unclear
        self.text, self._likeness = fold(text).strip(), likeness
        self.table = Table(table.variable, " ".join([table.subject, *(key.name for key in keys)]), fields)
        self.mentions = mentions.find(self.text, fields, self.table.subject, likeness)
        self.left = list(self.mentions)

    def all(self, *kinds: str) -> list[Mention]:
        return [mention for mention in self.left if mention.kind in kinds]

    def take(self, *kinds: str) -> Mention | None:
        return self.use(next(iter(self.all(*kinds)), None))

    def use(self, mention: Mention | None) -> Mention | None:
        if mention in self.left:
            self.left.remove(mention)
        return mention

    def beside(self, mention: Mention, step: int, *kinds: str) -> Mention | None:
        """The next one in that direction, if it is left and of such a kind."""
        at = self.mentions.index(mention) + step
        other = self.mentions[at] if 0 <= at < len(self.mentions) else None
        return other if other in self.left and other and other.kind in kinds else None

    def follows(self, mention: Mention, *kinds: str) -> bool:
        """Whether the one before is of such a kind, taken or not."""
        return any(before.kind in kinds and after is mention for before, after in pairwise(self.mentions))

    def precedes(self, mention: Mention, *kinds: str) -> bool:
        return any(before is mention and after.kind in kinds for before, after in pairwise(self.mentions))

    def named(self, fits: Callable[[Field], bool], near: Mention | None = None) -> Field | None:
        """Takes the first mention of such a column, or the nearest."""
        found = [mention for mention in self.all("column") if mention.field and fits(mention.field)]
        if near:
            found.sort(key=lambda mention: max(mention.start - near.end, near.start - mention.end))
        self.use(found[0] if found else None)
        return found[0].field if found else None

    def meant(self, fits: Callable[[Field], bool], near: Mention | None = None, hints: Sequence[str] = ()) -> Field:
        """As `named`; if none is, the one that the question's other words are most like."""
        if field := self.named(fits, near):
            return field
        fields = [f for f in self.table.fields if fits(f) and not mentions.is_named_like(wording.YEAR, f)]
        if len(fields) == 1:
            return fields[0]
        compared = " ".join(
            self.text[m.start : m.end] for m in self.mentions if m.kind in ("max", "min", "before_figure")
        )
        measures = [
            noun for pattern, noun in wording.MEASURES.items() if re.search(rf"\b(?:{pattern})", compared.lower())
        ]
        words = [mention.value for mention in self.mentions if mention.kind in ("word", "max", "min")]
        words = measures if measures and any(map(is_number, fields)) else [*words, *hints]
        # Words differ in how like everything they are, so the lead is taken within the one that comes nearest.
        ranked = [sorted(((self._like(word, f), at) for at, f in enumerate(fields)), reverse=True) for word in words]
        nearest = max(ranked, default=[])
        if len(nearest) < 2 or nearest[0][0] < _FAINT or nearest[0][0] - nearest[1][0] < _CLEAR_LEAD:
            raise Unclear
        return fields[nearest[0][1]]

    def resembled(self, word: Mention, *, closely: bool = False) -> Field | None:
        """The column that an unknown word may be about."""
        nearest = max(self.table.fields, key=lambda field: self._like(word.value, field))
        return nearest if self._like(word.value, nearest) >= (_CLOSE if closely else _RESEMBLANCE) else None

    def dated(self, near: Mention | None = None) -> Field:
        """The column of dates that is named, even if that mention is taken, or else the first."""
        fields = [*(mention.field for mention in self.mentions if mention.field), *self.table.fields]
        field = self.named(is_date, near) or next(filter(is_date, fields), None)
        if field is None:
            raise Unclear
        return field

    def is_subject(self, mention: Mention) -> bool:
        """As a column "holiday" is in holidays.csv."""
        return mention.field is not None and set(terms(mention.field.name)) <= set(terms(self.table.subject))

    def column(self, field: Field) -> str:
        return f"{self.table.variable}[{field.name!r}]"

    def _like(self, word: str, field: Field) -> float:
        return self._likeness(word, field.name.replace("_", " "))


def is_date(field: Field) -> bool:
    return field.kind == "date"


def is_number(field: Field) -> bool:
    return field.kind in ("number", "flag")


def is_text(field: Field) -> bool:
    return field.kind == "text"
