"""Decides what the next batch holds. Plain logic: it never calls the model."""

from collections.abc import Sequence

SLOTS = 4
MAX_BATCH = 512
LEAST_BATCH = 16
_FIRST_RATE = 32
# Room that a newcomer must find beyond its prompt, so that it is not pushed out again at once.
_HEADROOM = 64
_SECONDS_ALONE, _SECONDS_BRIEF = 2.0, 0.25


class Rate:
    """Tokens a second, over about the last few seconds of work."""

    def __init__(self) -> None:
        self._tokens = self._seconds = 0.0

    def add(self, tokens: int, seconds: float) -> None:
        kept = 0.5 ** (seconds / 2)
        self._tokens, self._seconds = self._tokens * kept + tokens, self._seconds * kept + seconds

    @property
    def per_second(self) -> float:
        return self._tokens / self._seconds if self._seconds else 0


def has_room(live_lengths: Sequence[int], length: int, context_size: int) -> bool:
    """Whether a sequence of `length` tokens may join the live ones."""
    needed = sum(live_lengths) + length + _HEADROOM * (len(live_lengths) + 1)
    return not live_lengths or (len(live_lengths) < SLOTS and needed <= context_size)


def batch_size(tokens_per_second: float, must_be_brief: bool) -> int:
    """A batch cannot be interrupted, so its time bounds a cancel, a pause in other streams, and giving way."""
    seconds = _SECONDS_BRIEF if must_be_brief else _SECONDS_ALONE
    return min(
        MAX_BATCH, max(LEAST_BATCH, int((tokens_per_second or _FIRST_RATE) * seconds) // LEAST_BATCH * LEAST_BATCH)
    )


def share_batch(pending: Sequence[int], size: int) -> list[int]:
    """How many of its pending tokens each sequence evaluates: one each, then the rest to the nearest to done."""
    shares = [min(count, 1) for count in pending]
    for index in sorted(range(len(pending)), key=pending.__getitem__):
        shares[index] += max(0, min(pending[index] - shares[index], size - sum(shares)))
    return shares
