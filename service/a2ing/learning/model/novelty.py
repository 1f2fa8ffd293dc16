"""The odds that a record is of an unknown class: alone, and given its neighbours in the graph."""

from typing import NamedTuple

import numpy as np
from scipy.special import comb, expit

from a2ing.learning.arrays import Bools, Floats, Ints, as_queries, as_targets, closeness
from a2ing.learning.model.answers import Answers
from a2ing.learning.model.classifier import Reading
from a2ing.learning.model.graph import EDGES, Nodes

SAME_PLACE = 1e-4  # a squared distance: positions have a length of about 1
VOTE_WEIGHT = 6
UPPER, ODD, RARE = 0.39, 1.28, 2.33  # what 35%, 10% and 1% of a standard normal distribution exceed
ORDINARY = 0.0  # below this standard score, no neighbours make a record novel
BEYOND_DOUBT = 3.0  # and above this one it needs none
STRANGEST = 5.0
NEARER = 1.5  # a node covers no record that is this much nearer to a label, in squares
AHEAD = 1.3  # standard errors above the graph's share of odd records
FEW_LABELS = 12
PLAIN_MARGIN = 0.25
FLOOD = 0.4  # a share of odd records past which more says nothing more
RECENT_NODES = 300
MOST_REGION_NODES = 500
RECENT_ANSWERS = 100
MISS_COST = 2.0  # of an unflagged new class, in false flags
SHIFT_COST = 0.6  # of each unit of log odds, in false flags
_SHIFTS = np.arange(-20, 4.1, 0.25, dtype=np.float32)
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
    def of_graph(cls, nodes: Nodes, class_sizes: Ints) -> Baseline:
        """The lower of two estimates, for both can only err upwards.

        Labels are asked for odd records, and the stream may hold novel ones.
        """
        # A record with a twin says nothing of how far records lie apart.
        distinct = nodes.label_gap > SAME_PLACE
        labelled = nodes.labelled & np.append(class_sizes > 1, False)[nodes.examples]
        of_labels = cls._of(nodes.strangeness[labelled & distinct])
        streamed = (nodes.counts > 0) & distinct & ((nodes.clusters == 0) | (nodes.novelty <= 2))
        # A class that has just come is not suspected yet, so the latest nodes are left out.
        scores = nodes.strangeness[streamed]
        scores = scores[: len(scores) - min(RECENT_NODES, len(scores) // 4)]
        if len(scores) < 200:
            return of_labels
        return cls(*map(min, of_labels, cls._of(scores), strict=True))

    @classmethod
    def _of(cls, scores: Floats) -> Baseline:
        if not (size := len(scores)):
            return cls(*_PRIOR.tolist())
        shares = np.array([0.35, 0.1, 0.01])
        # Each mark is raised by its standard error, or a small sample would cause false flags.
        shares -= np.sqrt(shares * (1 - shares) / size)
        marks = np.sort(scores)[np.minimum((1 - shares) * size, size - 1).astype(np.int64)]
        return cls(*(marks + (_PRIOR - marks) * (5 / (5 + size)) ** 2).tolist())

    def standard(self, scores: Floats) -> Floats:
        """Put strangeness on the scale of a standard normal distribution of known records."""
        below = max((self.odd - self.upper) / (ODD - UPPER), 0.06)
        above = max((self.rare - self.odd) / (RARE - ODD), below / 2)
        past = scores - self.odd
        standard: Floats = ODD + past / np.where(past > 0, np.float32(above), np.float32(below))
        return standard


class Clues(NamedTuple):
    """What bears on a node's novelty. Its log odds are a weighted sum of these."""

    strangeness: Floats | float
    strange_neighbours: Floats | float
    young_neighbours: Floats | float
    odd_share: Floats | float  # of the latest nodes: one new class makes another likelier
    constant: Floats | float


# Fitted by `python -m benchmarks.fit_novelty`.
WEIGHTS = Clues(1.31, 0.51, 0.37, 9.42, -5.34)


def clues(nodes: Nodes, baseline: Baseline, rows: Ints) -> Clues:
    standard, neighbours = baseline.standard(nodes.strangeness), nodes.neighbours[rows]
    ties = _ties(nodes.gaps[rows], nodes.label_gap[rows])
    strange = np.append(_strange(standard) * ~nodes.labelled, np.float32(0))[neighbours]
    return Clues(
        strangeness=np.minimum(standard[rows], STRANGEST),
        strange_neighbours=np.log(0.02 + (ties * strange).sum(axis=1)),
        young_neighbours=youth(nodes, neighbours),
        odd_share=min(_odd_share(standard[_recent(nodes)]), FLOOD),
        constant=1,
    )


def _odd_share(standard: Floats) -> float:
    """Ten imagined ordinary records steady the share of a few."""
    return float(np.count_nonzero(standard > ODD) + 1) / (len(standard) + 10)


def _recent(nodes: Nodes) -> Bools:
    recent: Bools = (nodes.born > nodes.born.max(initial=0) - RECENT_NODES) & ~nodes.labelled
    return recent


def _ties(gaps: Floats, label_gaps: Floats) -> Floats:
    """Near 1 for a neighbour that is nearer than the labels, and near 0 for one that is not."""
    reach = np.maximum(label_gaps[:, None], SAME_PLACE)
    ties: Floats = np.exp(-((np.clip(gaps, 0, 5 * reach) / reach) ** 2))
    return ties


def _strange(standard: Floats) -> Floats:
    weights: Floats = expit(2 * (standard - 1))
    return weights


def _in_buffer(reading: Reading, standard: Floats) -> Floats:
    """The same odds for rows that are not nodes yet, with each other as their neighbours."""
    gaps = -closeness(reading.positions, reading.positions)
    ties = _ties(gaps, reading.gap) * (gaps > SAME_PLACE)
    company = np.minimum(ties @ _strange(standard), EDGES)
    share = min(_odd_share(standard), FLOOD)
    return _odds(Clues(np.minimum(standard, STRANGEST), np.log(0.02 + company), company, share, 1))


def _odds(clues: Clues) -> Floats:
    return np.asarray(sum(w * clue for w, clue in zip(WEIGHTS, clues, strict=True)), np.float32)


def youth(nodes: Nodes, neighbours: Ints) -> Floats:
    """How surprising it is, in nats, that so many of the neighbours are so young.

    In a steady stream they are of any age. Labelled and dropped nodes count as the oldest.
    """
    births = np.where(nodes.labelled, 0, nodes.born)
    as_young = np.append(1 - np.searchsorted(np.sort(births), births) / len(nodes), 1)
    counts = np.arange(1, EDGES + 1)
    chances = counts * np.log(np.sort(as_young[neighbours], axis=1)) + np.log(comb(EDGES, counts))
    surprise: Floats = -chances.min(axis=1)
    return surprise


def shift(nodes: Nodes, answers: Answers) -> float:
    """What to add to all log odds, so that the flag fits the latest answers.

    It falls when flagged records keep proving to be of known classes, as under drift. It rises
    when unflagged ones keep bringing new classes, as in logs. But requests are made for records
    that stand out, so it rises only as far as the stream consists of answered records.
    """
    rows = np.flatnonzero(answers.confidence)[-RECENT_ANSWERS:]
    repeats = np.maximum(nodes.counts[nodes.labelled] - 1, 0).sum()
    answered = repeats / max(int(nodes.counts.sum()), 1)
    shifts = _SHIFTS[answered * _SHIFTS[-1] >= _SHIFTS]
    flagged = answers.novelty[rows] + shifts[:, None] > 0
    new = (answers.new_class & ~answers.right)[rows]
    costs = np.where(new, MISS_COST * ~flagged, flagged).sum(axis=1)
    return float(shifts[(costs + SHIFT_COST * np.abs(shifts)).argmin()])


def explained(said: Nodes | Reading, predicted: Ints, class_sizes: Ints) -> Bools:
    """Mark what is plainly of a class whose few labels do not cover it yet: strange, not new."""
    plain: Bools = (class_sizes[predicted] <= FEW_LABELS) & (said.margin > PLAIN_MARGIN)
    return plain


def rate(nodes: Nodes, baseline: Baseline, class_sizes: Ints) -> Floats:
    """Return each node's log odds of being novel."""
    odds = np.full(len(nodes), -10, np.float32)
    rows = np.flatnonzero(~nodes.labelled & (baseline.standard(nodes.strangeness) > ORDINARY))
    alone = baseline.standard(nodes.strangeness[rows]) - BEYOND_DOUBT
    together = _odds(clues(nodes, baseline, rows))
    odds[rows] = np.where(nodes.counts[rows] > 1, np.maximum(alone, together), together)
    odds[explained(nodes, nodes.predicted, class_sizes)] = -10
    return odds


class NovelRegions:
    """The novel nodes and those around them. A record that one covers takes on its rating."""

    def __init__(self, nodes: Nodes, positions: Floats, baseline: Baseline, shift: float) -> None:
        standard = baseline.standard(nodes.strangeness)
        self._baseline, self._odd_share = baseline, max(_odd_share(standard[_recent(nodes)]), 0.1)
        novel = np.flatnonzero(nodes.novelty + shift > 0)
        rows = np.union1d(novel, nodes.neighbours[novel])
        self._threshold = BEYOND_DOUBT
        if self._odd_share > 0.2:
            # With so much that is new, less is needed of a record that no node speaks for.
            self._threshold -= 0.75 * np.log(self._odd_share / 0.1)
            rows = np.union1d(rows, np.flatnonzero(_recent(nodes)))
        rows = rows[(rows >= 0) & (standard[rows] > UPPER)]
        rows = rows[nodes.seen[rows].argsort(kind="stable")[-MOST_REGION_NODES:]]
        self._nodes = nodes.only(rows)
        self._targets = as_targets(positions[rows]) if len(rows) else None

    def rate(self, reading: Reading, in_graph: bool = False) -> tuple[Floats, Ints]:
        """Return the rows' log odds before the shift, and the clusters that cover them, or 0."""
        baseline, nodes, scores = self._baseline, self._nodes, strangeness(reading)
        standard = baseline.standard(scores)
        least, clusters = standard - BEYOND_DOUBT, np.zeros(len(scores), np.int64)
        # A buffer far stranger than the graph is ahead of it, as when a backlog is read.
        usual = self._odd_share * len(scores)
        if not in_graph and np.count_nonzero(standard > ODD) > usual + AHEAD * usual**0.5 > 1:
            least = np.maximum(least, _in_buffer(reading, standard))
        odds = np.maximum(least, standard - float(self._threshold))
        if self._targets is None:
            return odds, clusters
        rows = (standard > UPPER).nonzero()[0]
        nearest = self._covering(reading.positions[rows], NEARER * reading.gap[rows])
        rows, nearest = rows[nearest >= 0], nearest[nearest >= 0]
        theirs = baseline.standard(nodes.strangeness[nearest])
        milder = np.minimum(standard[rows], STRANGEST) - np.minimum(theirs, STRANGEST)
        inherited = nodes.novelty[nearest] + WEIGHTS.strangeness * milder
        odds[rows] = np.maximum(least[rows], inherited)
        clusters[rows] = nodes.clusters[nearest]
        return odds, clusters

    def clusters(self, positions: Floats) -> Ints:
        clusters: Ints = np.append(self._nodes.clusters, 0)[self._covering(positions, np.inf)]
        return clusters

    def _covering(self, positions: Floats, limit: Floats | float) -> Ints:
        """Return each row's nearest node, if it lies within that node's edges, or -1."""
        if self._targets is None:
            return np.full(len(positions), -1)
        close = as_queries(positions) @ self._targets.T
        nearest = close.argmax(axis=1)
        gaps = -close[np.arange(len(close)), nearest]
        reach = np.minimum(self._nodes.gaps[nearest, -1], limit)
        covering: Ints = np.where(gaps <= reach, nearest, -1)
        return covering
