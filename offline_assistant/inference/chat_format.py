"""Turns a request into the prompts, and the rules for each, that suit the model's family."""

from collections.abc import Sequence
from dataclasses import replace

from offline_assistant.inference import guidance
from offline_assistant.inference.call_syntax import CallSyntax
from offline_assistant.inference.calling import CallJudge
from offline_assistant.inference.families import family_of
from offline_assistant.inference.messages import CELL_FUNCTION, as_messages, declaration
from offline_assistant.inference.model import Function, Request, Turn
from offline_assistant.inference.prefix_cache import common_length
from offline_assistant.inference.template import ChatTemplate
from offline_assistant.inference.vocabulary import Vocabulary
from offline_assistant.inference.writer import Plan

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
        turns = guidance.for_calling(request.turns)
        plan = self._plan(request, guidance.calling_system_text(request.system, judge.functions), turns)
        return replace(
            plan, syntax=self._syntax(request, judge.for_grammar()), may_answer=False, threshold=judge.threshold
        )

    def answering_plan(self, request: Request) -> Plan:
        turns = guidance.with_context(request, self.family.guided)
        return self._guided_plan(request, turns) if self.family.guided else self._native_plan(request, turns)

    def _native_plan(self, request: Request, turns: Sequence[Turn]) -> Plan:
        cell_is_call = self.family.xml_arguments
        shown = [*request.functions, *[CELL_FUNCTION] * (request.interpreter and cell_is_call)]
        allowed = [*request.callable_functions, *[CELL_FUNCTION] * (request.may_run_code and cell_is_call)]
        system = guidance.system_text(request, explain_cells=not cell_is_call)
        turns = turns if cell_is_call else guidance.cells_as_text(turns, request.may_run_code)
        return replace(
            self._plan(request, system, turns, shown),
            syntax=self._syntax(request, allowed),
            may_answer=request.choice != "required",
            may_open_cell=request.may_run_code and not cell_is_call,
        )

    def _guided_plan(self, request: Request, turns: Sequence[Turn]) -> Plan:
        turns = guidance.results_as_text(turns, request.may_run_code)
        stories = guidance.tells_stories(request) or [False]
        # The examples of cells spoil its reasoning, but once they are in a thread's prefix, they stay.
        is_in_words = all(stories) and request.choice != "required"
        plan = self._plan(request, guidance.system_text(request, explain_cells=not is_in_words), turns)
        if not request.may_run_code:
            return plan
        if request.choice == "required" or guidance.needs_another_cell(request.turns):
            return replace(plan, may_answer=False)
        has_run = guidance.last_cell(request.turns) is not None
        if stories[-1] and not has_run:
            return replace(plan, may_open_cell=True)
        # After a cell that worked, a code block in the middle of the answer only shows what was run.
        return replace(plan, may_open_cell=not has_run, threshold=_ANOTHER_CELL_ODDS if has_run else _CELL_ODDS)

    def _syntax(self, request: Request, functions: Sequence[Function]) -> CallSyntax | None:
        return CallSyntax(self.family, self.vocabulary.specials, functions, request.parallel) if functions else None

    def _plan(self, request: Request, system: str, turns: Sequence[Turn], functions: Sequence[Function] = ()) -> Plan:
        think = self._template.can_think and request.thinking_tokens > 0
        tools = self.vocabulary.escape([declaration(function) for function in functions])
        system = self.vocabulary.escape(system)

        def markup(turns: Sequence[Turn]) -> str:
            return self._template.render(
                system,
                self.vocabulary.escape(as_messages(turns, one_call_a_turn=not self.family.separator)),
                tools,
                think=think,
            )

        def tokens(text: str) -> list[int]:
            prompt = self.vocabulary.tokenize(text)
            missing_bos = self.vocabulary.adds_bos and prompt[:1] != [self.vocabulary.bos]
            return [self.vocabulary.bos] * missing_bos + prompt

        prompt = tokens(text := markup(turns))
        # Other threads share the prompt up to their first message; this one's next turn shares all but the reply.
        checkpoints = (common_length(prompt, tokens(markup([Turn("user", "\x01")]))), len(prompt) - 1)
        return Plan(
            prompt, checkpoints, self.vocabulary.unescape(text), thinking_tokens=request.thinking_tokens * think
        )
