"""The wording that tells a model about tools which its template cannot describe."""

import json
from collections.abc import Sequence

from offline_assistant.inference.model import CODE, Request, Result, Turn
from offline_assistant.inference.signatures import signature
from offline_assistant.inference.writer import CLOSE_CELL, OPEN_CELL

GO_ON = "Go on."
_CALLING = """You are an expert in composing functions. Make the function calls that the question needs. \
If no function fits, or a required parameter is missing, say so.

<tools>
{functions}
</tools>

Format: <tool_call>[{{"name": "func_name", "arguments": {{"argument": "value"}}}}]</tool_call>"""
_CELLS = (
    "You can run Python. To calculate, or to read or make a file, reply with a ```python block; "
    "it is run and you get its output. Files are in /mnt/data."
)


def system_text(request: Request, *, explain_cells: bool) -> str:
    parts = [request.system, _CELLS * (request.interpreter and explain_cells)]
    if request.answer_schema is not None:
        shape = json.dumps(request.answer_schema, ensure_ascii=False)
        parts.append(
            "Answer in JSON" + (f" that follows this schema: {shape}" if len(request.answer_schema) > 1 else ".")
        )
    return "\n\n".join(filter(None, parts))


def calling_system_text(request: Request) -> str:
    functions = "\n\n".join(map(signature, request.functions))
    return "\n\n".join(filter(None, [request.system, _CALLING.format(functions=functions)]))


def call_threshold(turns: Sequence[Turn]) -> float:
    return 0.0


def cell_threshold(turns: Sequence[Turn]) -> float:
    return 0.0


def has_cell_result(turns: Sequence[Turn]) -> bool:
    return bool(turns) and any(result.call.name == CODE for result in turns[-1].results)


def calling_turns(turns: Sequence[Turn]) -> list[Turn]:
    spelled = []
    for turn in turns:
        if turn.results and turn.results[0].call.name != CODE:
            calls = ", ".join(f'{{"name": "{r.call.name}", "arguments": {r.call.arguments}}}' for r in turn.results)
            spelled += [Turn("assistant", f"<tool_call>[{calls}]</tool_call>"), Turn("user", _outputs(turn.results))]
        else:
            spelled += spell_out([turn], only_cells=True)
    return spelled


def spell_out(turns: Sequence[Turn], *, only_cells: bool) -> list[Turn]:
    """The turns with their cells, and unless `only_cells` their other calls too, as plain messages."""
    spelled = []
    for turn in turns:
        if turn.results and turn.results[0].call.name == CODE:
            for result in turn.results:
                cell = f"{OPEN_CELL}{result.call.arguments}{CLOSE_CELL}"
                spelled.append(Turn("assistant", f"{turn.text}\n\n{cell}".lstrip()))
                spelled.append(Turn("user", f"Output:\n{result.output}"))
        elif turn.results and not only_cells:
            spelled += [Turn("assistant", turn.text)] * bool(turn.text) + [Turn("user", _outputs(turn.results))]
        else:
            spelled.append(turn)
    return spelled


def _outputs(results: Sequence[Result]) -> str:
    return "\n".join(f"{r.call.name}({r.call.arguments}) returned: {r.output}" for r in results)
