"""Every label is a node of the graph, and the nodes vote with learned weights."""

import numpy as np

from a2ing.learning.arrays import (
    Bools,
    Floats,
    Ints,
    closeness,
    distances,
    row_maxima,
    stored,
    stored_indices,
)
from a2ing.learning.calibration import Calibration, calibrate
from a2ing.learning.classifier import Classifier, Nodes, Reading, top_two
from a2ing.learning.examples import Examples
from a2ing.learning.graph import Graph, survivors
from a2ing.learning.ridge.space import Space
from a2ing.learning.ridge.tuning import MAX_SAMPLE, RIDGE, tune
from a2ing.learning.ridge.vote import MAX_ANCHORS, Vote
from a2ing.learning.settings import Settings
from a2ing.storage import Tree

DOUBT_RIDGE = 1.0  # added to the ridge of a label that is surely wrong
OUTDATED_RIDGE = 100.0
NEWCOMER_BOOST = 1.0  # a class's score is multiplied by 1 + this / its labels,
RARITY_POWER = 0.15  # and divided by this power of its labels

REFIT_GROWTH = 1.12
TUNE_GROWTH = 1.3
KEPT_AT_CAP = 0.8  # thinning costs a refit, so it makes room for many labels at once
CALIBRATION_SAMPLE = 1000
LONGEST_STEP = 4.0  # a stray row moves the radius no more than one at this distance
INTERIOR_WORTH = 0.1  # of a node far from any border, relative to one on it


