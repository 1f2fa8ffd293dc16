"""Every label is a node, and classes are scored by a kernel sum over the nodes."""

import numpy as np
from scipy import linalg, special

from a2ing.learning.arrays import Floats, Ints, closeness, distances, squared_norms
from a2ing.learning.classifier import Classifier, Nodes, Reading, top_two
from a2ing.learning.examples import Examples
from a2ing.learning.graph import Graph, survivors
from a2ing.learning.settings import Settings
from a2ing.storage import Tree


class RidgeClassifier(Classifier):
    def __init__(self, settings: Settings, examples: Examples) -> None:
        super().__init__(settings, examples)
        self._graph = Graph()
        self._weights: Floats | None = None

    def learn(self, first: int) -> None:
        examples, graph = self.examples, self._graph
        points = examples.points - np.median(examples.points, axis=0)
        gaps = distances(closeness(points[first:], points))
        for node, label in enumerate(examples.classes[first:].tolist(), first):
            nearest = np.argsort(gaps[node - first, :node])[:2].tolist()
            lengths = gaps[node - first, nearest].tolist()
            if nearest:
                graph.adapt_radius(label, nearest[0], lengths[0])
            if not graph.update(label, nearest, lengths):
                graph.add_linked_node(label, nearest[0])
        if len(examples) > self.settings.max_nodes:
            age = np.arange(len(examples), dtype=float)
            kept = survivors(examples.classes, age, self.settings.max_nodes)
            examples.keep(kept)
            graph.keep(kept)
        self._weights = None

    def relearn(self) -> None:
        self._graph = Graph()
        if len(self.examples):
            self.learn(0)

    def _fit(self) -> Floats:
        if self._weights is None:
            points = self.examples.points
            self._centre = np.median(points, axis=0)
            spread = float(np.median(squared_norms(points - self._centre)))
            self._scale = (1.5 / spread) ** 0.5 if spread > 1e-20 else 1.0
            self._positions = np.clip((points - self._centre) * self._scale, -100, 100)
            kernel = np.exp(np.minimum(closeness(self._positions, self._positions), 0))
            targets = np.eye(len(self.examples.names))[self.examples.classes]
            self._weights = linalg.solve(kernel + 0.03 * np.eye(len(kernel)), targets).astype("f4")
        return self._weights

    def embed(self, points: Floats) -> Floats:
        self._fit()
        positions: Floats = np.clip((points - self._centre) * self._scale, -100, 100)
        return positions

    def read(self, points: Floats) -> Reading:
        positions = self.embed(points)
        close = closeness(positions, self._positions)
        scores = np.exp(close) @ self._fit()
        best, first, second = top_two(scores)
        odds = special.softmax(8 * scores, axis=1)
        return Reading(positions, close, odds, best, odds.max(axis=1), first - second)

    @property
    def nodes(self) -> Nodes:
        self._fit()
        return Nodes(self._positions, self.examples.classes)

    @property
    def radius(self) -> float:
        self._fit()
        return float(self._graph.radius * self._scale)

    def drawing(self) -> tuple[Floats, Ints]:
        return self.examples.points, self._graph.edges()

    def state(self) -> Tree:
        return {"graph": self._graph.state()}

    def restore(self, tree: Tree) -> None:
        self._graph = Graph.restore(tree["graph"], len(self.examples.names))
