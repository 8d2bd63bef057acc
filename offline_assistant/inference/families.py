"""How each family of models writes its calls. The grammar and the parser both come from this table."""

from dataclasses import dataclass

# Placeholders in `Family.call`.
NAME, ARGUMENTS, ID = "‹name›", "‹arguments›", "‹id›"


@dataclass(frozen=True)
class Family:
    """Calls read: opener, `first`, then calls with `separator` between them, then `closer`."""

    name: str
    template_marks: tuple[str, ...]
    opener: str
    call: str
    separator: str | None  # None: one call a turn.
    first: str = ""
    closer: str = ""
    xml_arguments: bool = False
    # The template knows nothing of tools, so we describe them and decide from the logits whether to call.
    guided: bool = False


_JSON_CALL = f'{{"name": "{NAME}", "arguments": {ARGUMENTS}}}'

FAMILIES = (
    Family(
        "xml",
        ("<tool_call>", "<function=", "<parameter="),
        "<tool_call>",
        f"\n<function={NAME}>\n{ARGUMENTS}</function>\n</tool_call>",
        "\n<tool_call>",
        xml_arguments=True,
    ),
    Family(
        "hermes",
        ("<tool_call>", "tool_calls", '"arguments'),
        "<tool_call>",
        f"\n{_JSON_CALL}\n</tool_call>",
        "\n<tool_call>",
    ),
    Family("llama3", ("ipython", '"parameters": '), '{"name":', f' "{NAME}", "parameters": {ARGUMENTS}}}', None),
    Family("mistral-id", ("[CALL_ID]",), "[TOOL_CALLS]", f"{NAME}[CALL_ID]{ID}[ARGS]{ARGUMENTS}", "[TOOL_CALLS]"),
    Family("mistral-args", ("[TOOL_CALLS]", "[ARGS]"), "[TOOL_CALLS]", f"{NAME}[ARGS]{ARGUMENTS}", "[TOOL_CALLS]"),
    Family("mistral", ("[TOOL_CALLS]",), "[TOOL_CALLS]", f'{_JSON_CALL[:-1]}, "id": "{ID}"}}', ", ", "[", "]"),
    # SmolLM2's trained syntax, which also serves as the generic form for every other template.
    Family("generic", (), "<tool_call>", _JSON_CALL, ", ", "[", "]</tool_call>", guided=True),
)


def family_of(template: str) -> Family:
    return next(family for family in FAMILIES if all(mark in template for mark in family.template_marks))
