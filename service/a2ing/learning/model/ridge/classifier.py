"""Keeps the readout up to date: each label at once, and a fresh fit as the labels grow."""

from itertools import pairwise

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, blocks, evenly, stored, stored_indices
from a2ing.learning.model.calibration import Calibration, calibrate
from a2ing.learning.model.classifier import Classifier, Reading, top_two
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.graph import Graph
from a2ing.learning.model.ridge.kernel import Centres
from a2ing.learning.model.ridge.readout import Readout, Vote
from a2ing.learning.model.ridge.regression import RIDGE, KernelRidge
from a2ing.learning.model.ridge.summary import Summary, choose_centres
from a2ing.learning.model.ridge.tuning import MAX_SAMPLE, Rows, tune
from a2ing.learning.model.ridge.unlabelled import unlabelled_vote
from a2ing.learning.model.space import Space
from a2ing.learning.model.spreading import scarcity
from a2ing.learning.model.thinning import rank_in_class
from a2ing.learning.settings import ModelSettings
from a2ing.storage import Tree

DOUBT_RIDGE = 1.0  # added to the ridge of a label that is surely wrong
OUTDATED_RIDGE = 100.0
RARITY_POWER = 0.15
UNLABELLED_SHARE = 0.75  # of the scores, when labels are scarcest

REFIT_GROWTH = 1.12
TUNE_GROWTH = 1.3
MAX_CENTRES = 4000  # a fit's cost grows with the cube of this
SAMPLE = 2000  # rows that the space or the calibration is fitted to
MAX_LANDMARKS = 512


