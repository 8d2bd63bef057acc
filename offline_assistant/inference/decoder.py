"""The one thread that drives the model: it seats jobs in slots, and evaluates them together."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from offline_assistant.errors import Cancelled
from offline_assistant.inference import scheduler, speculation
from offline_assistant.inference.prefix_cache import PrefixCache, common_length
from offline_assistant.inference.state_files import State

Logits = NDArray[np.float32]
# Yields tokens to append, the prompt first, and is sent the logits that follow them. It runs on the decoder's thread.
Program = Generator[list[int], Logits, None]
# State is not worth a copy to save evaluating fewer tokens than this.
_WORTH_SAVING = 16
_PERSIST_AFTER_SECONDS = 3


@dataclass(frozen=True)
class Part:
    slot: int
    position: int
    tokens: Sequence[int]
    outputs: int  # How many of its last tokens want the logits that follow them.


class Context(Protocol):
    size: int
    can_rewind: bool

    def decode(self, parts: Sequence[Part]) -> list[list[Logits]]:
        """The logits that each part wants. They may be changed, and last until the next call."""

    def truncate(self, slot: int, length: int) -> None:
        """Keep a slot's first tokens. Without `can_rewind`, `length` is all of them or none."""

    def save(self, slot: int) -> State: ...

    def restore(self, slot: int, state: State) -> bool: ...

    def close(self) -> None: ...


@dataclass(eq=False)
class Job:
    program: Program
    on_end: Callable[[Exception | None], None]
    is_cancelled: Callable[[], bool]
    owner: str = ""
    # Prompt lengths at which later prompts are likely to branch off.
    checkpoints: Sequence[int] = ()
    # Told how many of the prompt's tokens are done, and how many of those came from the cache.
    on_progress: Callable[[int, int], None] = lambda done, cached: None
    # Drafts change the shape of batches, and so the last bits of the logits, with the machine's timing.
    may_draft: bool = True
    # It only brings the prompt, less its last token, into the cache, and gives way to any other job.
    is_background: bool = False
    tokens: list[int] = field(default_factory=list)
    prompt_length: int = 0
    cached_tokens: int | None = None


@dataclass(eq=False)
class _Slot:
    index: int
    evaluated: list[int] = field(default_factory=list)
    owner: str = ""
    job: Job | None = None


