"""The order of a reply's passes over the model, whichever backend makes them."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from offline_assistant.errors import ProductError
from offline_assistant.inference import guidance
from offline_assistant.inference.call_syntax import InvalidCall
from offline_assistant.inference.calling import CallJudge
from offline_assistant.inference.model import Done, Piece, Request, Sampling

# Ends a model that loops, when the request sets no limit of its own.
DEFAULT_MAX_TOKENS = 4096
_CALL_ATTEMPTS = 3
# Yields what is written; returns the end, and the log-odds of a call where a judge needs them.
Pass = Generator[Piece, None, tuple[Done, float | None]]
# Given a judge, it writes only calls. The flag says that an earlier call was invalid, so this must be one too.
Write = Callable[[Request, CallJudge | None, bool], Pass]


def judge_for(request: Request, is_guided: bool) -> CallJudge | None:
    judge = CallJudge(request) if is_guided and request.callable_functions else None
    return judge if judge and judge.functions else None


def reply(request: Request, is_guided: bool, write: Write) -> Iterator[Piece]:
    """A guided model first gets a pass in which it may call; any other decides in the pass in which it answers."""
    before = Done()
    if judge := judge_for(request, is_guided):
        before, odds = yield from _validly(request, judge, write)
        verdict = judge.judge(before.calls, odds)
        if verdict.calls or before.cut_short:
            yield replace(before, calls=verdict.calls)
            return
        if verdict.missing:
            request = replace(request, turns=[*request.turns, guidance.asking_for(verdict.missing)])
    done, _ = yield from _validly(request, None, write)
    # A call that was turned down is no part of the reply, nor of its budget.
    yield replace(
        done,
        prompt_tokens=before.prompt_tokens + done.prompt_tokens,
        cached_tokens=before.cached_tokens + done.cached_tokens,
    )


def _validly(request: Request, judge: CallJudge | None, write: Write) -> Pass:
    """Where the grammar covers a schema only in part, a call can be invalid; then draw another."""
    for attempt in range(_CALL_ATTEMPTS):
        try:
            return (yield from write(request, judge, attempt > 0))
        except InvalidCall as error:
            invalid = error
            request = replace(request, sampling=Sampling(temperature=1.0, seed=attempt))
    raise ProductError(str(invalid))
