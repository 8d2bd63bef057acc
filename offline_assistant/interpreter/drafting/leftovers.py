"""Decides whether what a draft has left out of a question could change the answer."""

import re

from offline_assistant.interpreter.drafting.mentions import KEYS, STATISTICS, Mention
from offline_assistant.interpreter.drafting.question import Question

_FILLERS = ("rows", "skip", "sum", "single", "days", "which")


def are_harmless(question: Question, expression: str) -> bool:
    return all(_is_harmless(question, mention, expression) for mention in question.left)


def _is_harmless(question: Question, mention: Mention, expression: str) -> bool:
    if mention.kind == "word":
        return _is_idle_word(question, mention, expression)
    if mention.kind == "each":  # "Per order" and "paid by people" make no groups.
        is_passive = mention.value == "by" and question.follows(mention, "word")
        return is_passive or not question.beside(mention, 1, "word", *KEYS)
    if mention.kind == "earlier":  # It must point into this message.
        return bool(re.search(r"\w{3}[.!] ", question.text[: mention.start]))
    if mention.kind == "columns":  # "The price column"
        return question.follows(mention, "column")
    if mention.kind == "column" and mention.field:
        return repr(mention.field.name) in expression or question.is_subject(mention)
    return mention.kind in _FILLERS


def _is_idle_word(question: Question, word: Mention, expression: str) -> bool:
    resembled = question.resembled(word)
    before = question.text[: word.start]
    is_unknown_name = word.value[0].isupper() and re.search(r"\w,? $", before)
    is_in_a_columns_place = (
        question.follows(word, *STATISTICS) or re.search(r"\b((ha(ve|s|d)|with) an?|no|without|missing) $", before)
    ) and not question.precedes(word, "column")
    if is_unknown_name or (is_in_a_columns_place and not resembled):
        return False
    # A word can also be a flag's opposite, which it does not resemble.
    about = [resembled, *(field for field in question.table.fields if field.kind == "flag")]
    return all(repr(field.name) in expression for field in about if field)
