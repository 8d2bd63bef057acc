"""The grammar for a set of functions in one family's syntax, and the parser for what that grammar accepts."""

import json
import re
from collections.abc import Mapping, Sequence

from offline_assistant.inference import xml_arguments
from offline_assistant.inference.families import ARGUMENTS, ID, NAME, Family
from offline_assistant.inference.model import Call, Function
from offline_assistant.inference.schemas import enforce_parameters

MAX_PARALLEL_CALLS = 32
_ID_PATTERN = "[a-zA-Z0-9]{9}"
_PLACEHOLDERS = re.compile(f"({NAME}|{ARGUMENTS}|{ID})")
_TAG = re.compile(r"(<[^<>]+>|\[[A-Z_]+\])")


class InvalidCall(Exception):
    """The arguments break a part of their schema that the grammar could not enforce."""


class CallSyntax:
    def __init__(
        self, family: Family, specials: Mapping[str, int], functions: Sequence[Function], parallel: bool
    ) -> None:
        self.family = family
        self._specials = specials
        self._schemas = {function.name: enforce_parameters(function.parameters) for function in functions}
        self._separator = family.separator if parallel else None

    def grammar(self) -> str:
        """Lark rules whose `calls` is everything from the opener on."""
        family = self.family
        more = f"({self._literal(self._separator)} call){{0,{MAX_PARALLEL_CALLS - 1}}}" if self._separator else ""
        start = f"{self._literal(family.opener)} {self._literal(family.first)}"
        rules = [f"calls: {start} call {more} {self._literal(family.closer)}"]
        alternatives = []
        for index, (name, schema) in enumerate(self._schemas.items()):
            rule = f"arguments_{index}"
            symbols = {ARGUMENTS: rule, ID: f"/{_ID_PATTERN}/"}
            parts = _PLACEHOLDERS.split(family.call.replace(NAME, name))
            alternatives.append(" ".join(symbols.get(part) or self._literal(part) for part in parts))
            if family.xml_arguments:
                rules.append(xml_arguments.grammar(schema, rule))
            else:
                rules.append(f"{rule}: %json {json.dumps(schema.grammar)}")
        return "\n".join([*rules, "call: " + " | ".join(alternatives), xml_arguments.RULES * family.xml_arguments])

    def parse(self, text: str) -> tuple[Call, ...] | None:
        """The calls in text that runs from the opener to the closer; None if it is something else."""
        head, tail = (_pattern(part) for part in self.family.call.split(ARGUMENTS))
        calls, position, lead = [], 0, self.family.opener + self.family.first
        while text.startswith(lead, position) and (named := head.match(text, position + len(lead))):
            if (schema := self._schemas.get(named["name"])) is None:
                return None
            if self.family.xml_arguments:
                arguments, position = xml_arguments.parse(schema, text, named.end())
            else:
                arguments, position = json.JSONDecoder().raw_decode(text, named.end())
            if not (ended := tail.match(text, position)):
                return None
            if (schema.gap or self.family.xml_arguments) and (violation := schema.violation(arguments)):
                raise InvalidCall(f"The model could not write valid arguments for '{named['name']}': {violation}")
            calls.append(Call(named["name"], json.dumps(arguments, ensure_ascii=False)))
            position, lead = ended.end(), self.family.separator or ""
        return tuple(calls) or None

    def _literal(self, text: str) -> str:
        parts = [part for part in _TAG.split(text) if part]
        if not any(part in self._specials for part in parts):
            parts = [text] * bool(text)
        return " ".join(f"<[{self._specials[part]}]>" if part in self._specials else json.dumps(part) for part in parts)


def _pattern(template: str) -> re.Pattern[str]:
    return re.compile(re.escape(template).replace(NAME, r"(?P<name>[\w-]+)").replace(ID, _ID_PATTERN))