class RidgeClassifier(Classifier):
    """The vote is never stored: it is rebuilt, bit for bit, from the examples and `_lessons`."""

    _space: Space
    _vote: Vote
    _doubts: Floats
    _outdated: Bools

    def __init__(self, settings: Settings, examples: Examples) -> None:
        super().__init__(settings, examples)
        self._room = round(KEPT_AT_CAP * settings.max_nodes)
        self._reset()

    def learn(self, first: int) -> None:
        examples = self.examples
        if not first:
            self._tune()
            self._vote = Vote(examples.points.shape[1])
        self._add_nodes(first)
        size = len(examples)
        crowded = size > self.settings.max_nodes
        if crowded or not first or REFIT_GROWTH * self._lessons[0] <= size <= self._room:
            self._review()
            if crowded:
                self._thin()
            if self._until_tuning <= 0:
                self._tune()
            self._refit()

    def relearn(self) -> None:
        if not len(self.examples):
            self._reset()
            return
        self._keep(np.isin(self._keys, self.examples.keys))
        self._graph.classes = self.examples.classes.tolist()
        if len(self.examples) <= MAX_SAMPLE:
            # With so few labels, the ones that left had a say in the space and the doubts.
            self._doubts = np.zeros_like(self._doubts)
            self._tune()
            self._refit()
            self._review()
        elif self._space.recalls_more_than(self.examples.points):
            self._tune()
        self._refit()

    def outdate(self, classes: list[int]) -> None:
        self._outdated = self._outdated | np.isin(self.examples.classes, classes)
        self._doubts = np.zeros_like(self._doubts)  # the labels that disagreed were right
        self._refit()

    def embed(self, points: Floats) -> Floats:
        return self._space.embed(points)

    def read(self, points: Floats) -> Reading:
        positions = self.embed(points)
        close = self._vote.closeness(positions)
        nearest = row_maxima(close)[:, None].copy()
        scores = self._vote.scores(positions, close, out=close) * self._boosts
        best, first, second = top_two(scores)
        odds, confidence = self._calibration.softmax(scores, first)
        support = first / self._boosts[best]
        return Reading(positions, nearest, odds, best, confidence, first - second, support)

    def held_out(self, rows: Ints) -> tuple[Floats, Floats]:
        close = self._vote.closeness(self._vote.positions[rows])
        close[np.arange(len(rows)), rows] = -np.inf
        return np.maximum(-close.max(axis=1), 0), self._vote.held_out_scores()[rows].max(axis=1)

    @property
    def nodes(self) -> Nodes:
        return Nodes(self._vote.positions, self.examples.classes)

    @property
    def radius(self) -> float:
        return self._graph.radius

    def drawing(self) -> tuple[Floats, Ints]:
        return self.examples.points, self._graph.edges()

    def doubts(self) -> tuple[Floats, Ints]:
        scores = self._vote.held_out_scores()
        return self._calibration.doubts(scores, self.examples.classes), scores.argmax(axis=1)

    def state(self) -> Tree:
        if not len(self.examples):
            return {}
        return {
            "graph": self._graph.state(),
            "space": self._space.state(),
            "calibration": self._calibration._asdict(),
            "doubts": self._doubts,
            "outdated": self._outdated,
            "lessons": np.array(self._lessons, np.int64),
            "until_tuning": self._until_tuning,
        }

    def restore(self, tree: Tree) -> None:
        if not (size := len(self.examples)):
            return
        self._keys = self.examples.keys
        self._graph = Graph.restore(tree["graph"], len(self.examples.names))
        self._space = Space.restore(tree["space"], self.examples.points.shape[1])
        self._calibration = Calibration.restore(tree["calibration"])
        self._doubts = stored(tree, "doubts", np.float32, size).clip(0, 1)
        self._outdated = stored(tree, "outdated", np.bool_, size)
        self._until_tuning = int(tree["until_tuning"])
        lessons = stored_indices(tree, "lessons", size + 1, None).tolist()
        if not (size == len(self._graph) == sum(lessons) and all(lessons)):
            raise ValueError("the nodes do not match the examples")
        self._replay(lessons)

    def _reset(self) -> None:
        self._graph = Graph()
        self._keys = self.examples.keys
        self._doubts = np.empty(0, np.float32)
        self._outdated = np.empty(0, bool)
        self._calibration = Calibration()
        self._lessons: list[int] = []  # the nodes at the last refit, then each batch since
        self._until_tuning = 0

    def _add_nodes(self, first: int) -> None:
        vote, examples = self._vote, self.examples
        positions, classes = self.embed(examples.points[first:]), examples.classes[first:]
        scores = np.zeros((len(classes), len(examples.names)), np.float32)
        close = np.concatenate([vote.closeness(positions), closeness(positions, positions)], axis=1)
        scores[:, : vote.weights.shape[1]] = vote.scores(positions, close[:, :first])
        self._doubts = np.concatenate([self._doubts, self._calibration.doubts(scores, classes)])
        self._outdated = np.concatenate([self._outdated, np.zeros(len(classes), bool)])
        self._keys = examples.keys
        self._lessons = [*self._lessons, len(classes)]
        self._until_tuning -= len(classes)
        _update_graph(self._graph, classes, close)
        vote.extend(positions, classes, self._ridges()[first:])
        self._boost_newcomers()

    def _ridges(self) -> Floats:
        ridges: Floats = RIDGE + DOUBT_RIDGE * self._doubts + OUTDATED_RIDGE * self._outdated
        return ridges.astype(np.float32)

    def _boost_newcomers(self) -> None:
        """A class with few labels is outvoted even among its own records, unless it is helped."""
        rarity = 1 / np.maximum(np.bincount(self.examples.classes, ~self._outdated), 1)
        boosts = (1 + NEWCOMER_BOOST * rarity) * rarity**RARITY_POWER
        self._boosts = (boosts / np.median(boosts)).astype(np.float32)

    def _review(self) -> None:
        """Judge every label by what the others say of it."""
        scores, classes = self._vote.held_out_scores(), self.examples.classes
        telling = (self.examples.counts[classes] > 2) & ~self._outdated
        rows = np.flatnonzero(telling)[-CALIBRATION_SAMPLE:]
        self._calibration = calibrate(scores[rows], classes[rows])[0]
        self._doubts = self._calibration.doubts(scores, classes)
        best, first, second = top_two(scores)
        self._outdated = self._outdated & ~((best == classes) & (first - second > 0.5))

    def _thin(self) -> None:
        """Keep the newest nodes, and of the rest those on a border or with few neighbours."""
        vote, size = self._vote, len(self.examples)
        # Keeping the nodes whose labels surprise would, in time, keep nothing but noise.
        _, first, second = top_two(vote.held_out_scores())
        worth = (np.exp(4 * (second - first)) + INTERIOR_WORTH) / vote.precisions
        worth *= (1 - self._doubts) * ~self._outdated * np.geomspace(1, 3, size)
        worth[size - self.settings.max_nodes // 4 :] = np.inf
        kept = survivors(self.examples.classes, worth, max(self._room, len(self.examples.names)))
        self.examples.keep(kept)
        self._keep(kept)

    def _keep(self, kept: Bools) -> None:
        self._graph.keep(kept)
        self._keys, self._doubts = self._keys[kept], self._doubts[kept]
        self._outdated = self._outdated[kept]

    def _tune(self) -> None:
        distrusted = self._outdated | (self._doubts > 0.5)
        size = len(self.examples)
        rows = np.arange(size) if distrusted.all() else np.flatnonzero(~distrusted)
        self._space = tune(self.examples.points, self.examples.classes, rows)
        self._until_tuning = size if size > 2 * MAX_SAMPLE else int((TUNE_GROWTH - 1) * size)

    def _refit(self) -> None:
        self._replay([len(self.examples)])

    def _replay(self, lessons: list[int]) -> None:
        points, classes, ridges = self.examples.points, self.examples.classes, self._ridges()
        self._lessons, anchors = lessons, None
        if self.settings.metric == "shared-neighbours":
            anchors = self.embed(points[: lessons[0] : 1 + lessons[0] // MAX_ANCHORS])
        self._vote = Vote(points.shape[1], anchors)
        for stop, size in zip(np.cumsum(lessons), lessons, strict=True):
            part = slice(stop - size, stop)
            self._vote.extend(self.embed(points[part]), classes[part], ridges[part])
        self._boost_newcomers()


def _update_graph(graph: Graph, classes: Ints, close: Floats) -> None:
    """Apply the three update cases to new nodes, given their closeness to every node."""
    rows = np.arange(len(classes))
    close[:, len(graph) :][rows[:, None] <= rows] = -np.inf  # a node knows only older ones
    winners = close.argmax(axis=1)
    gaps = distances(close[rows, winners])
    close[rows, winners] = -np.inf
    runners_up = close.argmax(axis=1)
    nearest = np.column_stack([winners, runners_up]).tolist()
    lengths = np.column_stack([gaps, distances(close[rows, runners_up])]).tolist()
    for label, nodes, reach in zip(classes.tolist(), nearest, lengths, strict=True):
        if nodes := nodes[: len(graph)]:
            graph.adapt_radius(label, nodes[0], min(reach[0], LONGEST_STEP))
        if not graph.update(label, nodes, reach):
            # Labels are dear, and must be retractable: a covered one becomes a node as well.
            graph.add_linked_node(label, nodes[0])
