"""Chooses which functions to show when all of them would crowd out the conversation."""

import json
from collections.abc import Collection, Sequence

from offline_assistant.inference.model import Function, Model
from offline_assistant.reading.terms import terms
from offline_assistant.retrieval.embedder import Embedder, likeness
from offline_assistant.retrieval.ranking import KEYWORD_WEIGHT

_SHORTLIST = 8


def shortlist(
    functions: Sequence[Function], messages: Sequence[str], keep: Collection[str], model: Model, embedder: Embedder
) -> list[Function]:
    """All of them if they take at most a third of the context, so that the cached prefix stays; else the likeliest."""
    room = model.context_size // 3
    texts = [json.dumps([f.name, f.description, f.parameters], ensure_ascii=False) for f in functions]
    if len(functions) < 2 or model.count_text("".join(texts)) <= room:
        return list(functions)
    about = [f"{function.name.replace('_', ' ')}: {function.description[:500]}" for function in functions]
    scores = [0.0] * len(functions)
    for age, message in enumerate(reversed(messages[-2:])):
        asked = set(terms(message[-2000:]))
        for at, text in enumerate(about):
            shared = len(asked & set(terms(text))) / max(1, len(asked))
            score = likeness(embedder, text, message[-2000:]) + KEYWORD_WEIGHT * shared - 0.05 * age
            scores[at] = max(scores[at], score)
    chosen: list[int] = []
    for at in sorted(range(len(functions)), key=lambda at: (functions[at].name not in keep, -scores[at])):
        room -= model.count_text(texts[at])
        if chosen and functions[at].name not in keep and (room < 0 or len(chosen) >= _SHORTLIST):
            break
        chosen.append(at)
    return [functions[at] for at in sorted(chosen)]
