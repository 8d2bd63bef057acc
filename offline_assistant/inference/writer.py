"""Writes one reply, token by token: a thought, text, and then calls or a cell."""

import json
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from offline_assistant.errors import ProductError
from offline_assistant.inference.call_syntax import CallSyntax
from offline_assistant.inference.decoder import Logits, Program
from offline_assistant.inference.model import CODE, Call, Code, Piece, Request, Sampling, Text
from offline_assistant.inference.sampler import Sampler
from offline_assistant.inference.schemas import enforce
from offline_assistant.inference.template import END_THINK
from offline_assistant.inference.text_stream import TextStream
from offline_assistant.inference.vocabulary import Vocabulary

OPEN_CELL, CLOSE_CELL = "```python\n", "\n```"
# A reply that would start so is a cell whose fence the model forgot.
_BARE_CODE = ("df", "import")
_LOOP_TOKENS = 512
Steps = Generator[list[int], Logits, None]


@dataclass(frozen=True)
class Plan:
    """What one pass over one prompt may write."""

    prompt: list[int]
    checkpoints: tuple[int, ...] = ()
    text: str = ""  # The prompt, for people to read.
    syntax: CallSyntax | None = None
    may_answer: bool = True
    may_open_cell: bool = False
    # The log-odds of the opener's first token above which the reply is a call or a cell, and below which it is not.
    threshold: float | None = None
    thinking_tokens: int = 0


class _OutOfTokens(Exception):
    pass


