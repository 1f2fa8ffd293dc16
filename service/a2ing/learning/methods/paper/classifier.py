"""The labelled graph and its vote (sections II and III-A of the paper)."""

import math
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from a2ing.errors import UserError
from a2ing.learning.arrays import (
    Bools,
    Floats,
    Ints,
    blocks,
    closeness,
    neighbour_sets,
    row_maxima,
    squared_norms,
    stored,
)
from a2ing.learning.methods.bounded import BoundedClassifier
from a2ing.learning.methods.paper.graph import RADIUS_RATE, NeuralGas
from a2ing.learning.methods.paper.topology import Topology
from a2ing.learning.model.classifier import Reading, top_two
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.graph import Graph
from a2ing.learning.model.thinning import survivors
from a2ing.learning.nearest import nearest
from a2ing.learning.settings import ModelSettings, check_integer
from a2ing.storage import Tree

SELF_TAUGHT = -1  # in place of the key of the example that founded a node
KEPT_AT_CAP = 0.95  # thinning renumbers the graph, so it makes room for many nodes at once
STRAY = 10  # in typical distances from the centre: anything longer moves the radius no further
ENOUGH_FOR_SCALE = 8  # examples
SHARED_NEIGHBOURS = 20


class PaperClassifier(BoundedClassifier):
    OPTIONS: ClassVar[dict[str, Any]] = {
        "initial_radius": 0.0,
        "radius_rate": RADIUS_RATE,  # epsilon
        "voters": 4,  # K
        "margin_threshold": 0.9,
        "neighbours": 2,  # k
        "iterations": 10,
        "novel_queries": 20,  # m
    }

    _founders: list[int]  # each node's
    _classes: Ints

    def __init__(self, settings: ModelSettings, examples: Examples, graph: Graph) -> None:
        super().__init__(settings, examples, graph)
        _check_options(settings.options)
        self._start()

    def train(self, first: int) -> None:
        training = self.training
        if first.bit_length() < len(training).bit_length():
            self._measure()
        self._update(training.points[first:], training.classes[first:], training.keys[first:])
        if len(training) > self.settings.max_nodes:
            # A node may be a copy of its founder, which must stay held in order to be retracted.
            worth = np.isin(training.keys, self._founders) + np.linspace(0, 0.5, len(training))
            training.keep(survivors(training.classes, worth, self.settings.max_nodes))
            held = np.isin(self._founders, np.append(training.keys, SELF_TAUGHT))
            if not held.all():
                self._keep(held)

    def retrain(self) -> None:
        self._start()
        if len(self.training):
            self.train(0)

    def self_teach(self, points: Floats, classes: Ints) -> None:
        self._update(points, classes, np.full(len(points), SELF_TAUGHT))

    def embed(self, points: Floats) -> Floats:
        return points - self._topology.centre

    def closeness(self, points: Floats) -> Floats:
        """Minus the squared distance from each row to each node."""
        return self._topology.closeness(self._topology.queries(points))

    def read(self, points: Floats) -> Reading:
        return self._reading(points, self.closeness(points))

    def held_out(self, rows: Ints) -> Reading:
        points = self.examples.points(rows)
        close = self.closeness(points)
        if close.shape[1] > 1:
            close[self.examples.keys[rows, None] == np.array(self._founders)] = -1e37
        return self._reading(points, close)

    def doubts(self) -> tuple[Floats, Ints]:
        classes, parts = self.examples.classes, blocks(len(self.examples))
        reading = Reading.join([self.read(self.examples.points(part)) for part in parts])
        own = reading.probabilities[np.arange(len(classes)), classes]
        return reading.confidence - own, reading.best

    @property
    def space(self) -> Floats:
        return self._topology.centre

    @property
    def centre_count(self) -> int:
        return len(self._topology)

    @property
    def radius(self) -> float:
        return self._topology.graph.radius

    def drawing(self) -> tuple[Floats, Ints, Ints]:
        return self._topology.points, self._classes, self._topology.graph.edges()

    def own_state(self) -> Tree:
        return {
            "graph": self._topology.graph.state(),
            "points": self._topology.points.copy(),
            "centre": self._topology.centre,
            "founders": np.array(self._founders, np.int64),
            "longest": self._longest,
        }

    def restore_own(self, tree: Tree) -> None:
        graph = NeuralGas.restore(tree["graph"], len(self.training.names))
        if len(self.training) and not len(graph):
            raise ValueError("the graph has no node")
        width = self.training.points.shape[1]
        points = stored(tree, "points", np.float32, len(graph), width)
        self._topology = Topology(graph, points, stored(tree, "centre", np.float32, width))
        self._founders = stored(tree, "founders", np.int64, len(graph)).tolist()
        self._classes = np.array(graph.classes, np.int64)
        self._longest = float(tree["longest"])

    def _start(self) -> None:
        graph = NeuralGas(float(self.settings.options["initial_radius"]))
        width = self.training.points.shape[1]
        self._topology = Topology(graph, np.empty((0, width)), np.zeros(width, np.float32))
        self._founders = []
        self._classes = np.empty(0, np.int64)
        self._longest = math.inf

    def _measure(self) -> None:
        """Find the data's centre, for float32's sake, and how far a stray row is from it."""
        points, graph = self.training.points, self._topology.graph
        centre = np.median(points, axis=0)
        self._topology = Topology(graph, self._topology.points, centre)
        spreads = squared_norms(points - centre)
        if np.count_nonzero(spreads) >= ENOUGH_FOR_SCALE:
            self._longest = STRAY * float(np.median(spreads[spreads > 0])) ** 0.5
            graph.radius = min(graph.radius, self._longest)

    def _update(self, points: Floats, classes: Ints, keys: Ints) -> None:
        topology, rate = self._topology, self.settings.options["radius_rate"]
        represented = set(topology.graph.classes)
        rows = zip(points, topology.queries(points), classes.tolist(), keys.tolist(), strict=True)
        for point, query, label, key in rows:
            # The third case would absorb a class's first example, and so lose the class.
            pair, lengths = topology.two_nearest(query) if label in represented else ([], [])
            represented.add(label)
            if topology.update(point, label, pair, lengths):
                self._founders.append(key)
            if pair:
                topology.graph.adapt_radius(label, pair[0], min(lengths[0], self._longest), rate)
        self._classes = np.array(topology.graph.classes, np.int64)
        if len(topology) > self.settings.max_nodes:
            self._thin()

    def _thin(self) -> None:
        """Keep the nodes that absorbed most, and among equals the taught and the newest."""
        taught = np.array(self._founders) != SELF_TAUGHT
        worth = self._topology.graph.wins + taught / 2 + np.linspace(0, 0.25, len(taught))
        size = max(int(KEPT_AT_CAP * self.settings.max_nodes), len(self.training.names))
        self._keep(survivors(self._classes, worth, size))

    def _keep(self, kept: Bools) -> None:
        self._topology.keep(kept)
        self._founders = np.array(self._founders)[kept].tolist()
        self._classes = self._classes[kept]

    def _reading(self, points: Floats, close: Floats) -> Reading:
        votes = self._vote(self._voters(close))
        best, first, second = top_two(votes)
        gap = -row_maxima(close)
        return Reading(self.embed(points), gap, votes, best, first, first - second, first)

    def _voters(self, close: Floats) -> Ints:
        """Return each row's K nearest nodes, nearest first."""
        count = self.settings.options["voters"]
        if self.settings.metric != "shared-neighbours":
            return nearest(close, count)[0]
        shortlist = nearest(close, max(count, SHARED_NEIGHBOURS))[0]
        listed, place = np.unique(shortlist, return_inverse=True)
        positions = self.embed(self._topology.points)
        theirs = neighbour_sets(closeness(positions[listed], positions), SHARED_NEIGHBOURS)
        shared = np.count_nonzero(theirs[place[:, :, None], shortlist[:, None, :]], axis=2)
        order = np.argsort(-shared, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(shortlist, order, axis=1)

    def _vote(self, voters: Ints) -> Floats:
        """P(y|x) is the share of voters labelled y. The nearest breaks a tie."""
        weights = 1 + 1e-3 * 0.5 ** np.arange(voters.shape[1], dtype=np.float32)
        votes = np.zeros((len(voters), len(self.training.names)), np.float32)
        np.add.at(votes, (np.arange(len(voters))[:, None], self._classes[voters]), weights)
        shares: Floats = votes / votes.sum(axis=1, keepdims=True)
        return shares


def _check_options(options: dict[str, Any]) -> None:
    for name, least in {"voters": 1, "neighbours": 1, "iterations": 0, "novel_queries": 0}.items():
        check_integer(name, options[name], least)
    for name, most in {"initial_radius": 1e15, "radius_rate": 1, "margin_threshold": 1}.items():
        value = options[name]
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
            raise UserError(f"{name} must be a number from 0 to {most:g}, not {value!r}")
