"""A stand-in for the person who answers label requests: late, and sometimes wrong."""

from collections import deque

import numpy as np

from a2ing.evaluation.interface import Labels, Rows


class Labeller:
    """Answers `delay` records after being asked; a share `noise` of answers is a random class.

    Whether a row's answer is random is drawn up front, so that every method which asks about
    that row gets the same answer.
    """

    def __init__(self, y: Labels, delay: int, noise: float, seed: int) -> None:
        # The layouts draw from the bare seed; the noise must be independent of them.
        rng = np.random.default_rng(seed).spawn(1)[0]
        self._answers = np.where(rng.random(len(y)) < noise, rng.choice(np.unique(y), len(y)), y)
        self._delay = delay
        self._waiting: deque[tuple[int, int]] = deque()

    def ask(self, rows: Rows, now: int) -> None:
        self._waiting.extend((now + self._delay, row) for row in rows.tolist())

    def answers(self, now: float) -> tuple[Rows, Labels]:
        """Hand over the rows that are due once `now` records have passed, with their labels."""
        due = []
        while self._waiting and self._waiting[0][0] <= now:
            due.append(self._waiting.popleft()[1])
        rows = np.array(due, dtype=np.intp)
        return rows, self._answers[rows]
