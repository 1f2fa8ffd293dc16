"""How the baselines choose which labels to ask for, under the same ceiling as a Learner."""

from dataclasses import dataclass

import numpy as np

from a2ing.evaluation.interface import Flags, Floats, Labels

_STARTER_ASKS = 20
_REMEMBERED_MARGINS = 200


@dataclass(frozen=True)
class Verdict:
    label: Labels
    confidence: Floats
    novel: Flags
    ask: Flags


class MarginSampler:
    """Asks when a record's margin is among the lowest `budget` of the recent ones."""

    def __init__(self, budget: float, seed: int) -> None:
        self._budget = budget
        self._credit = float(_STARTER_ASKS if budget else 0)
        self._recent = np.full(_REMEMBERED_MARGINS, np.inf)
        self._seen = 0
        self._rng = np.random.default_rng(seed)

    def choose(self, margins: Floats) -> Flags:
        # Votes of a few neighbours give many equal margins; the jitter orders them at random.
        jittered = margins + 1e-9 * self._rng.random(len(margins))
        return np.array([self._wants(margin) for margin in jittered.tolist()], dtype=bool)

    def _wants(self, margin: float) -> bool:
        rank = np.count_nonzero(self._recent < margin) / _REMEMBERED_MARGINS
        self._recent[self._seen % _REMEMBERED_MARGINS] = margin
        self._seen += 1
        self._credit += self._budget
        # Loosening as credit builds up spends the whole budget, so labels are compared evenly.
        wanted = self._credit >= 1 and rank < self._budget + self._credit / _REMEMBERED_MARGINS
        self._credit -= wanted
        return bool(wanted)
