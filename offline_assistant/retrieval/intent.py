"""Tells a request for an overview, and small talk, from a question, by likeness to examples in any language."""

from functools import lru_cache

from offline_assistant.retrieval.embedder import Embedder, Vectors

OVERVIEW = (
    "Summarize this document.",
    "What is this file about?",
    "Give me the main points.",
    "请总结一下这份文档。",
    "この資料を要約してください。",
)
SMALL_TALK = (
    "Hello!",
    "How are you?",
    "Thank you very much.",
    "Okay, goodbye.",
    "Who are you?",
    "你好！",
    "谢谢！",
    "こんにちは。",
    "ありがとうございます。",
)


def likeness(embedder: Embedder, examples: tuple[str, ...], vector: Vectors) -> float:
    return float((_vectors(embedder, examples) * vector).sum(axis=1).max())


@lru_cache(maxsize=4)
def _vectors(embedder: Embedder, examples: tuple[str, ...]) -> Vectors:
    return embedder.embed(examples)
