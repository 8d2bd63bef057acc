"""Decides whether a guided model's reply is a function call, from its logits and from what it wrote."""

from collections.abc import Sequence
from dataclasses import dataclass

from offline_assistant.inference.grounding import Grounding
from offline_assistant.inference.model import Call, Function, Request

# The log-odds of opening a call that it must have: more if the message shares no word with the function,
# and more again in step with the share of its required values that nobody said.
_ON_TOPIC, _OFF_TOPIC = -1.0, 1.35
_SOME_INVENTED, _ALL_INVENTED = 1.8, 2.4


@dataclass(frozen=True)
class Verdict:
    calls: tuple[Call, ...] = ()
    missing: tuple[str, ...] = ()  # The function fits, but the user must first give these.


class CallJudge:
    def __init__(self, request: Request) -> None:
        self._grounding = Grounding(request)
        self._is_required = request.choice == "required" and not request.may_run_code
        offered = request.callable_functions
        self.functions = offered if self._is_required else self._grounding.still_needed(offered)

    @property
    def threshold(self) -> float | None:
        """Below this, no call could pass, so none is written."""
        return None if self._is_required else min(map(self._least_odds, self.functions))

    def for_grammar(self) -> list[Function]:
        return [self._grounding.requiring_mentioned(function) for function in self.functions]

    def judge(self, calls: Sequence[Call], odds: float | None) -> Verdict:
        calls = [self._grounding.without_guesses(call) for call in dict.fromkeys(calls)]
        if odds is None or not calls:
            return Verdict(tuple(calls))
        by_name = {function.name: function for function in self.functions}
        least = min(self._least_odds(by_name[call.name]) for call in calls)
        invented = [self._grounding.invented(call) for call in calls]
        required = sum(len(by_name[call.name].parameters.get("required", ())) for call in calls)
        share = sum(map(len, invented)) / max(1, required)
        if odds > max(least, _SOME_INVENTED + (_ALL_INVENTED - _SOME_INVENTED) * share if share else least):
            return Verdict(tuple(calls))
        return Verdict(missing=tuple(invented[0]) if least == _ON_TOPIC else ())

    def _least_odds(self, function: Function) -> float:
        return _ON_TOPIC if self._grounding.is_on_topic(function) else _OFF_TOPIC