class RidgeClassifier(Classifier):
    """Up to `max_nodes`, every label is a centre. Past that, a summary holds all but the newest.

    The regression is never stored: it is rebuilt, bit for bit, from the examples and `_batches`.
    """

    _space: Space
    _regression: KernelRidge
    _readout: Readout
    _doubts: Floats  # the chance that each label is wrong
    _outdated_by: Ints  # the key of the answer that showed a label to be out of date, or -1
    _summary: Summary | None
    _unlabelled: Vote | None
    _batches: list[int]  # in which the labels past the summary were added
    _tuned_at: tuple[int, int]  # labels and nodes

    def __init__(self, settings: ModelSettings, examples: Examples, graph: Graph) -> None:
        super().__init__(settings, examples, graph)
        self._max_centres = min(settings.max_nodes, MAX_CENTRES)
        self._room = self._max_centres // 10  # for labels that the summary lacks
        self._reset()

    def learn(self, first: int) -> None:
        size = len(self.examples)
        self._doubts = np.pad(self._doubts, (0, size - first))
        self._outdated_by = np.pad(self._outdated_by, (0, size - first), constant_values=-1)
        if size >= TUNE_GROWTH * first or (size > self._max_centres and self._needs_centres()):
            self._tune()
            self._fit(review=True)
        elif self._summary and len(self._regression) + size - first > self._max_centres:
            self._summary.absorb(self._trust()[len(self._summary) :])
            self._replay([])
        else:
            self._add(first)
            if not self._summary and size >= REFIT_GROWTH * self._batches[0]:
                self._review()
                if size >= TUNE_GROWTH * self._tuned_at[0]:
                    self._tune()
                self._fit()

    def relearn(self, kept: Bools, changed: Ints) -> None:
        if not len(self.examples):
            self._reset()
            return
        self._doubts = self._doubts[kept] * ~np.isin(self.examples.keys, changed)
        outdated_by = self._outdated_by[kept]
        revived = np.isin(outdated_by, changed) | np.isin(self.examples.keys, changed)
        self._outdated_by, self._unlabelled = np.where(revived, -1, outdated_by), None
        # With few labels, or many changed, those had a say in the space and the doubts.
        afresh = len(self.examples) <= max(MAX_SAMPLE, 10 * len(changed))
        if afresh:
            self._doubts = np.zeros_like(self._doubts)
        if afresh or self._space.recalls_more_than(self._sample(np.arange(len(self.examples)))):
            self._tune()
        self._fit(review=afresh)

    def outdate(self, classes: list[int], key: int, before: int) -> None:
        drifted = np.isin(self.examples.classes, classes) & ~self.outdated
        drifted[before:] = False
        self._outdated_by = np.where(drifted, key, self._outdated_by)
        self._doubts = np.zeros_like(self._doubts)  # the labels that disagreed were right
        self._unlabelled = None
        self._fit()

    @property
    def outdated(self) -> Bools:
        return self._outdated_by >= 0

    def adapt_space(self) -> None:
        size = min(len(self.graph.nodes), SAMPLE)
        if size > 2 * self._tuned_at[1] + 100 and scarcity(
            len(self.graph.nodes), len(self.examples)
        ):
            self._tune()
            self._fit()

    def spread_labels(self) -> None:
        self._unlabelled = None
        size = len(self.examples)
        self._unlabelled_share = UNLABELLED_SHARE * scarcity(len(self.graph.nodes), size)
        if self._unlabelled_share:
            room = (self._max_centres - size) // 2  # labels will come before the next time
            classes = self.examples.classes
            self._unlabelled = unlabelled_vote(
                self.graph, self._readout, classes, self._trust(), room
            )
        self._publish()

    def outvotes(self, first: int) -> bool:
        if self._unlabelled is None:
            return False
        rows = slice(first, None)
        return bool(
            (
                self._readout.read(self.examples.points(rows)).best != self.examples.classes[rows]
            ).any()
        )

    @property
    def scorer(self) -> Readout:
        return self._readout

    @property
    def space(self) -> Space:
        return self._space

    @property
    def centre_count(self) -> int:
        return len(self._regression)

    def held_out(self, rows: Ints) -> Reading:
        positions, gap = self._embed(rows), np.empty(len(rows), np.float32)
        for part in blocks(len(rows)):
            close = self._regression.centres.closeness(positions[part])
            close[rows[part, None] == self._centre_rows()] = -np.inf
            gap[part] = np.clip(-close.max(axis=1), 0, 1e6)
        return self._readout.reading(positions, gap, self._held_out_scores(rows))

    def doubts(self) -> tuple[Floats, Ints]:
        rows = np.arange(len(self.examples))
        scores = self._summary.scores(rows) if self._summary else self._held_out_scores(rows)
        if self._summary:  # any other label has little say in its own scores
            scores[self._centre_rows()] = self._held_out_scores(self._centre_rows())
        return self._calibration.doubts(scores, self.examples.classes), scores.argmax(axis=1)

    def state(self) -> Tree:
        if not len(self.examples):
            return {}
        vote = self._unlabelled
        return {
            "space": self._space.state(),
            "tuned_at": list(self._tuned_at),
            "calibration": self._calibration._asdict(),
            "doubts": self._doubts,
            "outdated_by": self._outdated_by,
            "batches": np.array(self._batches, np.int64),
            "summary": self._summary.state() if self._summary else None,
            "unlabelled_share": self._unlabelled_share,
            "unlabelled": vote and {"targets": vote.centres.targets, "weights": vote.weights},
        }

    def restore(self, tree: Tree) -> None:
        if not (size := len(self.examples)):
            return
        self._space = Space.restore(tree["space"], self.examples.width)
        labels, nodes = map(int, tree["tuned_at"])
        self._tuned_at = labels, nodes
        self._calibration = Calibration.restore(tree["calibration"])
        self._unlabelled_share = float(tree["unlabelled_share"])
        self._doubts = stored(tree, "doubts", np.float32, size).clip(0, 1)
        self._outdated_by = stored(tree, "outdated_by", np.int64, size)
        if (part := tree["summary"]) is not None:
            centres = stored_indices(part, "centres", size, None)
            self._summary = Summary(self.examples, self._space, self._landmarks(centres), centres)
            self._summary.restore(part)
        if (part := tree["unlabelled"]) is not None:
            targets = stored(part, "targets", np.float32, None, self._embed(slice(1)).shape[1] + 2)
            weights = stored(part, "weights", np.float32, len(targets), None)
            self._unlabelled = Vote(Centres(targets), weights)
        batches = stored_indices(tree, "batches", size + 1, None).tolist()
        if len(self._summary or ()) + sum(batches) != size or not all(batches):
            raise ValueError("the fit does not match the examples")
        self._replay(batches)

    def adopt(self, tree: Tree) -> None:
        if size := len(self.examples):
            self._doubts = stored(tree, "doubts", np.float32, size).clip(0, 1)
            self._outdated_by = np.where(stored(tree, "outdated", np.bool_, size), 0, -1)
            self._tune()
            self._fit(review=True)

    def _reset(self) -> None:
        self._doubts, self._outdated_by = np.empty(0, np.float32), np.empty(0, np.int64)
        self._calibration = Calibration()
        self._summary = self._unlabelled = None
        self._batches, self._tuned_at, self._unlabelled_share = [], (0, 0), 0.0

    def _embed(self, rows: Ints | slice) -> Floats:
        return self._space.embed(self.examples.points(rows))

    def _sample(self, rows: Ints) -> Floats:
        return self.examples.points(evenly(rows, SAMPLE))

    def _ridges(self) -> Floats:
        ridges: Floats = RIDGE + DOUBT_RIDGE * self._doubts + OUTDATED_RIDGE * self.outdated
        return ridges.astype(np.float32)

    def _trust(self) -> Floats:
        return RIDGE / self._ridges()

    def _landmarks(self, rows: Ints) -> Floats | None:
        shared = self.settings.metric == "shared-neighbours"
        return self._embed(evenly(rows, MAX_LANDMARKS)) if shared else None

    def _held_out_scores(self, rows: Ints) -> Floats:
        if self._summary:
            return self._summary.scores(rows, held_out=True)
        return self._regression.held_out_scores(rows)

    def _centre_rows(self) -> Ints:
        newest = np.arange(len(self._summary or ()), len(self.examples))
        return (
            np.concatenate([self._summary.centres, self._young, newest])
            if self._summary
            else newest
        )

    def _needs_centres(self) -> bool:
        """Whether classes that have doubled since the centres were chosen matter by now."""
        if not self._summary:
            return True
        counts, chosen_at = self.examples.counts, self._summary.batches[0]
        before = np.bincount(self.examples.classes[:chosen_at], minlength=len(counts))
        underserved = (counts - before)[counts > 2 * before].sum()
        return bool(underserved > max(self._room // 2, len(self.examples) // 25))

    def _tune(self) -> None:
        examples, nodes = self.examples, self.graph.nodes
        trusted = ~self.outdated & (self._doubts <= 0.5)
        rows = np.flatnonzero(trusted) if trusted.any() else np.arange(len(examples))
        rows = rows[examples.prints[rows].argsort(kind="stable")][: 2 * SAMPLE]  # a fair sample
        others = evenly(
            np.flatnonzero(~nodes.labelled & (nodes.predicted >= 0)), max(0, SAMPLE - len(rows))
        )
        self._space = tune(
            Rows(examples.points(rows), examples.classes[rows]),
            Rows(self.graph.points(others), nodes.predicted[others]),
        )
        self._tuned_at, self._unlabelled = (len(examples), len(nodes)), None

    def _fit(self, review: bool = False) -> None:
        """Fit all labels afresh. To `review` them first, that takes two fits."""
        examples, self._summary = self.examples, None
        if len(examples) <= self._max_centres:
            self._replay([len(examples)])
            if review:
                self._review()
                self._replay([len(examples)])
            return
        count = max(self._max_centres - self._room, len(examples.names))
        current = (~self.outdated).astype(np.float32)
        centres, self._doubts = choose_centres(examples, self._space, current, count)
        self._summary = Summary(examples, self._space, self._landmarks(centres), centres)
        self._summary.absorb(self._trust())
        self._calibrate()
        self._replay([])

    def _calibrate(self) -> None:
        classes = self.examples.classes
        telling = np.flatnonzero((self.examples.counts[classes] > 2) & ~self.outdated)
        rows = evenly(telling, SAMPLE // 2)
        self._calibration = calibrate(self._held_out_scores(rows), classes[rows])[0]

    def _review(self) -> None:
        """Judge every label by what the others say of it."""
        self._calibrate()
        scores, classes = self._regression.held_out_scores(), self.examples.classes
        self._doubts = self._calibration.doubts(scores, classes)
        best, first, second = top_two(scores)
        confirmed = (best == classes) & (first - second > 0.5)
        self._outdated_by = np.where(confirmed, -1, self._outdated_by)

    def _add(self, first: int) -> None:
        rows = np.arange(first, len(self.examples))
        positions, classes = self._embed(rows), self.examples.classes[rows]
        scores = np.zeros((len(rows), len(self.examples.names)), np.float32)
        centres, weights = self._readout.labelled
        scores[:, : weights.shape[1]] = centres.similarity(positions) @ weights
        self._doubts[rows] = self._calibration.doubts(scores, classes)
        self._regression.extend(positions, classes, self._ridges()[rows])
        self._batches = [*self._batches, len(rows)]
        self._publish()

    def _replay(self, batches: list[int]) -> None:
        classes, ridges, self._batches = self.examples.classes, self._ridges(), batches
        ends = np.cumsum([len(self._summary or ()), *batches])
        parts = [np.arange(start, stop) for start, stop in pairwise(ends)]
        if self._summary:
            # A class that came after the centres were chosen has none, unless it is given some.
            rank = rank_in_class(classes[: ends[0]], -np.arange(ends[0]))[
                self._summary.batches[0] :
            ]
            firsts = rank.argsort(kind="stable")[: self._room // 2]
            self._young = self._summary.batches[0] + firsts[rank[firsts] < 10]
            self._regression = self._summary.regression()
            parts = [self._young] * bool(len(self._young)) + parts
        else:
            self._regression = KernelRidge(
                self._embed(slice(1)).shape[1], self._landmarks(parts[0])
            )
        for rows in parts:
            self._regression.extend(self._embed(rows), classes[rows], ridges[rows])
        self._publish()

    def _publish(self) -> None:
        # A class with few labels is outvoted even among its own records, unless it is helped.
        examples = self.examples
        rarity = 1 / np.maximum(np.bincount(examples.classes, ~self.outdated), 1)
        boosts = (1 + rarity) * rarity**RARITY_POWER
        boosts /= np.median(boosts)
        self._readout = Readout(
            self._space,
            Vote(self._regression.centres, self._regression.weights),
            boosts.astype(np.float32),
            self._unlabelled,
            self._unlabelled_share,
        )
