"""Saved model state, found again by the tokens that produced it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

State = NDArray[np.uint8]


@dataclass(eq=False)
class Snapshot:
    tokens: NDArray[np.int32]
    state: State
    owners: set[str]


def common_length(first: Sequence[int] | NDArray[np.int32], second: Sequence[int] | NDArray[np.int32]) -> int:
    length = min(len(first), len(second))
    differences = np.flatnonzero(np.asarray(first[:length]) != np.asarray(second[:length]))
    return int(differences[0]) if differences.size else length


class PrefixCache:
    """Least recently used goes first. A model that cannot rewind can use a snapshot only whole."""

    def __init__(self, max_bytes: int, can_rewind: bool) -> None:
        self._max_bytes = max_bytes
        self._can_rewind = can_rewind
        self._snapshots: list[Snapshot] = []

    def reusable(self, held: Sequence[int] | NDArray[np.int32], prompt: Sequence[int] | NDArray[np.int32]) -> int:
        """How many of the prompt's tokens the state of `held` saves. The last is always evaluated, for its logits."""
        common = common_length(held, prompt[:-1])
        return common if self._can_rewind or common == len(held) else 0

    def find(self, prompt: Sequence[int], better_than: int) -> tuple[Snapshot, int] | None:
        tokens = np.asarray(prompt, np.int32)
        scored = [(self.reusable(snapshot.tokens, tokens), snapshot) for snapshot in self._snapshots]
        length, best = max(scored, key=lambda pair: (pair[0], -pair[1].state.size), default=(0, None))
        if best is None or length <= better_than:
            return None
        self._snapshots.remove(best)
        self._snapshots.append(best)
        return best, length

    def add(self, tokens: Sequence[int], state: State, owner: str) -> None:
        if state.size > self._max_bytes:
            return
        added = Snapshot(np.asarray(tokens, np.int32), state, {owner})
        for older in [s for s in self._snapshots if self._covers(added, s)]:
            added.owners |= older.owners
            self._snapshots.remove(older)
        self._snapshots.append(added)
        while sum(snapshot.state.size for snapshot in self._snapshots) > self._max_bytes:
            del self._snapshots[0]

    def forget(self, owner: str | None) -> None:
        self._snapshots = [s for s in self._snapshots if owner is not None and owner not in s.owners]

    def _covers(self, added: Snapshot, older: Snapshot) -> bool:
        common = common_length(added.tokens, older.tokens)
        return common == len(older.tokens) and (self._can_rewind or common == len(added.tokens))
