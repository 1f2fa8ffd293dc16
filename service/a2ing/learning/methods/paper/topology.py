"""The shared graph, with nodes that move."""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, as_queries, as_targets
from a2ing.learning.methods.paper.graph import NeuralGas


class Topology:
    """Node i of `graph` lies at `points[i]`. Distances are computed around `centre`."""

    def __init__(self, graph: NeuralGas, points: Floats, centre: Floats) -> None:
        self.graph, self.centre = graph, centre
        self._place(points)

    def __len__(self) -> int:
        return len(self.graph)

    @property
    def points(self) -> Floats:
        return self._points[: len(self)]

    def queries(self, points: Floats) -> Floats:
        return as_queries(points - self.centre)

    def closeness(self, queries: Floats) -> Floats:
        close: Floats = queries @ self._targets[: len(self)].T
        return close

    def two_nearest(self, query: Floats) -> tuple[list[int], list[float]]:
        """Return the paper's n1 and n2, as far as they exist, and the distances to them."""
        close, nodes, lengths = self.closeness(query), [], []
        for _ in range(min(2, len(self))):
            nodes.append(node := int(close.argmax()))
            lengths.append(max(-float(close[node]), 0) ** 0.5)
            close[node] = -np.inf
        return nodes, lengths

    def update(self, point: Floats, label: int, nearest: list[int], lengths: list[float]) -> bool:
        """Apply the graph's three cases, and return True if the point became a node."""
        if added := self.graph.update(label, nearest, lengths):
            self._make_room()
            changed = [len(self) - 1]
            self._points[changed] = point
        else:
            changed = self.graph.move_winner(self._points, nearest[0], point, label)
        self._targets[changed] = as_targets(self._points[changed] - self.centre)
        return added

    def keep(self, kept: Bools) -> None:
        points = self.points[kept]
        self.graph.keep(kept)
        self._place(points)

    def _make_room(self) -> None:
        if len(self) > len(self._points):
            self._place(np.pad(self._points, ((0, len(self) // 2 + 16), (0, 0))))

    def _place(self, points: Floats) -> None:
        self._points = np.array(points, np.float32)
        self._targets = as_targets(self._points - self.centre)
