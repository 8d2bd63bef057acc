"""The Model seam, on a GGUF file in this process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from offline_assistant import machine
from offline_assistant.errors import PromptTooLong
from offline_assistant.inference import gguf_files, passes
from offline_assistant.inference.calling import CallJudge
from offline_assistant.inference.chat_format import ChatFormat
from offline_assistant.inference.decoder import Context, Decoder, Job, Program
from offline_assistant.inference.llama_context import YieldingContext
from offline_assistant.inference.llama_weights import LlamaWeights
from offline_assistant.inference.messages import as_requested
from offline_assistant.inference.model import Done, Piece, Reading, Request, Sampling, Turn, Vitals
from offline_assistant.inference.prefix_cache import PrefixCache, common_length
from offline_assistant.inference.state_files import StateFiles
from offline_assistant.inference.vocabulary import Vocabulary
from offline_assistant.inference.writer import Plan, Writer


class LocalModel:
    def __init__(
        self,
        name: str,
        weights: LlamaWeights,
        context: Context,
        sampling: Sampling,
        template: str | None,
        files: StateFiles | None = None,
    ) -> None:
        self.name = name
        self.context_size = context.size
        self._weights, self._device = weights, weights.device
        self._sampling = sampling
        self._format = ChatFormat(Vocabulary(weights.handle), template)
        self.picks_tools_well = not self._format.family.guided
        fingerprint = weights.fingerprint(context.size) if files else ""
        cache = PrefixCache(machine.memory().total // 12, context.can_rewind, files, fingerprint)
        self._decoder = Decoder(context, cache)

    @classmethod
    def load(
        cls,
        path: Path,
        sampling: Sampling,
        threads: int,
        context: int | None = None,
        gpu_layers: int | None = None,
        files: StateFiles | None = None,
    ) -> "LocalModel":
        with ExitStack() as stack:
            weights = LlamaWeights.placed(path, context, gpu_layers)
            stack.callback(weights.close)
            memory = YieldingContext(weights, context or weights.default_context(), threads)
            stack.callback(memory.close)
            model = cls(gguf_files.model_name(path.name), weights, memory, sampling, weights.chat_template, files)
            stack.pop_all()
        return model

    @property
    def vitals(self) -> Vitals:
        return Vitals(self._device, self._decoder.reading.per_second, self._decoder.writing.per_second)

    def count_text(self, text: str) -> int:
        vocabulary = self._format.vocabulary
        return len(vocabulary.tokenize(vocabulary.escape(text)))

    def count_prompt(self, request: Request) -> int:
        return max(len(plan.prompt) for plan in self._plans(request))

    def reply(self, request: Request, cancel: threading.Event) -> Iterator[Piece]:
        return passes.reply(request, self._format.family.guided, partial(self._write, cancel))

    def prepare(self, request: Request, should_stop: Callable[[], bool], *, awaits_message: bool) -> None:
        # What the prompts for two different messages share is what is known already.
        endings = [[Turn("user", text)] for text in ("A", "1")] if awaits_message else [[], []]
        first, second = (self._plans(replace(request, turns=[*request.turns, *ending])) for ending in endings)
        for plan, other in zip(first, second, strict=True):
            prompt = plan.prompt[: common_length(plan.prompt, other.prompt) + 1][: self.context_size]
            ended: SimpleQueue[Exception | None] = SimpleQueue()
            job = Job(_reading(prompt), ended.put, should_stop, request.owner, plan.checkpoints, is_background=True)
            self._decoder.submit(job)
            if error := ended.get():
                raise error

    def forget(self, owner: str) -> None:
        self._decoder.forget(owner)

    def close(self) -> None:
        self._decoder.close()
        self._weights.close()

    def _plans(self, request: Request) -> list[Plan]:
        """The one that a reply needs first comes last, so that after `prepare` it is the one in a slot."""
        judge = passes.judge_for(request, self._format.family.guided)
        return [self._format.answering_plan(request), *([self._format.calling_plan(request, judge)] if judge else [])]

    def _write(
        self, cancel: threading.Event, request: Request, judge: CallJudge | None, must_call: bool
    ) -> passes.Pass:
        plan = self._format.calling_plan(request, judge) if judge else self._format.answering_plan(request)
        if must_call:
            plan = replace(plan, may_answer=False, threshold=None)
        room = self.context_size - len(plan.prompt)
        if room < 1:
            raise PromptTooLong(len(plan.prompt), self.context_size - 1)
        budget = request.max_tokens or passes.DEFAULT_MAX_TOKENS + plan.thinking_tokens
        pieces: SimpleQueue[Piece | Exception | None] = SimpleQueue()
        writer = Writer(
            self._format.vocabulary, request, plan, self._text_sampling(request), min(room, budget), pieces.put
        )
        request.on_prompt(reading := Reading(plan.text, len(plan.prompt)))
        abandoned = threading.Event()
        job = Job(
            writer.program(),
            pieces.put,
            lambda: cancel.is_set() or abandoned.is_set(),
            request.owner,
            plan.checkpoints,
            reading.advance,
            may_draft=request.sampling.seed is None,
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
            calls=tuple(map(as_requested, writer.calls)),
            cut_short=writer.cut_short,
            prompt_tokens=len(plan.prompt),
            cached_tokens=job.cached_tokens or 0,
            completion_tokens=writer.written,
            thinking_tokens=writer.thought,
        )
        return done, writer.odds

    def _text_sampling(self, request: Request) -> Sampling:
        asked, default = request.sampling, self._sampling
        if asked.temperature is not None:
            return replace(asked, top_k=default.top_k)
        top_p = default.top_p if asked.top_p is None else asked.top_p
        return replace(asked, temperature=default.temperature, top_p=top_p, top_k=default.top_k)


def _reading(prompt: list[int]) -> Program:
    yield prompt
