"""The records since the stream last looked ordinary, and the evidence that they amount to."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, stored
from a2ing.learning.classifier import Classifier
from a2ing.learning.novelty.baseline import ODD_SHARE, RARE_SHARE, UPPER_SHARE, Baseline, measure
from a2ing.storage import Tree

CONTEXT = 1000  # records

# The shares of records between the baseline's marks, without novelty and with about 15% of it.
_USUAL = -np.diff([1, UPPER_SHARE, ODD_SHARE, RARE_SHARE, 0])
_WITH_NOVELTY = np.array([0.5, 0.3, 0.15, 0.05])
_LOG_RATIOS = np.log(_WITH_NOVELTY / _USUAL)


def evidence(scores: Floats, baseline: Baseline) -> float:
    """How much these records add to the log odds that the stream holds novelty."""
    return float(np.add.reduce(_LOG_RATIOS[baseline.marks.searchsorted(scores)]))


def other_than(points: Floats, unwanted: Floats) -> Bools:
    """Mark the points that are not among `unwanted`. Adding zero makes -0.0 match 0.0."""
    gone = {row.tobytes() for row in unwanted + 0.0}
    return np.array([row.tobytes() not in gone for row in points + 0.0], bool)


class Context(NamedTuple):
    points: Floats
    gaps: Floats  # the squared distance to the nearest node
    scores: Floats  # strangeness

    @classmethod
    def empty(cls, width: int) -> "Context":
        none = np.empty(0, np.float32)
        return cls(np.empty((0, width), np.float32), none, none)

    def plus(self, new: "Context") -> "Context":
        start = max(0, len(self.scores) + len(new.scores) - CONTEXT)
        return Context(
            np.concatenate((self.points[start:], new.points)),
            np.concatenate((self.gaps[start:], new.gaps)),
            np.concatenate((self.scores[start:], new.scores)),
        )

    def only(self, kept: Bools | Ints) -> "Context":
        return Context(*(column[kept] for column in self))

    def emptied(self) -> "Context":
        return Context.empty(self.points.shape[1]) if len(self.scores) else self

    def without(self, unwanted: Floats) -> "Context":
        return self.only(other_than(self.points, unwanted))

    def read_again(self, classifier: Classifier, rows: Bools) -> "Context":
        gaps, scores = self.gaps.copy(), self.scores.copy()
        if rows.any():
            gaps[rows], scores[rows] = measure(classifier.read(self.points[rows]))
        return Context(self.points, gaps, scores)

    @classmethod
    def restore(cls, tree: Tree, width: int) -> "Context":
        points = stored(tree, "points", np.float32, None, width)
        gaps, scores = (stored(tree, name, np.float32, len(points)) for name in ("gaps", "scores"))
        return cls(points, gaps, scores)