class Decoder:
    def __init__(self, context: Context, cache: PrefixCache) -> None:
        self._context, self._cache = context, cache
        self._slots = [_Slot(index) for index in range(scheduler.SLOTS)]
        self._waiting: deque[Job] = deque()
        self._to_forget: deque[str] = deque()
        self._drafter = speculation.Drafter()
        self._wake = threading.Event()
        self._closing = False
        self.reading, self.writing = scheduler.Rate(), scheduler.Rate()
        self._thread = threading.Thread(target=self._work, name="decoder", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        """`job.on_end` is called once, on the decoder's thread. The program must keep within the context's size."""
        job.tokens = list(next(job.program))
        job.prompt_length = len(job.tokens)
        self._waiting.append(job)
        self._wake.set()

    def forget(self, owner: str) -> None:
        """Saved state is gone on return, and the slots' before the next batch."""
        self._to_forget.append(owner)
        self._cache.forget(owner)
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        self._cache.close()
        self._context.close()

    def _work(self) -> None:
        while not self._closing:
            self._wake.clear()
            try:
                self._drop_unwanted()
                self._seat_jobs()
                if self._live():
                    self._step()
                elif not self._waiting and not self._closing and not self._wake.wait(_PERSIST_AFTER_SECONDS):
                    self._save_owned()
                    self._cache.persist()
                    self._wake.wait()
            except Exception as error:  # After a failed batch no slot's state can be trusted.
                for slot in self._slots:
                    self._truncate(slot, 0)
                    self._end(slot, error)
        self._drop_unwanted()
        self._save_owned()

    def _live(self) -> list[tuple[_Slot, Job]]:
        return [(slot, slot.job) for slot in self._slots if slot.job]

    def _drop_unwanted(self) -> None:
        waiting = list(self._waiting.copy())
        has_real_work = any(not job.is_background for job in (*waiting, *(job for _, job in self._live())))

        def is_unwanted(job: Job) -> bool:
            return self._closing or job.is_cancelled() or (job.is_background and has_real_work)

        for slot, job in self._live():
            if is_unwanted(job):
                self._end(slot, Cancelled())
        for job in filter(is_unwanted, waiting):
            self._waiting.remove(job)
            job.on_end(Cancelled())
        while self._to_forget:
            owner = self._to_forget.popleft()
            self._cache.forget(owner)
            for slot in self._slots:
                if slot.owner == owner:
                    slot.owner = ""
                    if not slot.job:
                        self._truncate(slot, 0)

    def _seat_jobs(self) -> None:
        while len(live := self._live()) > 1 and sum(len(job.tokens) for _, job in live) > self._context.size:
            slot, job = min(live, key=lambda pair: len(pair[1].tokens))
            slot.job = None
            self._evict(slot)
            self._waiting.appendleft(job)
        while self._waiting and scheduler.has_room(
            [len(job.tokens) for _, job in self._live()], len(self._waiting[0].tokens), self._context.size
        ):
            self._seat(self._waiting.popleft())
        if self._room() < 0:
            self._evict_idle()

    def _room(self) -> int:
        """An idle slot's tokens take room too."""
        return self._context.size - sum(len(slot.job.tokens if slot.job else slot.evaluated) for slot in self._slots)

    def _seat(self, job: Job) -> None:
        idle = [slot for slot in self._slots if not slot.job]
        slot = max(idle, key=lambda slot: self._cache.reusable(slot.evaluated, job.tokens))
        slot.job = job
        kept = self._cache.reusable(slot.evaluated, job.tokens)
        found = self._cache.find(job.tokens, better_than=kept)
        # Idle sequences would slow attention for the live ones, and take the room for the restored state.
        self._evict_idle()
        if len(slot.evaluated) - kept >= _WORTH_SAVING:
            self._save(slot)
        if found:
            state, length = found
            self._truncate(slot, 0)
            kept = length if self._context.restore(slot.index, state) else 0
            slot.evaluated = job.tokens[:kept]
        self._truncate(slot, kept)
        slot.owner = job.owner
        if job.cached_tokens is None:
            job.cached_tokens = kept
        self._report(slot, job)

    def _step(self) -> None:
        live = self._live()
        pending = [self._next_stop(slot, job) - len(slot.evaluated) for slot, job in live]
        must_be_brief = 1 in pending or any(job.is_background for _, job in live)
        shares = scheduler.share_batch(pending, scheduler.batch_size(self.reading.per_second, must_be_brief))
        guessed = self._guess(live, pending)
        draft = self._drafter.worth_drafting(guessed, pending[0])[: max(0, self._room())]
        parts = []
        for (slot, job), share in zip(live, shares, strict=True):
            start = len(slot.evaluated)
            outputs = (start + share == len(job.tokens)) + len(draft)
            parts.append(Part(slot.index, start, [*job.tokens[start : start + share], *draft], outputs))
        is_writing = all(len(job.tokens) > job.prompt_length for _, job in live)
        lengths = [len(job.tokens) for _, job in live]
        started = time.perf_counter()
        results = self._context.decode(parts)
        seconds = time.perf_counter() - started
        for (slot, job), part, logits in zip(live, parts, results, strict=True):
            slot.evaluated += part.tokens
            if not self._context.can_rewind and len(slot.evaluated) in job.checkpoints:
                self._save(slot)
            self._report(slot, job)
            self._feed(slot, job, logits)
        self._drafter.learn_outcome(guessed, live[0][1].tokens)
        if is_writing:
            self.writing.add(sum(len(job.tokens) for _, job in live) - sum(lengths), seconds)
            if len(parts) == 1:
                self._drafter.learn_cost(len(parts[0].tokens), seconds)
        elif sum(shares) >= scheduler.LEAST_BATCH:
            self.reading.add(sum(shares), seconds)

    def _guess(self, live: Sequence[tuple[_Slot, Job]], pending: Sequence[int]) -> speculation.Guess:
        """Only for a reply that is written alone: several already fill a batch."""
        (slot, job), *others = live
        is_writing = len(slot.evaluated) >= job.prompt_length and pending[0] <= speculation.MAX_DRAFT
        may_draft = is_writing and job.may_draft and self._context.can_rewind and not others
        return speculation.guess(job.tokens) if may_draft else speculation.Guess()

    def _feed(self, slot: _Slot, job: Job, logits: Sequence[Logits]) -> None:
        """Gives the program its logits, and those after each drafted token for as long as it picks the same."""
        first = len(slot.evaluated) - len(logits) + 1
        try:
            while first <= len(job.tokens) <= len(slot.evaluated) and (
                job.tokens[first:] == slot.evaluated[first : len(job.tokens)]
            ):
                job.tokens += job.program.send(logits[len(job.tokens) - first])
        except StopIteration:
            self._end(slot, None)
        except Exception as error:
            self._end(slot, error)
        if len(logits) > 1:
            self._truncate(slot, first + common_length(slot.evaluated[first:], job.tokens[first:]))

    def _report(self, slot: _Slot, job: Job) -> None:
        job.on_progress(min(len(slot.evaluated), job.prompt_length), job.cached_tokens or 0)
        if job.is_background and len(slot.evaluated) >= len(job.tokens) - 1:
            self._end(slot, None)

    def _next_stop(self, slot: _Slot, job: Job) -> int:
        ahead = () if self._context.can_rewind else (point for point in job.checkpoints if point > len(slot.evaluated))
        return min([*ahead, len(job.tokens) - job.is_background])

    def _end(self, slot: _Slot, error: Exception | None) -> None:
        job, slot.job = slot.job, None
        if job:
            job.on_end(error)

    def _evict_idle(self) -> None:
        for slot in self._slots:
            if not slot.job:
                self._evict(slot)

    def _evict(self, slot: _Slot) -> None:
        self._save(slot)
        self._truncate(slot, 0)

    def _save_owned(self) -> None:
        for slot in self._slots:
            if slot.owner:
                self._save(slot)

    def _save(self, slot: _Slot) -> None:
        if len(slot.evaluated) >= _WORTH_SAVING and not self._cache.holds(slot.evaluated, slot.owner):
            self._cache.add(slot.evaluated, self._context.save(slot.index), slot.owner)

    def _truncate(self, slot: _Slot, length: int) -> None:
        self._context.truncate(slot.index, length)
        del slot.evaluated[length:]
