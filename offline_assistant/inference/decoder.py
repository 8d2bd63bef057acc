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
from offline_assistant.inference import scheduler
from offline_assistant.inference.prefix_cache import PrefixCache
from offline_assistant.inference.prefix_cache import State as State

Logits = NDArray[np.float32]
# Yields tokens to append, the prompt first, and is sent the logits that follow them. It runs on the decoder's thread.
Program = Generator[list[int], Logits, None]
# State is not worth a copy to save evaluating fewer tokens than this.
_WORTH_SAVING = 16


@dataclass(frozen=True)
class Part:
    slot: int
    position: int
    tokens: Sequence[int]
    wants_logits: bool


class Context(Protocol):
    size: int
    can_rewind: bool

    def decode(self, parts: Sequence[Part]) -> list[Logits | None]:
        """The logits after each part that wants them. They may be changed, and last until the next call."""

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
    tokens: list[int] = field(default_factory=list)
    cached_tokens: int | None = None


@dataclass(eq=False)
class _Slot:
    index: int
    evaluated: list[int] = field(default_factory=list)
    owner: str = ""
    job: Job | None = None


class Decoder:
    def __init__(self, context: Context, cache_bytes: int) -> None:
        self._context = context
        self._cache = PrefixCache(cache_bytes, context.can_rewind)
        self._slots = [_Slot(index) for index in range(scheduler.SLOTS)]
        self._waiting: deque[Job] = deque()
        self._to_forget: deque[str | None] = deque()
        self._wake = threading.Event()
        self._closing = False
        self._tokens_per_second = 32.0
        self._thread = threading.Thread(target=self._work, name="decoder", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        """`job.on_end` is called once, on the decoder's thread. The program must keep within the context's size."""
        job.tokens = list(next(job.program))
        self._waiting.append(job)
        self._wake.set()

    def forget(self, owner: str | None) -> None:
        self._to_forget.append(owner)
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        self._context.close()

    def _work(self) -> None:
        while True:
            self._wake.clear()
            try:
                self._drop_unwanted()
                if self._closing:
                    return
                self._seat_jobs()
                if self._live():
                    self._step()
                else:
                    self._wake.wait()
            except Exception as error:  # After a failed batch no slot's state can be trusted.
                for slot in self._slots:
                    self._truncate(slot, 0)
                    self._end(slot, error)

    def _live(self) -> list[tuple[_Slot, Job]]:
        return [(slot, slot.job) for slot in self._slots if slot.job]

    def _drop_unwanted(self) -> None:
        for slot, job in self._live():
            if self._closing or job.is_cancelled():
                self._end(slot, Cancelled())
        for job in list(self._waiting):
            if self._closing or job.is_cancelled():
                self._waiting.remove(job)
                job.on_end(Cancelled())
        while self._to_forget:
            owner = self._to_forget.popleft()
            self._cache.forget(owner)
            for slot in self._slots:
                if not slot.job and owner in (None, slot.owner):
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
        if sum(len(slot.job.tokens if slot.job else slot.evaluated) for slot in self._slots) > self._context.size:
            self._evict_idle()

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
            snapshot, length = found
            self._truncate(slot, 0)
            kept = length if self._context.restore(slot.index, snapshot.state) else 0
            slot.evaluated = job.tokens[:kept]
        self._truncate(slot, kept)
        slot.owner = job.owner
        if job.cached_tokens is None:
            job.cached_tokens = kept

    def _step(self) -> None:
        live = self._live()
        pending = [self._next_stop(slot, job) - len(slot.evaluated) for slot, job in live]
        size = scheduler.batch_size(self._tokens_per_second, others_are_streaming=1 in pending)
        parts = []
        for (slot, job), share in zip(live, scheduler.share_batch(pending, size), strict=True):
            start = len(slot.evaluated)
            parts.append(Part(slot.index, start, job.tokens[start : start + share], start + share == len(job.tokens)))
        started = time.perf_counter()
        results = self._context.decode(parts)
        if sum(pending) >= size:
            self._tokens_per_second = size / (time.perf_counter() - started)
        for (slot, job), part, logits in zip(live, parts, results, strict=True):
            slot.evaluated += part.tokens
            if not self._context.can_rewind and len(slot.evaluated) in job.checkpoints:
                self._save(slot)
            if logits is not None:
                try:
                    job.tokens += job.program.send(logits)
                except StopIteration:
                    self._end(slot, None)
                except Exception as error:
                    self._end(slot, error)

    def _next_stop(self, slot: _Slot, job: Job) -> int:
        ahead = () if self._context.can_rewind else (point for point in job.checkpoints if point > len(slot.evaluated))
        return min([*ahead, len(job.tokens)])

    def _end(self, slot: _Slot, error: Exception | None) -> None:
        job, slot.job = slot.job, None
        if job:
            job.on_end(error)

    def _evict_idle(self) -> None:
        for slot in self._slots:
            if not slot.job:
                self._evict(slot)

    def _evict(self, slot: _Slot) -> None:
        if len(slot.evaluated) >= _WORTH_SAVING:
            self._save(slot)
        self._truncate(slot, 0)

    def _save(self, slot: _Slot) -> None:
        self._cache.add(slot.evaluated, self._context.save(slot.index), slot.owner)

    def _truncate(self, slot: _Slot, length: int) -> None:
        self._context.truncate(slot.index, length)
        del slot.evaluated[length:]
