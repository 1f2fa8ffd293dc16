"""The odds that a record is of an unknown class: alone, and given its neighbours in the graph."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, as_queries, as_targets
from a2ing.learning.model.classifier import Reading
from a2ing.learning.model.graph import Nodes

SAME_PLACE = 1e-4  # a squared distance: positions have a length of about 1
VOTE_WEIGHT = 6
ODD = 1.28  # the standard score that one known record in ten exceeds
ORDINARY = 0.3  # below this standard score, no neighbours make a record novel
_PRIOR = np.array([-5.5, -4.0, -2.5], np.float32)  # the marks while there is little to go by


def strangeness(reading: Reading) -> Floats:
    """High for a record that is far from every label, and that no class's labels vote for."""
    gaps = np.log(np.maximum(reading.gap, SAME_PLACE, dtype=np.float32))
    scores: Floats = gaps - VOTE_WEIGHT * np.minimum(reading.support, 1, dtype=np.float32)
    return scores


class Baseline(NamedTuple):
    """The strangeness that 35%, 10% and 1% of the known records exceed."""

    upper: float
    odd: float
    rare: float

    @classmethod
    def of_graph(cls, nodes: Nodes, counts: Ints) -> "Baseline":
        """The lower of two estimates, for both can only err upwards.

        Labels are asked for odd records, and the stream may hold novel ones.
        """
        # A record with a twin says nothing of how far records lie apart.
        distinct = nodes.strangeness > np.log(2 * SAME_PLACE) - VOTE_WEIGHT / 2
        labelled = nodes.labelled & np.append(counts > 1, False)[nodes.examples]
        of_labels = cls._of(nodes.strangeness[labelled & distinct])
        streamed = nodes.strangeness[(nodes.counts > 0) & (nodes.novelty < 2) & distinct]
        if len(streamed) < 200:
            return of_labels
        return min(of_labels, cls._of(streamed), key=lambda baseline: baseline.odd)

    @classmethod
    def _of(cls, scores: Floats) -> "Baseline":
        if not (size := len(scores)):
            return cls(*_PRIOR.tolist())
        shares = np.array([0.35, 0.1, 0.01])
        # Each mark is raised by its standard error, or a small sample would cause false flags.
        shares -= np.sqrt(shares * (1 - shares) / size)
        marks = np.sort(scores)[np.minimum((1 - shares) * size, size - 1).astype(np.int64)]
        return cls(*(marks + (_PRIOR - marks) * (5 / (5 + size)) ** 2).tolist())

    @property
    def spread(self) -> float:
        return max((self.odd - self.upper) / 0.9, 0.06)

    def standard(self, scores: Floats) -> Floats:
        """Put strangeness on the scale of a standard normal distribution of known records."""
        return (scores - self.odd) / self.spread + ODD

    def alone(self, scores: Floats) -> Floats:
        """The log odds of novelty for a record without neighbours."""
        return (scores - max(self.rare, self.odd + self.spread / 2)) / self.spread


class Clues(NamedTuple):
    """What bears on a node's novelty. Its log odds are a weighted sum of these."""

    strangeness: Floats | float
    strange_neighbours: Floats | float
    young_neighbours: Floats | float
    constant: Floats | float


# Fitted by `python -m benchmarks.fit_novelty`.
WEIGHTS = Clues(strangeness=1.0, strange_neighbours=2.0, young_neighbours=2.0, constant=-8.0)


def clues(nodes: Nodes, baseline: Baseline, rows: Ints) -> Clues:
    standard = baseline.standard(nodes.strangeness).clip(-1, 4)
    # The share of nodes that are as young. Labelled and dropped nodes count as the oldest.
    births = np.where(nodes.labelled, 0, nodes.born)
    share = 1 - np.searchsorted(np.sort(births), births) / len(nodes)
    youth = np.append(-np.log(share), 0)
    theirs = np.append(standard * ~nodes.labelled, 0)
    neighbours = nodes.neighbours[rows]
    return Clues(standard[rows], theirs[neighbours].mean(axis=1), youth[neighbours].mean(axis=1), 1)


def rate(nodes: Nodes, baseline: Baseline) -> Floats:
    """Return each node's log odds of being novel."""
    odds = np.full(len(nodes), -10, np.float32)
    rows = np.flatnonzero(~nodes.labelled & (baseline.standard(nodes.strangeness) > ORDINARY))
    odds[rows] = sum(
        w * clue for w, clue in zip(WEIGHTS, clues(nodes, baseline, rows), strict=True)
    )
    return odds


class NovelRegions:
    """The novel nodes and those around them. A record that one covers takes on its rating."""

    def __init__(self, nodes: Nodes, positions: Floats, baseline: Baseline, shift: float) -> None:
        novel = np.flatnonzero(nodes.novelty + shift > 0)
        rows = np.union1d(novel, nodes.neighbours[novel])
        rows = rows[(rows >= 0) & (baseline.standard(nodes.strangeness[rows]) > ORDINARY)]
        self._nodes, self._targets = (
            nodes.only(rows),
            as_targets(positions[rows]) if len(rows) else None,
        )
        self._baseline = baseline

    def rate(self, reading: Reading) -> tuple[Floats, Ints]:
        """Return the rows' log odds before the shift, and the clusters that cover them, or 0."""
        baseline, nodes, scores = self._baseline, self._nodes, strangeness(reading)
        odds, clusters = baseline.alone(scores), np.zeros(len(scores), np.int64)
        if self._targets is None:
            return odds, clusters
        standard = baseline.standard(scores)
        rows = (standard > ORDINARY).nonzero()[0]
        close = as_queries(reading.positions[rows]) @ self._targets.T
        nearest = close.argmax(axis=1)
        gaps = -close[np.arange(len(rows)), nearest]
        covered = gaps <= np.minimum(nodes.gaps[nearest, -1], 1.5 * reading.gap[rows])
        rows, nearest = rows[covered], nearest[covered]
        theirs = baseline.standard(nodes.strangeness[nearest])
        milder = np.minimum(standard[rows], 4) - np.minimum(theirs, 4)
        odds[rows] = np.maximum(odds[rows], nodes.novelty[nearest] + WEIGHTS.strangeness * milder)
        clusters[rows] = nodes.clusters[nearest]
        return odds, clusters
