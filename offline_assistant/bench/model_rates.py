"""Times the chat model: reading and writing by threads, depth and concurrency, and the first token."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from offline_assistant.bench.report import Result
from offline_assistant.inference.decoder import Part
from offline_assistant.inference.llama_context import LlamaContext
from offline_assistant.inference.llama_weights import LlamaWeights
from offline_assistant.inference.local_model import LocalModel
from offline_assistant.inference.model import Request, Sampling, Turn
from offline_assistant.inference.scheduler import MAX_BATCH, SLOTS

PROMPT_TOKENS, GENERATED_TOKENS = 128, 32
DEPTHS = (512, 2048)
_ANY_TOKEN = 100


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def model_rates(path: Path, gpu_layers: int | None, threads: int, size: int, repeats: int) -> Iterator[Result]:
    """On the CPU with `gpu_layers` of 0. Depths that `size` has no room for are left out."""
    weights = LlamaWeights.placed(path, size, gpu_layers)
    device = "CPU" if gpu_layers == 0 else "GPU"
    context = LlamaContext(weights, size, threads)
    with closing(LocalModel("", weights, context, Sampling(), weights.chat_template)) as model:
        _read(context, 0, PROMPT_TOKENS)  # The first batch pays for bringing the weights into memory.
        for count in sorted({1, max(1, threads // 2), threads} if device == "CPU" else {threads}):
            context.use_threads(count)
            setting = f"{device}, all threads" if count == threads else f"{device}, threads {count}"
            yield from _at_depth(context, 0, setting, repeats)
        filled = 0
        for depth in (depth for depth in DEPTHS if depth + PROMPT_TOKENS <= size):
            _read(context, filled, depth - filled)
            yield from _at_depth(context, filled := depth, f"{device}, depth {depth}", repeats)
        for count in (2, SLOTS):
            values = [count * GENERATED_TOKENS / _write_afresh(context, count) for _ in range(repeats)]
            yield Result(measure="Generation", setting=f"{device}, {count} at once", unit="tokens/s", values=values)
        _clear(context)
        yield from _first_tokens(model, device, repeats)


def _at_depth(context: LlamaContext, depth: int, setting: str, repeats: int) -> Iterator[Result]:
    """Leaves the context at that depth."""
    if not depth:
        _clear(context)
    state = context.save(0) if depth else None

    def rate(tokens: int, action: Callable[[], None]) -> float:
        seconds = seconds_of(action)
        _clear(context)
        if state is not None:
            context.restore(0, state)
        return tokens / seconds

    for measure, tokens, action in (
        ("Prompt", PROMPT_TOKENS, partial(_read, context, depth, PROMPT_TOKENS)),
        ("Generation", GENERATED_TOKENS, partial(_write, context, depth, 1)),
    ):
        values = [rate(tokens, action) for _ in range(repeats)]
        yield Result(measure=measure, setting=setting, unit="tokens/s", values=values)


def _first_tokens(model: LocalModel, device: str, repeats: int) -> Iterator[Result]:
    fresh, later = [], []
    for round in range(repeats):
        turns = [Turn("user", f"{round}. " + "The harbour opens at six and shuts at dusk. " * 24)]
        fresh.append(_milliseconds(model, turns))
        later.append(_milliseconds(model, [*turns, Turn("assistant", "I see."), Turn("user", "When does it open?")]))
    yield Result(measure="First token", setting=f"{device}, a new thread", unit="ms", values=fresh)
    yield Result(measure="First token", setting=f"{device}, its follow-up", unit="ms", values=later)


def _milliseconds(model: LocalModel, turns: list[Turn]) -> float:
    return 1000 * seconds_of(lambda: list(model.reply(Request(turns=turns, max_tokens=1), threading.Event())))


def _read(context: LlamaContext, start: int, count: int) -> None:
    for position in range(start, start + count, MAX_BATCH):
        length = min(MAX_BATCH, start + count - position)
        context.decode([Part(0, position, range(_ANY_TOKEN, _ANY_TOKEN + length), 1)])


def _write(context: LlamaContext, start: int, sequences: int) -> None:
    for step in range(GENERATED_TOKENS):
        context.decode([Part(slot, start + step, [_ANY_TOKEN + step + slot], 1) for slot in range(sequences)])


def _write_afresh(context: LlamaContext, sequences: int) -> float:
    _clear(context)
    return seconds_of(partial(_write, context, 0, sequences))


def _clear(context: LlamaContext) -> None:
    for slot in range(SLOTS):
        context.truncate(slot, 0)
