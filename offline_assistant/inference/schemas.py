"""Prepares JSON schemas for constrained decoding, and says which of them can be enforced."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jsonschema
from llguidance import LLMatcher
from referencing import Registry
from referencing.exceptions import Unresolvable

from offline_assistant.inference.model import Schema

MAX_CHARACTERS = 200_000
_LAYOUT = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}
_ONE_SCHEMA = ("items", "additionalProperties")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_COMBINATORS = ("allOf", "anyOf", "oneOf", "$ref", "if", "dependencies", "dependentSchemas")


class SchemaError(ValueError):
    pass


@dataclass(frozen=True)
class Enforced:
    """`grammar` is the schema given to llguidance; `gap` says why it may let an invalid value through."""

    schema: Schema
    grammar: Schema
    gap: str | None

    @property
    def closed(self) -> Schema:
        """For another program's grammar: the schema with no room for keys that it does not list."""
        return {key: value for key, value in self.grammar.items() if key != "x-guidance"}

    def violation(self, value: Any) -> str | None:
        # An empty registry, so that a `$ref` to a URL is never fetched.
        validator = _validator_class(self.schema)(self.schema, registry=Registry())
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except (re.error, Unresolvable, RecursionError):  # Python cannot check this schema; the grammar did its part.
            return None
        return error.message if error else None


def nested(enforced: Enforced, name: str) -> Schema:
    """The grammar's schema, as it must read under `$defs/name` of another for its references to hold."""
    whole = {key: value for key, value in enforced.grammar.items() if key not in ("$id", "id", "$schema", "x-guidance")}
    moved: Schema = json.loads(json.dumps(whole).replace('"$ref": "#', f'"$ref": "#/$defs/{name}'))
    return moved


def enforce(schema: Schema) -> Enforced:
    text = json.dumps(schema, ensure_ascii=False)
    if len(text) > MAX_CHARACTERS:
        raise SchemaError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters")
    return _enforce(text)


def enforce_parameters(parameters: Schema) -> Enforced:
    """As `enforce`, where an empty or missing schema means no parameters rather than any value."""
    declares_keys = {"properties", "additionalProperties", "patternProperties", *_COMBINATORS} & parameters.keys()
    if parameters.get("type", "object") != "object":
        return enforce(parameters)
    if not declares_keys or (declares_keys == {"properties"} and not parameters["properties"]):
        required = parameters.get("required")
        keys: Schema = {name: {} for name in required if isinstance(name, str)} if isinstance(required, list) else {}
        parameters = {**parameters, "properties": keys, "additionalProperties": False}
    return enforce({"type": "object", **parameters} if "properties" in parameters else parameters)


@lru_cache(maxsize=1024)
def _enforce(text: str) -> Enforced:
    schema = json.loads(text)
    try:
        _validator_class(schema).check_schema(schema, format_checker=None)
    except RecursionError:
        raise SchemaError("it is nested too deeply") from None
    except jsonschema.SchemaError as error:
        raise SchemaError(f"{error.message[:200]} (at {error.json_path})") from error
    closed = _close(schema)
    gap = None
    for candidate, options in (
        (closed, {}),
        (closed, {"coerce_one_of": True, "lenient": True}),
        (schema, {"coerce_one_of": True, "lenient": True}),
        ({"type": schema.get("type", "object")}, {}),
    ):
        grammar = {**candidate, "x-guidance": _LAYOUT | options}
        error_text = _compile_error(grammar)
        if not error_text:
            break
        gap = gap or _explain(error_text, schema)
    return Enforced(schema, grammar, gap)


def _validator_class(schema: Schema) -> Any:
    declared = schema if isinstance(schema.get("$schema"), str) else {}
    return jsonschema.validators.validator_for(declared, default=jsonschema.Draft7Validator)


def _compile_error(grammar: Schema) -> str:
    # As text, since llguidance raises on a dict that holds an integer of over 64 bits.
    failed, messages = LLMatcher.validate_grammar_with_warnings(json.dumps({"grammars": [{"json_schema": grammar}]}))
    return " ".join(messages[0].split())[:300] if failed else ""


def _explain(error: str, schema: Schema) -> str:
    """llguidance names the keyword but not the field, so find the first field that fails alone in the same way."""
    for name, field in schema.get("properties", {}).items():
        if isinstance(field, dict) and (own := _compile_error(field)) and own[:30] == error[:30]:
            keyword = "'pattern': " if "regex" in own else ""
            return f"field '{name}': {keyword}{error}"
    return error


def _close(schema: Any, may_close: bool = True) -> Any:
    """A copy whose objects take only the keys that they list, unless they say otherwise."""
    if not isinstance(schema, dict):
        return schema
    closed = dict(schema)
    for key in _ONE_SCHEMA:
        if key in schema:
            closed[key] = _close(schema[key])
    for key in _SCHEMA_MAPS:
        if isinstance(schema.get(key), dict):
            closed[key] = {name: _close(value) for name, value in schema[key].items()}
    for key in ("allOf", "anyOf", "oneOf"):
        if key in schema:
            # A branch that shares its object with other parts does not list all of the object's keys.
            alone = "properties" not in schema and (key != "allOf" or len(schema[key]) == 1)
            closed[key] = [_close(branch, may_close and alone) for branch in schema[key]]
    if may_close and closed.get("properties") and not _adds_keys(schema):
        closed["properties"] |= {name: {} for name in schema.get("required", ()) if name not in closed["properties"]}
        closed["additionalProperties"] = False
    return closed


def _adds_keys(schema: Schema) -> bool:
    if {"additionalProperties", "patternProperties", "$ref"} & schema.keys():
        return True
    parts = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ()) if isinstance(part, dict)]
    return any(part.get("properties", {}).keys() - schema["properties"].keys() or "$ref" in part for part in parts)
