"""Notice when the records that the model calls by one name have come to bear another."""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, stored
from a2ing.learning.classifier import Reading
from a2ing.storage import Tree

# Evidence is in log odds that a class has changed.
SUSPECT = 2.5
CONVICT = 9.0
MOST_PER_ANSWER = 3.5
CONFIDENT = 0.8
WRONG_ANSWERS = 0.12  # assumed, so that slips are not taken for drift
STILL_RIGHT = 0.1  # the share of a changed class's records that keep their label
ESTABLISHED = 8  # labels: confusion with a younger class is learning, not drift


class Drift:
    """Page's CUSUM test for each class, fed by the answers to label requests.

    Labels taught unasked do not count: a file sorted by class would look just like drift.
    """

    def __init__(self) -> None:
        self._set(np.empty(0))

    def weigh(self, probabilities: Floats, classes: Ints, counts: Ints) -> list[int]:
        """Weigh answers against what was predicted of them. Returns the classes that changed."""
        evidence, size, changed = np.zeros(len(counts)), len(counts), []
        evidence[: len(self.evidence)] = self.evidence
        for odds, label in zip(probabilities, classes.tolist(), strict=True):
            if size == 1 or counts[label] < ESTABLISHED:
                continue
            # Had class c changed, its probability would have gone to all the others.
            had_changed = odds[label] + odds * (1 - STILL_RIGHT) / (size - 1)
            had_changed[label] = odds[label] * STILL_RIGHT
            slip = WRONG_ANSWERS / size
            steps = np.log((had_changed + slip) / (odds[label] + slip))
            evidence = np.maximum(evidence + np.minimum(steps, MOST_PER_ANSWER), 0)
            evidence[counts < ESTABLISHED] = 0
            best = int(odds.argmax())
            if evidence[best] > CONVICT and odds[best] > CONFIDENT and best != label:
                # The class that took over may have moved as well, which its new labels would hide.
                changed += [best, label]
                evidence[changed] = 0
        self._set(evidence)
        return sorted(set(changed))

    def telling(self, reading: Reading) -> Bools:
        """Mark the rows whose labels would settle whether a suspected class has changed."""
        suspects = np.flatnonzero(self.evidence > SUSPECT)
        rows: Bools = np.isin(reading.best, suspects) & (reading.confidence > CONFIDENT)
        return rows

    def state(self) -> Tree:
        return {"evidence": self.evidence}

    def restore(self, tree: Tree, class_count: int) -> None:
        self._set(stored(tree, "evidence", np.float64, None)[:class_count])

    def _set(self, evidence: Floats) -> None:
        self.evidence = evidence
        self.suspected = int((evidence > SUSPECT).sum())
