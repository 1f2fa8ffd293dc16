"""How strange a record is, and how strange the records of known classes usually are."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, stored
from a2ing.learning.classifier import Reading
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

HELD_OUT = 500  # examples that stand for the known classes
SAME_PLACE = 1e-4  # a squared distance: positions have a length of about 1
VOTE_WEIGHT = 6
LEAST_SPREAD = 0.06
TIE = 1e-3  # scores this close differ only by rounding
UPPER_SHARE, ODD_SHARE, RARE_SHARE = 0.4, 0.1, 0.01
ODD_Z = 1.28  # where a normal distribution leaves the odd share


def strangeness(gaps: Floats, support: Floats) -> Floats:
    """High for a record that is far from every node, and that no class votes for."""
    scores: Floats = np.log(gaps) - VOTE_WEIGHT * np.minimum(support, 1, dtype=np.float32)
    return scores


def measure(reading: Reading) -> tuple[Floats, Floats]:
    """Return the rows' squared distances to their nearest nodes, and their strangeness."""
    gaps = np.maximum(-reading.nearest, SAME_PLACE, dtype=np.float32)
    return gaps, strangeness(gaps, reading.support)


def held_out_strangeness(model: "Model", rows: Ints) -> Floats:
    """Score these examples as if they had not been taught."""
    gaps, support = model.classifier.held_out(rows)
    gaps = np.where(np.isfinite(gaps), np.maximum(gaps, SAME_PLACE), SAME_PLACE)
    return strangeness(gaps, support)


class Baseline(NamedTuple):
    """Of known records, 40%, 10% (the odd ones) and 1% (the rare ones) lie above the marks."""

    marks: Floats
    spread: float

    @classmethod
    def of_sample(cls, scores: Floats) -> "Baseline":
        """Each mark is raised by its standard error, or a small sample would cause alarms."""
        ordered, size = np.sort(scores), len(scores)

        def mark(share: float, errors: int = 1) -> float:
            share -= errors * math.sqrt(share * (1 - share) / size)
            return float(ordered[min(int((1 - share) * size), size - 1)])

        # From the upper half only, since repeated records pile up at the bottom.
        spread = max((mark(0.05, 0) - mark(0.35, 0)) / 1.26, LEAST_SPREAD)
        upper, odd, rare = (mark(share) + TIE for share in (UPPER_SHARE, ODD_SHARE, RARE_SHARE))
        return cls(np.array([upper, odd, max(rare, odd + spread / 2)], np.float32), spread)

    @classmethod
    def of_model(cls, model: "Model") -> "Baseline":
        return cls.of_sample(held_out_strangeness(model, _fair_sample(model.examples.classes)))

    @property
    def odd(self) -> float:
        return float(self.marks[1])

    @property
    def rare(self) -> float:
        return float(self.marks[2])

    def standardise(self, scores: Floats) -> Floats:
        """Put scores on the scale of a standard normal distribution of known records."""
        return (scores - self.odd) / self.spread + ODD_Z

    @classmethod
    def restore(cls, tree: Tree) -> "Baseline":
        if not 0 < (spread := float(tree["spread"])) < math.inf:
            raise ValueError("a baseline's spread is out of range")
        return cls(stored(tree, "marks", np.float32, 3), spread)


def _fair_sample(classes: Ints) -> Ints:
    """Pick the newest examples, because the cap has thinned out the ordinary ones among the rest.

    If they miss whole classes, as from a sorted file, pick the newest of each class instead.
    """
    order, counts = np.argsort(classes, kind="stable"), np.bincount(classes)
    quotas = np.bincount(classes[-HELD_OUT:], minlength=len(counts))
    if counts[quotas == 0].sum() > ODD_SHARE * len(classes):
        quotas = np.minimum(counts, math.ceil(HELD_OUT / len(counts)))
    first_picked = np.cumsum(counts) - quotas
    return order[np.arange(len(classes)) >= first_picked[classes[order]]]
