"""Guesses a reply's next tokens from an earlier place where the same ones stood. Plain logic, like the scheduler.

Answers copy from passages, and calls from the question. Every token is still picked from the model's own logits,
so a guess only decides how many of them one batch yields.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MAX_DRAFT = 15
# How often a guess holds, by the length of the match behind it, until this model has shown otherwise.
_FIRST_ODDS = (0.25, 0.45, 0.6, 0.7, 0.8, 0.85)
# A batch takes about its width to this power, in single tokens, until it has been timed here.
_FIRST_COST_POWER = 0.65
_LEAST_GAIN = 1.05


@dataclass(frozen=True)
class Guess:
    at: int = 0  # The place of its first token in the sequence.
    matched: int = 0
    tokens: Sequence[int] = ()


def guess(tokens: Sequence[int]) -> Guess:
    """What followed the latest of the longest earlier matches of the sequence's end."""
    array = np.asarray(tokens)
    ends, matched = np.flatnonzero(array[:-1] == array[-1]), 1
    if not ends.size:
        return Guess()
    while matched < len(_FIRST_ODDS):
        longer = ends[(ends >= matched) & (array[ends - matched] == array[-1 - matched])]
        if not longer.size:
            break
        ends, matched = longer, matched + 1
    return Guess(len(tokens), matched, tokens[ends[-1] + 1 : ends[-1] + 1 + MAX_DRAFT])


class Drafter:
    """Learns what guesses are worth and what wider batches cost, so a machine that gains nothing stops drafting."""

    def __init__(self) -> None:
        self._odds = list(_FIRST_ODDS)
        self._costs = {width: width**_FIRST_COST_POWER for width in range(1, MAX_DRAFT + 2)}
        self._single_seconds = 0.0

    def worth_drafting(self, guessed: Guess, certain: int) -> Sequence[int]:
        """The start of the guess that gives the most tokens for the time, in a batch after `certain` known ones."""
        best, best_gain, chance, expected = 0, 0.0, 1.0, 0.0
        for count in range(1, min(len(guessed.tokens), MAX_DRAFT + 1 - certain) + 1):
            chance *= self._odds[self._rank(guessed, count - 1)]
            expected += chance
            gain = expected - _LEAST_GAIN * (self._costs[certain + count] - self._costs[certain])
            if gain > best_gain:
                best, best_gain = count, gain
        return guessed.tokens[:best]

    def learn_outcome(self, guessed: Guess, tokens: Sequence[int]) -> None:
        """A guess teaches as much when it was not drafted."""
        for offset, (wanted, actual) in enumerate(zip(guessed.tokens, tokens[guessed.at :], strict=False)):
            rank = self._rank(guessed, offset)
            self._odds[rank] += 0.03 * ((wanted == actual) - self._odds[rank])
            if wanted != actual:
                return

    def learn_cost(self, width: int, seconds: float) -> None:
        if width == 1:
            self._single_seconds = (self._single_seconds + seconds) / 2 if self._single_seconds else seconds
        elif width in self._costs and self._single_seconds:
            # A batch never costs more than its tokens one by one; anything above that is another process's doing.
            self._costs[width] += 0.3 * (min(max(seconds / self._single_seconds, 1), width) - self._costs[width])

    def _rank(self, guessed: Guess, offset: int) -> int:
        return min(guessed.matched + offset, len(self._odds)) - 1
