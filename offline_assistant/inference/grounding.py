"""Checks a small model's calls against what was really said: it invents some values, and overlooks others."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from offline_assistant.inference.model import CODE, Call, Function, Request, Result, Turn
from offline_assistant.reading.sentences import is_mostly_wide
from offline_assistant.reading.terms import terms

_NUMBERS = {"zero": "0", "one": "1"} | {
    character: str(value) for value, character in enumerate("零一二三四五六七八九十")
}
_RECENT_CHARACTERS = 20_000
# A text this long was written for the occasion, as an email is, rather than passed off as a fact.
_COMPOSED_WORDS = 5


def current_exchange(turns: Sequence[Turn]) -> tuple[str, list[Result]]:
    """The user's last message, and the function calls made since."""
    start = next((at for at in reversed(range(len(turns))) if turns[at].role == "user"), 0)
    results = [result for turn in turns[start:] for result in turn.results if result.call.name != CODE]
    return (turns[start].text if turns else ""), results


class Grounding:
    def __init__(self, request: Request) -> None:
        message, self._results = current_exchange(request.turns)
        self._asked = set(terms(message[-_RECENT_CHARACTERS:]))
        self._is_wide = is_mostly_wide(message[-_RECENT_CHARACTERS:])
        texts = [
            text
            for turn in request.turns
            for text in (turn.text, turn.excerpts, *(result.output for result in turn.results))
        ]
        said = terms(request.system[-_RECENT_CHARACTERS:] + " " + " ".join(texts)[-_RECENT_CHARACTERS:])
        self._said = {*said, *(_NUMBERS[term] for term in said if term in _NUMBERS)}
        self._digits = {_significant(term) for term in self._said if term[0].isdigit()}
        self._functions = {function.name: function for function in request.functions}

    def still_needed(self, functions: Sequence[Function]) -> list[Function]:
        """Once outputs are in, only a function for a part of the message that no call has covered yet.

        Left to itself, a small model makes the same call again instead of answering.
        """
        called = [self._functions[r.call.name] for r in self._results if r.call.name in self._functions]
        if not called:
            return list(functions)
        covered = set(terms(" ".join(_about(function) for function in called)))
        covered |= set(terms(" ".join(result.call.arguments for result in self._results)))
        return [f for f in functions if f not in called and set(terms(_about(f))) & (self._asked - covered)]

    def is_on_topic(self, function: Function) -> bool:
        """A message in another script can share no word, so it gets the benefit of the doubt."""
        about = _about(function)
        return bool(self._asked & set(terms(about))) or self._is_wide != is_mostly_wide(about)

    def requiring_mentioned(self, function: Function) -> Function:
        """The function with those optional parameters required whose name, or one of whose choices, the user said."""
        properties, required = function.parameters.get("properties", {}), function.parameters.get("required", [])
        taken = set(terms(function.name))
        mentioned = [
            name
            for name, field in properties.items()
            if name not in required and isinstance(field, dict) and self._mentions(name, field, taken)
        ]
        return (
            replace(function, parameters=function.parameters | {"required": required + mentioned})
            if mentioned
            else function
        )

    def invented(self, call: Call) -> list[str]:
        """The required parameters whose values nobody said."""
        arguments, required = json.loads(call.arguments), self._functions[call.name].parameters.get("required", ())
        return [name for name in required if isinstance(arguments, dict) and not self._was_said(arguments.get(name))]

    def without_guesses(self, call: Call) -> Call:
        """Drops an optional argument that nothing in the conversation touches on, if it has a default to fall to."""
        arguments, parameters = json.loads(call.arguments), self._functions[call.name].parameters
        if not isinstance(arguments, dict):
            return call

        def is_guess(name: str, value: Any) -> bool:
            field = parameters.get("properties", {}).get(name)
            if name in parameters.get("required", ()) or not isinstance(field, dict) or self._was_said(value):
                return False
            return "default" in json.dumps(field).lower() and not self._mentions(name, field, set())

        kept = {name: value for name, value in arguments.items() if not is_guess(name, value)}
        return Call(call.name, json.dumps(kept, ensure_ascii=False))

    def _mentions(self, name: str, field: dict[str, Any], taken: set[str]) -> bool:
        choices = [choice for choice in field.get("enum", ()) if isinstance(choice, str)]
        return any((words := set(terms(text)) - taken) and words <= self._asked for text in (name, *choices))

    def _was_said(self, value: Any) -> bool:
        if isinstance(value, list | dict):
            members = list(value.values()) if isinstance(value, dict) else value
            return not members or any(map(self._was_said, members))
        is_composed = isinstance(value, str) and len(value.split()) >= _COMPOSED_WORDS
        if isinstance(value, bool) or value is None or is_composed:
            return True
        words = terms(f"{value:.12f}".rstrip("0") if isinstance(value, float) else str(value))
        return not words or any(
            word in self._said or (word[0].isdigit() and _significant(word) in self._digits) for word in words
        )


def _about(function: Function) -> str:
    return f"{function.name} {function.description}"


def _significant(number: str) -> str:
    """`3%` becomes 0.03 and `2 million` 2000000, so compare the digits alone."""
    return number.replace(".", "").strip("0")
