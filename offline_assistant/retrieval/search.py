"""Finds passages: the best few for a query, or as many as a user's message calls for."""

import re
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from offline_assistant.errors import Cancelled
from offline_assistant.reading.sentences import estimate_tokens, is_mostly_wide, is_question
from offline_assistant.reading.terms import fold, terms
from offline_assistant.retrieval import intent
from offline_assistant.retrieval.embedder import Embedder, Vectors
from offline_assistant.retrieval.indexer import BULK_CHUNKS
from offline_assistant.retrieval.passages import STRONG_HIT, gather, spread, to_passage
from offline_assistant.retrieval.ranking import Hit, Ranking, Scope
from offline_assistant.store.records import Passage

_QUERY_CHARACTERS = 2000
_EMBED_BATCH = 64
_CLEAR_INTENT = 0.88
# A hit below this score has nothing to do with the message; one this far behind the best adds nothing to it.
RELEVANT, _NEAR_BEST = 0.80, 0.06
# In tokens, for a model that reads slowly; `scale` raises them.
_FACT_TOKENS, _OVERVIEW_TOKENS = 250, 1200
_OVERVIEW_FILES = 8
_FOLLOW_UP_TOKENS = 9
_WEAK_HIT = 0.37
_NAMES = re.compile(r"(?<=[a-z,] )[A-Z]\w+|\d{3,}")


@dataclass(frozen=True)
class Found:
    passages: list[Passage]
    is_doubtful: bool = False
    is_weak: bool = False


class Search:
    def __init__(self, scope: Scope, embedder: Embedder, lock: threading.Lock, cancel: threading.Event) -> None:
        self._scope, self._embedder, self._lock, self._cancel = scope, embedder, lock, cancel

    def best(self, queries: Sequence[str], count: int) -> list[Passage]:
        if not self._scope.parts:
            return []
        hits = [hit for query in queries for hit in self._hits(query, self._vector(query), 3 * count)]
        hits.sort(key=lambda hit: -hit.score)
        return [to_passage(extent, self._scope) for extent in gather(hits, count)]

    def for_message(
        self, message: str, earlier: str, attached: Collection[str], max_count: int, max_tokens: float, scale: float = 1
    ) -> Found | None:
        """A few sentences for a fact, a spread for an overview, and None where the files have no bearing.

        `earlier` is the user's message before this one, and `attached` the ids of the files that they last attached.
        """
        if not self._scope.parts or not message.strip():
            return None
        vector = self._vector(message)
        overview, small_talk = (
            intent.likeness(self._embedder, kind, vector) for kind in (intent.OVERVIEW, intent.SMALL_TALK)
        )
        # Such a message has no keywords in the files, and should not wait for all of them to be embedded.
        is_general = max(overview, small_talk) >= _CLEAR_INTENT
        hits = self._hits(message, vector, 3 * max_count, thorough=not is_general)
        best = hits[0] if hits else None
        if is_general and not (best and best.cosine > max(overview, small_talk)) and not (best and best.keywords > 0.7):
            return (
                self._overview(message, attached, min(max_tokens, _OVERVIEW_TOKENS * scale))
                if overview > small_talk
                else None
            )
        rankings = [hits]
        if earlier and estimate_tokens(" ".join(terms(message))) <= _FOLLOW_UP_TOKENS:
            # It may lean on the message before, or start a new subject, so take from both readings.
            joined = f"{earlier[-_QUERY_CHARACTERS // 2 :]} {message}"
            own = {(hit.document, hit.chunk): hit.score for hit in hits}
            in_context = self._hits(joined, self._vector(joined), 3 * max_count)
            floor = min(own.values(), default=0)
            rankings.insert(
                0, sorted(in_context, key=lambda hit: -hit.score - own.get((hit.document, hit.chunk), floor))
            )
        merged = [hit for hit in chain.from_iterable(zip_longest(*map(_near_best, rankings))) if hit]
        extents = gather(merged, max_count, min(max_tokens, _FACT_TOKENS * scale))
        passages = [to_passage(extent, self._scope) for extent in extents]
        is_doubtful = _is_doubtful(message, passages)
        if not is_question(message):
            return None if is_doubtful else Found(passages)
        # Across scripts no keywords match, so every score is low.
        is_weak = all(p.score < _WEAK_HIT and is_mostly_wide(p.text) == is_mostly_wide(message) for p in passages)
        return Found(passages, is_doubtful, is_weak)

    def _overview(self, message: str, attached: Collection[str], max_tokens: float) -> Found:
        entries = {document: self._scope.entry(document) for document in self._scope.documents()}
        said = fold(message).casefold()
        named = [document for document, entry in entries.items() if fold(entry.filename).casefold() in said]
        chosen = named or [document for document, entry in entries.items() if entry.id in attached] or list(entries)
        return Found([to_passage(extent, self._scope) for extent in spread(chosen[-_OVERVIEW_FILES:], max_tokens)])

    def _vector(self, query: str) -> Vectors:
        vector: Vectors = self._embedder.embed([fold(_ends(query))])[0]
        return vector

    def _hits(self, query: str, vector: Vectors, count: int, *, thorough: bool = True) -> list[Hit]:
        with self._lock:
            ranking = Ranking(self._scope, _ends(query))
            needed = ranking.needed_vectors(thorough)
        is_bulk = sum(map(len, needed.values())) > BULK_CHUNKS
        for document, chunks in needed.items():
            for start in range(0, len(chunks), _EMBED_BATCH):
                if self._cancel.is_set():
                    raise Cancelled
                document.embed(chunks[start : start + _EMBED_BATCH], bulk=is_bulk)
        with self._lock:
            return ranking.hits(vector, count)


def _is_doubtful(message: str, passages: Sequence[Passage]) -> bool:
    """A weak hit may be a paraphrase of the answer, but hardly if it lacks a name or a figure that was asked about."""
    if not passages:
        return True
    best, text = (
        max(passage.score for passage in passages),
        " ".join(f"{p.filename} {p.heading} {p.text}" for p in passages),
    )
    if best >= STRONG_HIT or is_mostly_wide(message) != is_mostly_wide(text):
        return False
    return bool(set(terms(" ".join(_NAMES.findall(message)))) - set(terms(text)))


def _near_best(hits: Sequence[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.score >= max(RELEVANT, hits[0].score - _NEAR_BEST)]


def _ends(query: str) -> str:
    """In a long message, the question is at the start or the end."""
    half = _QUERY_CHARACTERS // 2
    return query if len(query) <= _QUERY_CHARACTERS else f"{query[:half]}\n{query[-half:]}"
