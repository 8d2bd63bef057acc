"""Scores chunks by meaning and by keywords together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offline_assistant.reading.terms import term_id, terms
from offline_assistant.retrieval.document import Document
from offline_assistant.retrieval.embedder import Vectors
from offline_assistant.retrieval.filters import matches
from offline_assistant.retrieval.segment import Rows, Segment
from offline_assistant.retrieval.shelf import Shelf
from offline_assistant.store.records import StoreFile

_K1, _B = 0.9, 0.4
KEYWORD_WEIGHT = 0.25
_BLOCK_SHARE = 0.5
_KEYWORD_CANDIDATES = 64
# While vectors are missing, this many of the best keyword matches are embedded, if the best covers enough of the query.
_LIKELIEST, _CLEAR_LEAD = 16, 0.4
_UNEMBEDDED_ROWS = 4


@dataclass(frozen=True)
class Hit:
    """`keywords` is BM25 as a share of what a chunk with each of the query's terms would get."""

    document: Document
    chunk: int
    cosine: float
    keywords: float
    lift: float = 0

    @property
    def score(self) -> float:
        return self.cosine + KEYWORD_WEIGHT * self.keywords + self.lift


class Scope:
    """The documents that one search may return, each under one of its files."""

    def __init__(self, shelves: Sequence[Shelf], filters: Mapping[str, Any] | None) -> None:
        self._shelves, self._filters = shelves, filters
        self.parts: list[tuple[Segment, NDArray[np.bool_] | None]] = []
        for place, shelf in enumerate(shelves):
            for segment in shelf.segments:
                allowed = None
                if filters or shelf.has_removed or place:
                    allowed = np.array([self._owner(document) is shelf for document in segment.documents])
                self.parts.append((segment, allowed))

    def entry(self, document: Document) -> StoreFile:
        return next(entry for shelf in self._shelves for entry in self._entries(shelf, document))

    def documents(self) -> list[Document]:
        return [document for shelf in self._shelves for document in shelf.entries if self._owner(document) is shelf]

    def _owner(self, document: Document) -> Shelf | None:
        return next((shelf for shelf in self._shelves if self._entries(shelf, document)), None)

    def _entries(self, shelf: Shelf, document: Document) -> list[StoreFile]:
        entries = shelf.entries.get(document, [])
        return [entry for entry in entries if matches(self._filters, entry.attributes)] if self._filters else entries


class Ranking:
    """One query over one scope."""

    def __init__(self, scope: Scope, query: str) -> None:
        self._parts = scope.parts
        self._keywords = _keyword_scores(scope, query)
        self._best_rows = [_top(scores, _KEYWORD_CANDIDATES) for scores in self._keywords]
        found = [
            (float(score), *place)
            for (segment, _), scores, rows in zip(self._parts, self._keywords, self._best_rows, strict=True)
            for score, place in zip(scores[rows], segment.locate(rows), strict=True)
        ]
        self._by_keywords = sorted(found, key=lambda match: -match[0])

    def needed_vectors(self, thorough: bool) -> dict[Document, list[int]]:
        """What to embed before `hits`: the likeliest chunks or, if `thorough` and keywords give no lead, all."""
        needed: dict[Document, list[int]] = {}
        if thorough and (not self._by_keywords or self._by_keywords[0][0] < _CLEAR_LEAD):
            for segment, allowed in self._parts:
                for place in segment.unfinished():
                    if allowed is None or allowed[place]:
                        needed[segment.documents[place]] = segment.documents[place].missing().tolist()
        for rank, (_, document, chunk) in enumerate(self._by_keywords[:_LIKELIEST]):
            if not document.embedded[chunk] and (document.wanted[chunk] or rank < _UNEMBEDDED_ROWS):
                needed.setdefault(document, []).append(chunk)
        return needed

    def hits(self, vector: Vectors, count: int) -> list[Hit]:
        places, keywords = [], []
        for (segment, allowed), scores, best in zip(self._parts, self._keywords, self._best_rows, strict=True):
            rows = np.union1d(segment.nearest(vector, allowed), best)
            places += segment.locate(rows)
            keywords += scores[rows].tolist()
        embedded = np.array([document.embedded[chunk] for document, chunk in places], bool)
        if not embedded.any():
            return []
        vectors = np.array(
            [document.vectors[chunk] for (document, chunk), has in zip(places, embedded, strict=True) if has]
        )
        cosines = np.empty(len(places), np.float32)
        cosines[embedded] = np.einsum("ij,j->i", vectors.astype(np.float32), vector)
        cosines[~embedded] = np.median(cosines[embedded])
        scores = cosines + KEYWORD_WEIGHT * np.array(keywords)
        # A paragraph names its subject once, so a chunk's neighbours in it share in its score.
        blocks = [(document, document.blocks[chunk]) for document, chunk in places]
        best_of = dict(sorted(zip(blocks, scores.tolist(), strict=True), key=lambda pair: pair[1]))
        lifts = _BLOCK_SHARE * (np.array([best_of[block] for block in blocks]) - scores)
        order = np.argsort(-(scores + lifts), kind="stable")[:count]
        return [Hit(places[at][0], places[at][1], float(cosines[at]), keywords[at], float(lifts[at])) for at in order]


def _keyword_scores(scope: Scope, query: str) -> list[NDArray[np.float32]]:
    segments = [segment for segment, _ in scope.parts]
    size = sum(segment.size for segment in segments)
    mean_length = max(1, sum(segment.total_length for segment in segments)) / max(1, size)
    scores = [np.zeros(segment.size, np.float32) for segment in segments]
    ideal = 0.0
    for term in dict.fromkeys(terms(query)):
        postings = [segment.postings(term_id(term)) for segment in segments]
        holders = sum(len(rows) for rows, _ in postings)
        rarity = math.log(1 + (size - max(holders, 1) + 0.5) / (max(holders, 1) + 0.5)) if size else 0
        ideal += rarity
        for segment, total, (rows, counts) in zip(segments, scores, postings, strict=True):
            damping = _K1 * (1 - _B) + _K1 * _B / mean_length * segment.lengths[rows].astype(np.float32)
            total[rows] += rarity * (_K1 + 1) * counts.astype(np.float32) / (counts + damping)
    for (segment, allowed), total in zip(scope.parts, scores, strict=True):
        total /= ideal or 1
        if allowed is not None:
            total *= allowed[segment.document_of]
    return scores


def _top(scores: NDArray[np.float32], count: int) -> Rows:
    rows = np.flatnonzero(scores > scores.max() / 4)
    return rows if len(rows) <= count else rows[np.argpartition(-scores[rows], count)[:count]]
