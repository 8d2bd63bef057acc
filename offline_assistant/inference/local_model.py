"""The Model seam, on a GGUF file in this process."""

import threading
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import psutil

from offline_assistant.errors import ProductError, PromptTooLong
from offline_assistant.inference import guidance
from offline_assistant.inference.call_syntax import InvalidCall
from offline_assistant.inference.calling import CallJudge
from offline_assistant.inference.chat_format import ChatFormat
from offline_assistant.inference.decoder import Context, Decoder, Job
from offline_assistant.inference.llama_context import LlamaContext, LlamaWeights
from offline_assistant.inference.model import Done, Piece, Request, Sampling
from offline_assistant.inference.vocabulary import Vocabulary
from offline_assistant.inference.writer import Plan, Writer

# Ends a model that loops, when the request sets no limit of its own.
DEFAULT_MAX_TOKENS = 4096
_CALL_ATTEMPTS = 3
# Yields what is written; returns the end, and the log-odds of a call or cell where the plan asked for them.
_Pass = Generator[Piece, None, tuple[Done, float | None]]


class LocalModel:
    def __init__(
        self, name: str, weights: LlamaWeights, context: Context, sampling: Sampling, template: str | None
    ) -> None:
        self.name = name
        self.context_size = context.size
        self._weights = weights
        self._sampling = sampling
        self._format = ChatFormat(Vocabulary(weights.handle), template)
        self.picks_tools_well = not self._format.family.guided
        self._decoder = Decoder(context, cache_bytes=psutil.virtual_memory().total // 12)

    @classmethod
    def load(
        cls, path: Path, sampling: Sampling, threads: int, context: int | None = None, gpu_layers: int | None = None
    ) -> "LocalModel":
        weights = LlamaWeights(path, gpu_layers)
        memory = LlamaContext(weights, context or weights.default_context(), threads)
        return cls(path.stem, weights, memory, sampling, weights.chat_template)

    def count_text(self, text: str) -> int:
        vocabulary = self._format.vocabulary
        return len(vocabulary.tokenize(vocabulary.escape(text)))

    def count_prompt(self, request: Request) -> int:
        judge = self._judge(request)
        calling = len(self._format.calling_plan(request, judge).prompt) if judge else 0
        return max(calling, len(self._format.answering_plan(request).prompt))

    def reply(self, request: Request, cancel: threading.Event) -> Iterator[Piece]:
        done = Done()
        if judge := self._judge(request):
            done, odds = yield from self._write_validly(
                request, self._format.calling_plan(request, judge), cancel, done
            )
            verdict = judge.judge(done.calls, odds)
            if verdict.calls or done.cut_short:
                yield replace(done, calls=verdict.calls)
                return
            # The call that was turned down is no part of the reply, nor of its budget.
            done = replace(done, completion_tokens=0)
            if verdict.missing:
                request = replace(request, turns=[*request.turns, guidance.asking_for(verdict.missing)])
        done, _ = yield from self._write_validly(request, self._format.answering_plan(request), cancel, done)
        yield done

    def forget(self, owner: str | None) -> None:
        self._decoder.forget(owner)

    def close(self) -> None:
        self._decoder.close()
        self._weights.close()

    def _judge(self, request: Request) -> CallJudge | None:
        judge = CallJudge(request) if self._format.family.guided and request.callable_functions else None
        return judge if judge and judge.functions else None

    def _write_validly(self, request: Request, plan: Plan, cancel: threading.Event, before: Done) -> _Pass:
        """Where the grammar covers a schema only in part, a call can be invalid; then draw another."""
        for attempt in range(_CALL_ATTEMPTS):
            try:
                return (yield from self._write(request, plan, cancel, before))
            except InvalidCall as error:
                invalid = error
                plan = replace(plan, may_answer=False, threshold=None)
                request = replace(request, sampling=Sampling(temperature=1.0, seed=attempt))
        raise ProductError(str(invalid))

    def _write(self, request: Request, plan: Plan, cancel: threading.Event, before: Done) -> _Pass:
        room = self.context_size - len(plan.prompt)
        if room < 1:
            raise PromptTooLong(len(plan.prompt), self.context_size - 1)
        budget = request.max_tokens or DEFAULT_MAX_TOKENS + plan.thinking_tokens
        pieces: SimpleQueue[Piece | Exception | None] = SimpleQueue()
        writer = Writer(
            self._format.vocabulary, request, plan, self._text_sampling(request), min(room, budget), pieces.put
        )
        abandoned = threading.Event()
        job = Job(
            writer.program(), pieces.put, lambda: cancel.is_set() or abandoned.is_set(), request.owner, plan.checkpoints
        )
        self._decoder.submit(job)
        try:
            while (piece := pieces.get()) is not None:
                if isinstance(piece, Exception):
                    raise piece
                yield piece
        finally:
            abandoned.set()
        done = Done(
            calls=tuple(map(self._format.as_requested, writer.calls)),
            cut_short=writer.cut_short,
            prompt_tokens=before.prompt_tokens + len(plan.prompt),
            cached_tokens=before.cached_tokens + (job.cached_tokens or 0),
            completion_tokens=before.completion_tokens + writer.written,
            thinking_tokens=before.thinking_tokens + writer.thought,
        )
        return done, writer.odds

    def _text_sampling(self, request: Request) -> Sampling:
        asked, default = request.sampling, self._sampling
        if asked.temperature is not None:
            return replace(asked, top_k=default.top_k)
        top_p = default.top_p if asked.top_p is None else asked.top_p
        return replace(asked, temperature=default.temperature, top_p=top_p, top_k=default.top_k)
