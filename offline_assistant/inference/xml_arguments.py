"""Arguments written as `<parameter=name>` blocks. Text is bare there, so the schema decides each value's type."""

import json
import re
from typing import Any

from offline_assistant.inference.model import Schema
from offline_assistant.inference.schemas import Enforced, nested

_CLOSE = "</parameter>"
# Holds the whole value when the schema is not an object with listed keys.
_WHOLE = "arguments"
_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_CONSTRAINTS = {"pattern", "format", "minLength", "maxLength", "const", "$ref", "allOf", "oneOf", "anyOf"}
_OPEN = re.compile(r"<parameter=(.*?)>\n", re.DOTALL)
RULES = f'bare_text[lazy]: /(?s:.*)/ "{_CLOSE}"'


def grammar(enforced: Enforced, rule: str) -> str:
    """Lark rules that define `rule`."""
    fields = _fields(enforced)
    required = enforced.grammar.get("required", ()) if fields is not None else (_WHOLE,)
    blocks, rules = [], []
    for index, (name, field) in enumerate(({_WHOLE: {}} if fields is None else fields).items()):
        value = f"{rule}_{index}"
        types, choices = _bare_types(field)
        if choices:
            rules.append(f"{value}: " + " | ".join(json.dumps(choice) for choice in choices))
        elif "string" not in types:
            rules.append(f"{value}_json: %json {json.dumps(_field_schema(enforced, None if fields is None else name))}")
            words = ['"True"', '"False"'] * (types == {"boolean"}) + ['"None"'] * ("null" in types)
            rules.append(f"{value}: " + " | ".join([f"{value}_json", *words]))
        body = "bare_text" if "string" in types and not choices else f'{value} "\\n"? "{_CLOSE}"'
        opening = json.dumps(f"<parameter={name}>\n")
        blocks.append(f'({opening} {body} "\\n")' + ("" if name in required else "?"))
    return "\n".join([f"{rule}: " + (" ".join(blocks) or '""'), *rules])


def parse(enforced: Enforced, text: str, position: int) -> tuple[Any, int]:
    """The arguments that start at `position` of text that the grammar accepted, and where they end."""
    fields, arguments = _fields(enforced), {}
    while block := _OPEN.match(text, position):
        types, choices = _bare_types((fields or {}).get(block[1], {}))
        start = block.end()
        is_json = "string" not in types and not text.startswith(tuple(_PYTHON_WORDS), start)
        value, end = json.JSONDecoder().raw_decode(text, start) if is_json else (None, start)
        end = text.index(_CLOSE, end)
        if not is_json:
            value = text[start:end].removesuffix("\n")
            if "string" not in types:
                value = _PYTHON_WORDS[value]
            elif "null" in types and value in ("null", "None") and value not in choices[:-2]:
                value = None
        arguments[block[1]] = value
        position = end + len(_CLOSE) + 1
    return (arguments[_WHOLE] if fields is None else arguments), position


def _fields(enforced: Enforced) -> dict[str, Any] | None:
    is_closed = enforced.grammar.get("additionalProperties") is False and enforced.grammar.get("type") == "object"
    fields: dict[str, Any] = enforced.grammar.get("properties", {})
    return {name: field for name, field in fields.items() if field is not False} if fields or is_closed else None


def _bare_types(field: Any) -> tuple[set[str], list[str]]:
    """The field's types if nothing else constrains it, and its choices if it is an enum of strings."""
    if not isinstance(field, dict):
        return set(), []
    if "anyOf" in field and len(field["anyOf"]) == 2 and {"type": "null"} in field["anyOf"]:
        types, choices = _bare_types(next((part for part in field["anyOf"] if part != {"type": "null"}), {}))
        return types | {"null"}, choices and [*choices, "null", "None"]
    declared = field.get("type", "string" if "enum" in field else [])
    types = {declared} if isinstance(declared, str) else set(declared)
    choices = field.get("enum", [])
    if _CONSTRAINTS & field.keys() or not all(isinstance(choice, str) and choice for choice in choices):
        return set(), []
    return types, choices


def _field_schema(enforced: Enforced, name: str | None) -> Schema:
    """One field as a schema of its own, in which references into the whole still resolve."""
    if name is None:
        return enforced.grammar
    moved = nested(enforced, "whole")
    field = moved["properties"][name]
    return {"$defs": {"whole": moved}, "allOf": [field], "x-guidance": enforced.grammar["x-guidance"]}
