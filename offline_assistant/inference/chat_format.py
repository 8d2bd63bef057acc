"""Turns a request into the prompts, and the rules for each, that suit the model's family."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from offline_assistant.inference import guidance
from offline_assistant.inference.call_syntax import CallSyntax
from offline_assistant.inference.calling import CallJudge
from offline_assistant.inference.families import family_of
from offline_assistant.inference.model import CODE, Call, Function, Request, Turn
from offline_assistant.inference.prefix_cache import common_length
from offline_assistant.inference.template import ChatTemplate, Message
from offline_assistant.inference.vocabulary import Vocabulary
from offline_assistant.inference.writer import Plan

# Where arguments are bare text, a cell is an ordinary call; elsewhere it is a fenced block, never escaped JSON.
_CELL_FUNCTION = Function(
    "run_python_cell",
    "Run Python in a Jupyter notebook and get its output. Variables last between cells. Files are in /mnt/data.",
    {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
)
_NO_REPLY = "…"  # Some templates refuse an empty one.
# The log-odds of opening a cell above which a guided model is made to: it would rather talk first, or guess.
_CELL_ODDS, _ANOTHER_CELL_ODDS = -4.0, 2.0


class ChatFormat:
    def __init__(self, vocabulary: Vocabulary, template_source: str | None) -> None:
        self.vocabulary = vocabulary
        bos, eos = (
            vocabulary.piece(token).decode() if token >= 0 else "" for token in (vocabulary.bos, vocabulary.eos)
        )
        self._template = ChatTemplate(template_source, bos, eos)
        self.family = family_of(self._template.source)

    def calling_plan(self, request: Request, judge: CallJudge) -> Plan:
        """For a guided model. Shown functions, it will not chat, so this prompt serves only to write calls."""
        # Excerpts and files would cost time here, and only distract.
        turns = guidance.results_as_text([Turn(turn.role, turn.text, turn.results) for turn in request.turns])
        plan = self._plan(request, guidance.calling_system_text(request.system, judge.functions), turns)
        return replace(
            plan, syntax=self._syntax(request, judge.for_grammar()), may_answer=False, threshold=judge.threshold
        )

    def answering_plan(self, request: Request) -> Plan:
        turns = [guidance.with_context(turn) for turn in request.turns]
        return self._guided_plan(request, turns) if self.family.guided else self._native_plan(request, turns)

    def as_requested(self, call: Call) -> Call:
        """A parsed call under the name that the seam gives it."""
        return Call(CODE, json.loads(call.arguments)["code"]) if call.name == _CELL_FUNCTION.name else call

    def _native_plan(self, request: Request, turns: Sequence[Turn]) -> Plan:
        cell_is_call = self.family.xml_arguments
        shown = [*request.functions, *[_CELL_FUNCTION] * (request.interpreter and cell_is_call)]
        allowed = [*request.callable_functions, *[_CELL_FUNCTION] * (request.may_run_code and cell_is_call)]
        system = guidance.system_text(request, explain_cells=not cell_is_call)
        turns = turns if cell_is_call else guidance.cells_as_text(turns)
        return replace(
            self._plan(request, system, turns, shown),
            syntax=self._syntax(request, allowed),
            may_answer=request.choice != "required",
            may_open_cell=request.may_run_code and not cell_is_call,
        )

    def _guided_plan(self, request: Request, turns: Sequence[Turn]) -> Plan:
        plan = self._plan(request, guidance.system_text(request, explain_cells=True), guidance.results_as_text(turns))
        last = turns[-1].results[-1] if turns and turns[-1].results else None
        if not request.may_run_code:
            return plan
        if request.choice == "required" or (last and last.failed):
            return replace(plan, may_answer=False)
        # After a cell that worked, a code block in the middle of the answer only shows what was run.
        has_run = last is not None and last.call.name == CODE
        return replace(plan, may_open_cell=not has_run, threshold=_ANOTHER_CELL_ODDS if has_run else _CELL_ODDS)

    def _syntax(self, request: Request, functions: Sequence[Function]) -> CallSyntax | None:
        return CallSyntax(self.family, self.vocabulary.specials, functions, request.parallel) if functions else None

    def _plan(self, request: Request, system: str, turns: Sequence[Turn], functions: Sequence[Function] = ()) -> Plan:
        think = self._template.can_think and request.thinking_tokens > 0
        tools = self.vocabulary.escape([_declaration(function) for function in functions])
        system = self.vocabulary.escape(system)

        def tokens(turns: Sequence[Turn]) -> list[int]:
            messages = self.vocabulary.escape(self._messages(turns))
            prompt = self.vocabulary.tokenize(self._template.render(system, messages, tools, think=think))
            missing_bos = self.vocabulary.adds_bos and prompt[:1] != [self.vocabulary.bos]
            return [self.vocabulary.bos] * missing_bos + prompt

        prompt = tokens(turns)
        # Other threads share the prompt up to their first message; this one's next turn shares all but the reply.
        checkpoints = (common_length(prompt, tokens([Turn("user", "\x01")])), len(prompt) - 1)
        return Plan(prompt, checkpoints, thinking_tokens=request.thinking_tokens * think)

    def _messages(self, turns: Sequence[Turn]) -> list[Message]:
        """Many templates insist that a user speaks first, and that the roles alternate."""
        messages: list[Message] = []
        for turn in turns if turns and turns[0].role == "user" else [Turn("user"), *turns]:
            text = turn.text
            if messages and messages[-1]["role"] == turn.role:
                text = "\n\n".join(filter(None, (messages.pop()["content"], text)))
            elif messages and messages[-1]["role"] == "tool" and turn.role == "user":
                messages.append({"role": "assistant", "content": _NO_REPLY})
            if not turn.results:
                messages.append({"role": turn.role, "content": text or _NO_REPLY * (turn.role == "assistant")})
            for group in [turn.results] if self.family.separator else [(result,) for result in turn.results]:
                if group:
                    ids = [f"call{len(messages) + place:05}"[-9:] for place in range(len(group))]
                    calls = [_tool_call(result.call, id) for result, id in zip(group, ids, strict=True)]
                    messages.append({"role": "assistant", "content": text, "tool_calls": calls})
                    for result, call in zip(group, calls, strict=True):
                        name = call["function"]["name"]
                        messages.append(
                            {"role": "tool", "content": result.output, "tool_call_id": call["id"], "name": name}
                        )
        if messages[-1]["role"] == "assistant":
            messages.append({"role": "user", "content": guidance.GO_ON})
        return messages


def _declaration(function: Function) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}, **function.parameters}
    fields = {"name": function.name, "description": function.description, "parameters": parameters}
    return {"type": "function", "function": fields}


def _tool_call(call: Call, id: str) -> dict[str, Any]:
    arguments: Any
    if call.name == CODE:
        name, arguments = _CELL_FUNCTION.name, {"code": call.arguments}
    else:
        try:
            name, arguments = call.name, json.loads(call.arguments)
        except ValueError:  # A client's own history may hold anything.
            name, arguments = call.name, call.arguments
    arguments = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
