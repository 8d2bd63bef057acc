"""Finds, for each sentence of an answer, the sentence of a passage that supports it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from offline_assistant.reading.sentences import is_mostly_wide, sentence_spans
from offline_assistant.reading.terms import fold, terms
from offline_assistant.retrieval.embedder import Embedder, Vectors
from offline_assistant.retrieval.passages import STRONG_HIT
from offline_assistant.store.records import Passage

# The share of what a sentence adds to the question that its quote must hold.
_LEAST_COVERED = 0.5
_LEAST_COSINE = 0.87
_LEAST_BEARING = 0.85
_MAX_QUOTE_SENTENCES = 3
_QUESTION_CHARACTERS = 1000


@dataclass(frozen=True)
class Support:
    passage: Passage
    quote: str
    terms: frozenset[str]


class Attributor:
    def __init__(self, passages: Sequence[Passage], question: str, embedder: Embedder) -> None:
        self._embedder, self._question = embedder, question[-_QUESTION_CHARACTERS:]
        self._asked = set(terms(question))
        self._sentences = [support for passage in passages for support in _quotes(passage, 1)]
        self._runs = [
            support for size in range(2, _MAX_QUOTE_SENTENCES + 1) for p in passages for support in _quotes(p, size)
        ]
        self._labels = {term for passage in passages for term in terms(f"{passage.filename} page {passage.page or ''}")}

    def support(self, sentence: str) -> Support | None:
        """None unless the quote holds every figure, and most of the words, that the sentence adds to the question."""
        said = set(terms(sentence))
        is_label = any(said == set(terms(support.passage.heading)) for support in self._sentences)
        if not said or not self._sentences or is_label or sentence.rstrip().endswith(("?", "？", ":", "：")):
            return None
        added = said - self._asked - (self._labels - {term for support in self._sentences for term in support.terms})
        figures = {term for term in added if term[0].isdigit()}

        def merit(support: Support) -> tuple[float, float]:
            covered = _weight(support.terms & (added or said)) / _weight(added or said)
            return covered * (figures <= support.terms), len(support.terms & (said | self._asked))

        best = max(self._sentences, key=merit)
        if (
            self._runs
            and merit(longer := max(self._runs, key=lambda run: (merit(run)[0], -len(run.quote))))[0]
            > merit(best)[0] + 0.15
        ):
            best = longer
        if merit(best)[0] >= (_LEAST_COVERED if added else 0.8):
            return best if self._links_question_and_quote(sentence, best) else None
        return self._translated(sentence, figures)

    def _links_question_and_quote(self, sentence: str, support: Support) -> bool:
        """With nothing better to go on, a small model fills its answer with words from a hit on something else."""
        if support.passage.score >= STRONG_HIT:
            return True
        said, quoted, asked = self._embedder.embed([fold(sentence), fold(support.quote), fold(self._question)])
        return bool(said @ quoted >= _LEAST_COSINE and said @ asked >= _LEAST_BEARING)

    def _translated(self, sentence: str, figures: set[str]) -> Support | None:
        """An answer in another script shares no words with its source, so compare meanings."""
        wide = is_mostly_wide(sentence)
        places = [at for at, s in enumerate(self._sentences) if is_mostly_wide(s.quote) != wide and figures <= s.terms]
        if not places:
            return None
        cosines = (self._vectors[places] * self._embedder.embed([fold(sentence)])[0]).sum(axis=1)
        return self._sentences[places[int(cosines.argmax())]] if cosines.max() >= _LEAST_COSINE else None

    @cached_property
    def _vectors(self) -> Vectors:
        return self._embedder.embed([fold(support.quote) for support in self._sentences])


def _weight(found: set[str] | frozenset[str]) -> float:
    """A figure is rarely there by chance."""
    return sum(3 if term[0].isdigit() else 1 for term in found)


def _quotes(passage: Passage, size: int) -> list[Support]:
    """Every run of `size` sentences, or of rows."""
    spans, start = list(sentence_spans(passage.text)), 0
    if passage.is_table:
        spans = [((start := start + len(row) + 1) - len(row) - 1, start - 1) for row in passage.text.split("\n")]
    quotes = [passage.text[first:last] for (first, _), (_, last) in zip(spans, spans[size - 1 :], strict=False)]
    heading = terms(passage.heading)
    return [Support(passage, quote, frozenset(terms(quote) + heading)) for quote in quotes]
