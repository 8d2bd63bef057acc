"""Attribute filters, in the protocol's own form."""

import operator
from collections.abc import Mapping
from typing import Any

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def matches(condition: Mapping[str, Any], attributes: Mapping[str, Any]) -> bool:
    kind = condition["type"]
    if kind in ("and", "or"):
        return (all if kind == "and" else any)(matches(inner, attributes) for inner in condition["filters"])
    actual: Any = attributes.get(condition["key"])
    wanted = condition["value"]
    if kind in _ORDERINGS:
        return _sort(actual) is _sort(wanted) and bool(_ORDERINGS[kind](actual, wanted))
    options = wanted if isinstance(wanted, list) else [wanted]
    found = any(_sort(actual) is _sort(option) and actual == option for option in options)
    return found == (kind in ("eq", "in"))


def _sort(value: object) -> type:
    """1 equals 1.0, but not true."""
    return float if type(value) is int else type(value)
