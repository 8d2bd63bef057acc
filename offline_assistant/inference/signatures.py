"""Describes functions in few tokens, for models whose template has no form of its own for them."""

import json
from typing import Any

from offline_assistant.inference.model import Function, Schema

_MAX_DEPTH = 4


def signature(function: Function) -> str:
    lines = [f"{function.name}: {' '.join(function.description.split())}".rstrip(": ")]
    return "\n".join(lines + _fields(function.parameters, function.parameters, 0))


def _fields(schema: Any, root: Schema, depth: int) -> list[str]:
    schema = _resolve(schema, root)
    if depth > _MAX_DEPTH:
        return []
    if "items" in schema:
        return _fields(schema["items"], root, depth)
    lines = []
    for name, field in schema.get("properties", {}).items():
        resolved = _resolve(field, root)
        notes = [_type(resolved, root, depth)]
        if name not in schema.get("required", ()):
            notes.append("optional")
        if resolved.get("default") is not None:
            notes.append(f"default {json.dumps(resolved['default'], ensure_ascii=False)}")
        description = " ".join(str(resolved.get("description", "")).split())
        lines.append(f"{'  ' * depth}- {name} ({', '.join(notes)}): {description}".rstrip(": "))
        lines += _fields(resolved, root, depth + 1)
    return lines


def _type(schema: Schema, root: Schema, depth: int) -> str:
    if "enum" in schema:
        return " or ".join(json.dumps(choice, ensure_ascii=False) for choice in schema["enum"])
    if "items" in schema and depth <= _MAX_DEPTH:
        return f"array of {_type(_resolve(schema['items'], root), root, depth + 1)}"
    declared = schema.get("type", "any")
    name = declared if isinstance(declared, str) else " or ".join(declared)
    return f"{name} {schema.get('format') or schema.get('pattern') or ''}".strip()


def _resolve(schema: Any, root: Schema) -> Schema:
    """Look through a reference to a definition, and through a union to its first real branch."""
    if not isinstance(schema, dict):
        return {}
    branches = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ()) if part != {"type": "null"}]
    inner = branches[0] if branches and isinstance(branches[0], dict) else {}
    path = str(inner.get("$ref") or schema.get("$ref")).split("/")
    defined = root.get(path[1], {}).get(path[2]) if len(path) == 3 and path[1] in ("$defs", "definitions") else None
    return {**(defined if isinstance(defined, dict) else {}), **inner, **schema}
