"""Checks responses and stream events against OpenAI's own OpenAPI documents."""

import json
import re
from functools import cache

import jsonschema
import yaml

from tests.support.places import SHARED

_FILES = {True: "assistants-v1-2024-04.yaml", False: "api-2026-08.yaml"}
_ENVELOPE = {"$ref": "#/components/schemas/ErrorResponse"}
# Fields that the documents type as never null, though the hosted service sent null when they had no value.
_NULL_ON_THE_HOSTED_SERVICE = {"first_id", "last_id", "next_page"}
_EXTENSIONS = re.compile(r"GET /(threads|status|threads/\w+/items)|.*/(activity|trace|locate|check)")


def is_available():
    return (SHARED / "spec").exists()


@cache
def _document(is_v1):
    text = (SHARED / "spec" / _FILES[is_v1]).read_text()
    return _as_json_schema(yaml.load(_number_anchors(text), yaml.CSafeLoader))


def _number_anchors(text):
    """One document defines an anchor twice, which PyYAML refuses; the later one is meant to win."""
    seen = {}

    def rename(match):
        seen[match[2]] = seen.get(match[2], 0) + (match[1] == "&")
        return f"{match[1]}{match[2]}_{seen[match[2]]}" if seen[match[2]] else match[0]

    return re.sub(r"(?<=: )([&*])(\w+)(?=\s)", rename, text)


def _as_json_schema(node, name=None):
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _as_json_schema(value, key) for key, value in node.items()}
    if isinstance(schema.get("oneOf"), list):  # Many of the documents' branches overlap.
        schema["anyOf"] = schema.pop("oneOf")
    schema.pop("maxItems", None)  # Our limits are higher than the hosted ones.
    if name == "embedding" and schema.get("type") == "array":  # The documents leave out the base64 form.
        schema["type"] = ["array", "string"]
    if "$recursiveRef" in schema:
        return {}
    if isinstance(schema.get("required"), list) and "properties" in schema:  # Some require what they never define.
        schema["required"] = [key for key in schema["required"] if key in schema["properties"]]
    is_nullable = node.get("nullable") is True or any(part.get("nullable") for part in node.get("allOf", ()))
    return {"anyOf": [schema, {"type": "null"}]} if is_nullable or name in _NULL_ON_THE_HOSTED_SERVICE else schema


def _check(value, schema, document, where):
    validator = jsonschema.Draft7Validator({"allOf": [schema], "components": document["components"]})
    if error := jsonschema.exceptions.best_match(validator.iter_errors(value)):
        raise AssertionError(f"{where}: {error.message[:300]} at {error.json_path}\n{json.dumps(value)[:1500]}")


def check_exchange(method, path, is_v1, status, content_type, body):
    path = path.partition("/v1")[2]
    is_v1 = path.startswith(("/assistants", "/threads")) and (is_v1 or "/files" in path)
    document, where = _document(is_v1), f"{method} {path}"
    if status == 499:  # The client had left.
        return
    if status >= 400:
        _check(json.loads(body), _ENVELOPE, document, where)
    elif content_type.startswith("text/event-stream"):
        for frame in body.decode().split("\n\n")[:-1]:
            _check_frame(frame, path, document, where)
    elif content_type.startswith("application/json") and not _EXTENSIONS.fullmatch(where):
        if schema := _response_schema(document, method, path) or _response_schema(
            document := _document(False), method, path
        ):
            _check(json.loads(body), schema, document, where)
        else:
            assert path.startswith("/responses/") and method == "DELETE", f"{where} is not in the spec"


def _response_schema(document, method, path):
    fitting = [p for p in document["paths"] if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", p), path)]
    operation = document["paths"][min(fitting, key=lambda p: p.count("{"))].get(method.lower()) if fitting else None
    return operation and operation["responses"]["200"].get("content", {}).get("application/json", {}).get("schema")


def _check_frame(frame, path, document, where):
    fields = dict(line.split(": ", 1) for line in frame.split("\n"))
    if fields.get("data", "[DONE]") == "[DONE]":
        return
    data = json.loads(fields["data"])
    if path.startswith("/threads"):
        name, data = "AssistantStreamEvent", {"event": fields["event"], "data": data}
    elif path.startswith("/responses"):
        name = "ResponseStreamEvent"
        assert fields["event"] == data["type"]
    else:
        name = "ErrorResponse" if "error" in data else "CreateChatCompletionStreamResponse"
        assert "event" not in fields
    _check(data, {"$ref": f"#/components/schemas/{name}"}, document, f"{where} {fields.get('event')}")
