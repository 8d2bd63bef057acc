"""Decides what the next batch holds. Plain logic: it never calls the model."""

from collections.abc import Sequence

SLOTS = 4
MAX_BATCH = 512
_LEAST_BATCH = 16
# Room that a newcomer must find beyond its prompt, so that it is not pushed out again at once.
_HEADROOM = 64
_SECONDS_ALONE, _SECONDS_BESIDE_STREAMS = 1.0, 0.3


def has_room(live_lengths: Sequence[int], length: int, context_size: int) -> bool:
    """Whether a sequence of `length` tokens may join the live ones."""
    needed = sum(live_lengths) + length + _HEADROOM * (len(live_lengths) + 1)
    return not live_lengths or (len(live_lengths) < SLOTS and needed <= context_size)


def batch_size(tokens_per_second: float, others_are_streaming: bool) -> int:
    """A batch cannot be interrupted, so its time bounds both a cancel and the pause in other streams."""
    seconds = _SECONDS_BESIDE_STREAMS if others_are_streaming else _SECONDS_ALONE
    return min(MAX_BATCH, max(_LEAST_BATCH, int(tokens_per_second * seconds) // _LEAST_BATCH * _LEAST_BATCH))


def share_batch(pending: Sequence[int], size: int) -> list[int]:
    """How many of its pending tokens each sequence evaluates: one each, then the rest to the nearest to done."""
    shares = [min(count, 1) for count in pending]
    for index in sorted(range(len(pending)), key=pending.__getitem__):
        shares[index] += max(0, min(pending[index] - shares[index], size - sum(shares)))
    return shares
