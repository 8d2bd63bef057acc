"""Reads, chunks and keywords one file, and saves the result. Runs in the worker process."""

from array import array
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from offline_assistant.reading.formats import read_blocks
from offline_assistant.reading.terms import term_id, terms
from offline_assistant.retrieval.chunking import Chunk, chunk_blocks

_CHUNK = np.dtype([(field.name, np.int32) for field in fields(Chunk)])


def extract(source: str, suffix: str, target: str, max_tokens: int, overlap_tokens: int) -> None:
    text, chunks = chunk_blocks(read_blocks(Path(source), suffix), max_tokens, overlap_tokens)

    @cache
    def heading_terms(start: int, end: int) -> set[str]:
        return set(terms(text[start:end]))

    term_ids, counts, sizes = array("I"), array("B"), array("I")
    for chunk in chunks:
        counted = Counter(terms(text[chunk.start : chunk.end]))
        counted.update(heading_terms(chunk.heading_start, chunk.heading_end) - counted.keys())
        term_ids.extend(map(term_id, counted))
        counts.extend([min(count, 255) for count in counted.values()])
        sizes.append(len(counted))
    arrays = {
        "text": np.frombuffer(text.encode(errors="replace"), np.uint8),
        "chunks": np.array(list(map(attrgetter(*_CHUNK.names or ()), chunks)), _CHUNK),
        "term_ids": term_ids,
        "term_counts": counts,
        "terms_per_chunk": sizes,
    }
    save_arrays(Path(target), arrays)


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """The archive's checksums let a later load tell that it is damaged."""
    partial = path.with_suffix(".part")
    try:
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
