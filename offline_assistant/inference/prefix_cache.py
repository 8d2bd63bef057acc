"""Saved model state, in memory and on disk, found again by the tokens that produced it."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from offline_assistant.inference.state_files import State, StateFile, StateFiles, Tokens

# Shorter state is soon evaluated again, and not worth the wear on a disk.
_WORTH_A_FILE = 128
# Restoring the state of this many tokens takes about as long as evaluating one.
_RESTORED_PER_EVALUATED = 64
_MAX_UNWRITTEN = 2
# Each prompt is compared with all of them, and thousands of one-off threads would fill the memory for nothing.
MAX_SNAPSHOTS = 128


@dataclass(eq=False)
class Snapshot:
    tokens: Tokens
    state: State
    owner: str  # Empty if nothing of the request may be stored.

    def may_be_stored(self) -> bool:
        return bool(self.owner)


def common_length(first: Sequence[int] | Tokens, second: Sequence[int] | Tokens) -> int:
    length = min(len(first), len(second))
    differences = np.flatnonzero(np.asarray(first[:length]) != np.asarray(second[:length]))
    return int(differences[0]) if differences.size else length


class PrefixCache:
    """Least recently used goes first. A model that cannot rewind can use a snapshot only whole. Thread-safe."""

    def __init__(self, max_bytes: int, can_rewind: bool, files: StateFiles | None = None, fingerprint: str = ""):
        self._max_bytes, self._can_rewind = max_bytes, can_rewind
        self._files, self._fingerprint = files, fingerprint
        self._snapshots: list[Snapshot] = []
        self._evicted: deque[Snapshot] = deque(maxlen=_MAX_UNWRITTEN)
        self._writing: list[Snapshot] = []
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "state-writer")

    def reusable(self, held: Sequence[int] | Tokens, prompt: Sequence[int] | Tokens) -> int:
        """How many of the prompt's tokens the state of `held` saves. The last is always evaluated, for its logits."""
        common = common_length(held, prompt[:-1])
        return common if self._can_rewind or common == len(held) else 0

    def find(self, prompt: Sequence[int], better_than: int) -> tuple[State, int] | None:
        """The state that saves the most, and how many tokens."""
        tokens = np.asarray(prompt, np.int32)

        def gain(saved: Snapshot | StateFile) -> float:
            return self.reusable(saved.tokens, tokens) - better_than - len(saved.tokens) / _RESTORED_PER_EVALUATED

        with self._lock:
            candidates: list[Snapshot | StateFile] = [*self._snapshots, *self._on_disk()]
            best = max(candidates, key=gain, default=None)
            if best is None or gain(best) <= 0:
                return None
            if isinstance(best, Snapshot):
                self._snapshots.remove(best)
                self._snapshots.append(best)
        state = best.state if isinstance(best, Snapshot) else self._files.read(best) if self._files else None
        return self.find(prompt, better_than) if state is None else (state, self.reusable(best.tokens, tokens))

    def holds(self, tokens: Sequence[int], owner: str) -> bool:
        with self._lock:
            return any(saved.owner == owner and self._covers(saved.tokens, tokens) for saved in self._snapshots)

    def add(self, tokens: Sequence[int], state: State, owner: str) -> None:
        added = Snapshot(np.asarray(tokens, np.int32), state, owner)
        with self._lock:
            self._snapshots = [
                older
                for older in self._snapshots
                if older.owner != owner or not self._covers(added.tokens, older.tokens)
            ]
            self._snapshots.append(added)
            while len(self._snapshots) > MAX_SNAPSHOTS or sum(s.state.size for s in self._snapshots) > self._max_bytes:
                if self._needs_file(oldest := self._snapshots.pop(0)):
                    self._evicted.append(oldest)
        if self._evicted:
            self._start_writing(everything=False)

    def persist(self) -> None:
        """Start writing what is only in memory."""
        self._start_writing(everything=True)

    def forget(self, owner: str) -> None:
        with self._lock:
            self._snapshots = [snapshot for snapshot in self._snapshots if snapshot.owner != owner]
            for snapshot in (*self._evicted, *self._writing):
                if snapshot.owner == owner:
                    snapshot.owner = ""
        if self._files:
            self._files.forget(owner)

    def close(self) -> None:
        self._writer.shutdown()
        self._write(everything=True)

    def _start_writing(self, *, everything: bool) -> None:
        try:
            self._writer.submit(self._write, everything)
        except RuntimeError:  # The interpreter is exiting, and `close` comes next.
            return

    def _write(self, everything: bool) -> None:
        with self._lock:
            self._writing = [*self._evicted, *(self._snapshots if everything else ())]
            self._evicted.clear()
        for snapshot in self._writing:
            if self._files and self._needs_file(snapshot):
                superseded = [
                    file
                    for file in self._on_disk()
                    if file.owner == snapshot.owner and self._covers(snapshot.tokens, file.tokens)
                ]
                self._files.remove(superseded.__contains__)
                self._files.write(
                    self._fingerprint, snapshot.tokens, snapshot.state, snapshot.owner, snapshot.may_be_stored
                )
        self._writing = []

    def _needs_file(self, snapshot: Snapshot) -> bool:
        if not self._files or not snapshot.may_be_stored() or len(snapshot.tokens) < _WORTH_A_FILE:
            return False
        return not any(self._covers(file.tokens, snapshot.tokens) for file in self._on_disk())

    def _on_disk(self) -> list[StateFile]:
        return self._files.of(self._fingerprint) if self._files else []

    def _covers(self, longer: Tokens, shorter: Sequence[int] | Tokens) -> bool:
        common = common_length(longer, shorter)
        return common == len(shorter) and (self._can_rewind or common == len(longer))
