import json

import pytest

from offline_assistant.inference.grounding import Grounding
from offline_assistant.inference.model import Call, Request, Turn
from offline_assistant.inference.schemas import enforce, enforce_parameters
from offline_assistant.inference.signatures import signature
from tests.support.places import shared
from tests.support.replies import tool


def test_objects_are_closed_at_every_depth_unless_they_say_otherwise():
    inner = {"type": "object", "properties": {"a": {}}}
    grammar = enforce(
        {"properties": {"shut": inner, "open": inner | {"additionalProperties": True}, "free": {"type": "object"}}}
    ).grammar
    assert [field.get("additionalProperties") for field in (grammar, *grammar["properties"].values())] == [
        False,
        False,
        True,
        None,
    ]
    assert enforce_parameters({}).grammar["additionalProperties"] is False


def test_what_the_grammar_cannot_enforce_is_checked_afterwards():
    enforced = enforce({"type": "array", "uniqueItems": True})
    assert "uniqueItems" in enforced.gap
    assert (enforced.violation([1, 2]), bool(enforced.violation([1, 1]))) == (None, True)


def test_real_schemas_are_all_usable():
    schemas = [json.loads(line)["schema"] for line in shared("data/schemas.jsonl").open()]
    assert sum(enforce_parameters(schema).gap is None for schema in schemas) >= 85


def test_a_signature_shows_nested_fields_choices_and_defaults():
    stop = {
        "type": "object",
        "properties": {"port": {"type": "string", "description": "Where\n to"}},
        "required": ["port"],
    }
    function = tool(
        "route",
        ["stops"],
        stops={"type": "array", "items": {"$ref": "#/$defs/Stop"}},
        pace={"enum": ["slow"], "default": "slow"},
    )
    function.parameters["$defs"] = {"Stop": stop}
    assert signature(function).splitlines() == [
        "route: Gives the route.",
        "- stops (array of object)",
        "  - port (string): Where to",
        '- pace ("slow", optional, default "slow")',
    ]


@pytest.mark.parametrize(
    ("said", "value", "is_invented"),
    [
        ("at 3%", 0.03, False),
        ("2 million", 2_000_000, False),
        ("two of them", 2, False),
        ("some", 150, True),
        ("in Paris", "Paris, France", False),
        ("here", "Boston", True),
    ],
)
def test_values_are_traced_to_what_was_said(said, value, is_invented):
    grounding = Grounding(Request(turns=[Turn("user", said)], functions=[tool("f", x={})]))
    assert grounding.invented(Call("f", json.dumps({"x": value}))) == ["x"] * is_invented


def test_optional_parameters_follow_what_the_user_mentioned():
    function = tool("book", [], breakfast="boolean", room={"type": "string", "default": "standard"})
    grounding = Grounding(Request(turns=[Turn("user", "A bed with breakfast")], functions=[function]))
    assert grounding.requiring_mentioned(function).parameters["required"] == ["breakfast"]
    assert (
        grounding.without_guesses(Call("book", '{"breakfast": true, "room": "deluxe"}')).arguments
        == '{"breakfast": true}'
    )


def test_a_schema_may_hold_any_integer():
    assert enforce({"type": "integer", "examples": [10**30]}).gap is None
