"""Finds a slip in the arithmetic that a reply wrote out, and drafts the cell that does its steps again."""

import ast
import operator
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

_MAX_CHARACTERS = 8000
_NUMBER = r"\d+(?:\.\d+)?"
# With its unit, as in "8 hours/day".
_TERM = rf"\(*{_NUMBER}(?: ?/?[a-zA-Z]{{2,}}(?:[ /][a-zA-Z]+){{0,2}})?\)*"
_EQUATION = re.compile(
    rf"(?<![\w.)%^/*+-])(?<![-+*/^] )({_TERM}(?: ?[-+*/] ?{_TERM}){{1,30}})"
    rf" ?= ?({_NUMBER})(?![\d%]|\.\d| ?[-+*/^] ?[\d(])"
)
_SPELLINGS = (
    (r"(?<=\d),(?=\d{3})|\\?[$€£¥]", ""),
    (r"\\times|\\cdot|×|(?<=\d )x(?= \d)", "*"),
    (r"\\div|÷", "/"),
    (rf"\\frac\{{({_NUMBER})\}}\{{({_NUMBER})\}}", r"(\1 / \2)"),
    (rf"({_NUMBER})\\?%(?= ?\*)|(?<=\* )({_NUMBER})\\?%", r"(\1\2 / 100)"),
)
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
# A result that is further off than this factor is more likely in another unit.
_MAX_SLIP = 2.5


def recheck(reply: str) -> str | None:
    """None if the reply's result stands."""
    if "```" in reply or len(reply) > _MAX_CHARACTERS:
        return None
    for spelling, plain in _SPELLINGS:
        reply = re.sub(spelling, plain, reply)
    lines, names, wrong = list[str](), dict[str, str](), set[str]()
    for expression, stated, value in _steps(reply):
        if not value / _MAX_SLIP <= float(stated) <= value * _MAX_SLIP:
            continue
        name, code = f"step{len(lines) + 1}", _with_names(expression, names)
        if _is_slip(expression, stated, value) or wrong & set(re.findall(r"step\d+", code)):
            wrong.add(name)
        lines.append(f"{name} = {code}")
        names[stated] = name
    result = names.get(re.findall(_NUMBER, reply)[-1]) if wrong else None
    if result not in wrong:
        return None
    return "\n".join(["# The steps above hold a slip.", *lines, f"print(f'The right result is {{{result}:.10g}}')"])


def _steps(reply: str) -> Iterator[tuple[str, str, float]]:
    for equation in _EQUATION.finditer(reply):
        with suppress(SyntaxError, ArithmeticError):
            tree = ast.parse(re.sub(r"/?[a-zA-Z]+", "", equation[1]), mode="eval").body
            yield ast.unparse(tree), equation[2], _value(tree)


def _value(node: ast.expr) -> float:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return float(node.value)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return float(_OPERATORS[type(node.op)](_value(node.left), _value(node.right)))
    raise ArithmeticError


def _is_slip(expression: str, stated: str, value: float) -> bool:
    """Rounding is none, and a quotient may be rounded either way."""
    last_place = 10.0 ** -len(stated.partition(".")[2])
    return abs(value - float(stated)) > last_place * (1 if "/" in expression else 0.51)


def _with_names(expression: str, names: Mapping[str, str]) -> str:
    return re.sub(_NUMBER, lambda number: names.get(number[0], number[0]), expression)