class Writer:
    def __init__(
        self,
        vocabulary: Vocabulary,
        request: Request,
        plan: Plan,
        text_sampling: Sampling,
        max_tokens: int,
        emit: Callable[[Piece], None],
    ) -> None:
        self._vocabulary, self._request, self._plan, self._emit = vocabulary, request, plan, emit
        self._max_tokens = max_tokens
        self._text_sampler = Sampler(text_sampling, vocabulary.size)
        self._exact_sampler = Sampler(
            replace(request.sampling, frequency_penalty=0, presence_penalty=0), vocabulary.size
        )
        self._logits: Logits
        self._tokens: list[int] = []
        self.written = self.thought = 0
        self.calls: tuple[Call, ...] = ()
        self.cut_short = False
        self.odds: float | None = None

    def program(self) -> Program:
        self._logits = yield self._plan.prompt
        try:
            if self._plan.thinking_tokens:
                yield from self._think()
                self.thought = self.written
            yield from self._reply()
        except _OutOfTokens:
            self.cut_short = True

    def _reply(self) -> Steps:
        plan, syntax = self._plan, self._plan.syntax
        must_call = not plan.may_answer
        if plan.threshold is not None:
            opener = syntax.family.opener if syntax else OPEN_CELL
            firsts = {self._vocabulary.tokenize(opener)[0], self._vocabulary.continuation(opener)[0]}
            firsts |= {self._vocabulary.continuation(start)[0] for start in (() if syntax else _BARE_CODE)}
            self.odds = max(_log_odds(self._logits, token) for token in firsts)
            must_call = self.odds > plan.threshold
            if not must_call and not plan.may_answer:
                return
        if must_call and syntax:
            yield from self._write_calls(syntax)
        elif must_call:
            yield from self._append(self._vocabulary.continuation(OPEN_CELL))
            yield from self._write_cell("")
        elif self._request.answer_schema is not None:
            yield from self._write_json()
        else:
            yield from self._write_text()

    def _think(self) -> Steps:
        thought = TextStream([END_THINK])
        for _ in range(self._plan.thinking_tokens):
            self._logits[list(self._vocabulary.ends)] = -np.inf
            token = self._text_sampler.pick(self._logits)
            thought.feed(self._vocabulary.piece(token))
            yield from self._append([token])
            if thought.marker:
                break
        yield from self._append(self._vocabulary.continuation("\n\n" if thought.marker else f"\n{END_THINK}\n\n"))

    def _write_text(self) -> Steps:
        vocabulary, syntax = self._vocabulary, self._plan.syntax
        opener = syntax.family.opener if syntax else ""
        opener_token = vocabulary.specials.get(opener)
        spelled = opener if opener_token is None else ""
        # An opener that is ordinary JSON means a call only at the very start.
        opening = spelled if spelled.startswith("{") else None
        markers = [*self._request.stop, *[spelled] * (not opening), *[OPEN_CELL] * self._plan.may_open_cell]
        text = TextStream([marker for marker in markers if marker], opening_marker=opening)
        banned = vocabulary.markup_tokens[vocabulary.markup_tokens != opener_token]
        try:
            while True:
                self._logits[banned] = -np.inf
                token = self._text_sampler.pick(self._logits)
                if token in vocabulary.ends:
                    return
                if token != opener_token:
                    self._show(Text, text.feed(vocabulary.piece(token)))
                if text.marker in self._request.stop:
                    self.written += 1
                    return
                yield from self._append([token])
                if token == opener_token or text.marker:
                    break
        finally:
            self._show(Text, text.finish())
        if text.marker == OPEN_CELL:
            yield from self._write_cell(text.after_marker)
        elif syntax:
            yield from self._write_calls(syntax, opener + text.after_marker)

    def _write_cell(self, start: str) -> Steps:
        stream, pieces = TextStream([CLOSE_CELL]), []
        data, tokens = start.encode(), list[int]()
        while True:
            pieces.append(stream.feed(data))
            self._show(Code, pieces[-1])
            if stream.marker:  # The closing token needs no step of its own.
                self.written += len(tokens)
                break
            if tokens:
                yield from self._append(tokens)
            self._logits[self._vocabulary.markup_tokens] = -np.inf
            if (token := self._exact_sampler.pick(self._logits)) in self._vocabulary.ends:
                break
            data, tokens = self._vocabulary.piece(token), [token]
        self.calls = (Call(CODE, "".join(pieces)),)

    def _write_calls(self, syntax: CallSyntax, begun: str = "") -> Steps:
        matcher = self._matcher(f"start: calls\n{syntax.grammar()}")
        tokens = self._vocabulary.continuation(begun)
        if matcher.validate_tokens(tokens) < len(tokens):  # The opener's last token ran on into something else.
            begun = syntax.family.opener
            tokens = self._vocabulary.continuation(begun)
        matcher.consume_tokens(tokens)
        written = bytearray(begun.encode())
        yield from self._follow(matcher, self._exact_sampler, written.extend)
        self.calls = syntax.parse(written.decode(errors="replace")) or ()

    def _write_json(self) -> Steps:
        syntax = self._plan.syntax
        schema = enforce(self._request.answer_schema or {})
        matchers = [self._matcher(f"start: %json {json.dumps(schema.grammar)}")]
        matchers += [self._matcher(f"start: calls\n{syntax.grammar()}")] if syntax else []
        answer, written = matchers[0], bytearray()
        # Some families' calls start as an answer may, so follow both until the model has chosen.
        while len(matchers) > 1:
            token = self._pick(self._exact_sampler, np.logical_or(*map(self._allowed, matchers)))
            if token in self._vocabulary.ends:
                matchers = [answer]
                break
            matchers = [matcher for matcher in matchers if matcher.try_consume_tokens([token])]
            written += self._vocabulary.piece(token)
            yield from self._append([token])
        if syntax and matchers[0] is not answer:
            yield from self._follow(matchers[0], self._exact_sampler, written.extend)
            self.calls = syntax.parse(written.decode(errors="replace")) or ()
            return
        text = TextStream((), trim=False)
        self._show(Text, text.feed(bytes(written)))
        yield from self._follow(answer, self._exact_sampler, lambda data: self._show(Text, text.feed(data)))

    def _allowed(self, matcher: LLMatcher) -> NDArray[np.uint8]:
        mask = np.frombuffer(matcher.compute_bitmask(), np.uint8)
        return np.unpackbits(mask, count=self._vocabulary.size, bitorder="little")

    def _pick(self, sampler: Sampler, allowed: NDArray[Any]) -> int:
        return sampler.pick(np.where(allowed, self._logits, -np.inf))

    def _matcher(self, lark: str) -> LLMatcher:
        return LLMatcher(self._vocabulary.for_grammars, LLMatcher.grammar_from_lark(lark), log_level=0)

    def _follow(self, matcher: LLMatcher, sampler: Sampler, take: Callable[[bytes], None]) -> Steps:
        """Write until the grammar is satisfied. Tokens that it forces cost no model step of their own."""
        tokens: list[int] = []
        while True:
            forced = matcher.compute_ff_tokens()
            matcher.consume_tokens(forced)
            tokens += forced
            take(b"".join(map(self._vocabulary.piece, tokens[: self._max_tokens - self.written])))
            allowed = self._allowed(matcher) if not matcher.is_stopped() else np.zeros(0)
            if matcher.is_error():
                raise ProductError(f"The schema's grammar failed: {matcher.get_error().splitlines()[0]}")
            if matcher.is_stopped() and self.written + len(tokens) <= self._max_tokens:
                self.written += len(tokens)
                return
            if tokens:
                yield from self._append(tokens)
            token = self._pick(sampler, allowed)
            if token in self._vocabulary.ends:
                return
            matcher.consume_token(token)
            tokens = [token]

    def _append(self, tokens: list[int]) -> Steps:
        self.written = min(self.written + len(tokens), self._max_tokens)
        self._tokens += tokens
        if self.written == self._max_tokens or (self._request.max_tokens is None and _is_looping(self._tokens)):
            raise _OutOfTokens
        self._logits = yield tokens

    def _show(self, kind: type[Text | Code], text: str) -> None:
        if text:
            self._emit(kind(text))


def _is_looping(tokens: list[int]) -> bool:
    """Whether the last `_LOOP_TOKENS` are nothing but one passage, three or more times over."""
    if len(tokens) < _LOOP_TOKENS or len(tokens) % 16:
        return False
    tail = tokens[-_LOOP_TOKENS:]
    return any(tail[period:] == tail[:-period] for period in range(1, _LOOP_TOKENS // 3 + 1))


def _log_odds(logits: Logits, token: int) -> float:
    others = np.delete(logits, token)
    return float(logits[token] - others.max() - np.log(np.exp(others - others.max()).sum()))
