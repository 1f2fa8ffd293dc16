"""What the model had said of the records that people then labelled, and what follows from it.

Labels taught unasked are not here: a file sorted by class would look just like drift.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints
from a2ing.learning.model.table import Table

KEPT = 4000  # answers
RECENT = 200  # answers, which speak of the stream as it is now
LEAST_AUDITS = 20  # fewer say too little to be reported

# Evidence of drift is in log odds that a class has changed.
SUSPECT = 2.5
CONVICT = 9.0
WRONG_ANSWERS = 0.12  # assumed, so that slips are not taken for drift
STILL_RIGHT = 0.1  # the share of a changed class's records that keep their label


@dataclass(frozen=True, eq=False)
class Answers(Table):
    keys: Ints
    actual: Ints  # classes, where -1 is one that the model lacks
    predicted: Ints
    confidence: Floats  # or 0 if it is not known
    chance: Floats  # of being right, as calibrated then
    novelty: Floats  # in log odds, before the shift
    audit: Bools  # the record was drawn at random
    new_class: Bools
    tests_drift: Bools

    @classmethod
    def blank(cls, size: int = 0) -> Answers:
        ints, floats, flags = np.full(size, -1), np.zeros(size, np.float32), np.zeros(size, bool)
        return cls(ints, ints, ints, floats, floats, floats, flags, flags, flags)

    @property
    def right(self) -> Bools:
        right: Bools = (self.predicted == self.actual) & (self.actual >= 0)
        return right

    def renumbered(self, numbers: Ints) -> Answers:
        numbers = np.append(numbers, -1)
        return replace(self, actual=numbers[self.actual], predicted=numbers[self.predicted])

    @property
    def live_accuracy(self) -> float | None:
        outcomes = self.right[self.audit][-RECENT:]
        return float(outcomes.mean()) if len(outcomes) >= LEAST_AUDITS else None

    @cached_property
    def drift_evidence(self) -> dict[int, float]:
        """Page's CUSUM test for each predicted class."""
        rows = np.flatnonzero(self.tests_drift)[-RECENT:]
        expected = self.chance[rows] * (1 - WRONG_ANSWERS)
        if_wrong = np.log((1 - STILL_RIGHT * expected) / (1 - expected))
        steps = np.where(self.right[rows], math.log(STILL_RIGHT), if_wrong)
        evidence: dict[int, float] = {}
        for label, step in zip(self.predicted[rows].tolist(), steps.tolist(), strict=True):
            evidence[label] = max(0, evidence.get(label, 0) + step)
        return evidence

    def drifting(self, level: float = SUSPECT) -> list[int]:
        return [label for label, odds in self.drift_evidence.items() if odds > level and label >= 0]
