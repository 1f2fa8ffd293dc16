"""A2ING's graph: labelled nodes, edges, and the radius of the space that they cover.

Positions are arguments rather than fields, because methods keep them in spaces of their own.
"""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, stored, stored_indices
from a2ing.storage import Tree

RADIUS_RATE = 0.02  # the paper's epsilon
NEIGHBOUR_RATE = 0.01  # how far a winner's neighbours move, relative to the winner
MAX_EDGE_AGE = 50


class NeuralGas:
    """Node i has the class `classes[i]`, has absorbed `wins[i]` points, and `links[i]`."""

    def __init__(self, radius: float = 0.0) -> None:
        self.radius = radius
        self.classes: list[int] = []
        self.wins: list[int] = []
        self.links: list[dict[int, int]] = []  # neighbour -> the edge's age

    def __len__(self) -> int:
        return len(self.classes)

    def update(self, label: int, nearest: list[int], distances: list[float]) -> bool:
        """Apply the paper's update for a point, given its two nearest nodes (or all, if fewer).

        Returns True if the point became the last node. If not, it was absorbed by `nearest[0]`,
        and the caller may `move_winner`.
        """
        if not nearest or distances[0] > self.radius:
            self.add_isolated_node(label)
        elif len(nearest) < 2 or distances[1] > self.radius:
            self.add_linked_node(label, nearest[0])
        else:
            self.absorb(nearest[0], nearest[1])
            return False
        return True

    def add_isolated_node(self, label: int) -> None:
        """First case: no node covers the point."""
        self.classes.append(label)
        self.wins.append(1)
        self.links.append({})

    def add_linked_node(self, label: int, winner: int) -> None:
        """Second case: only the nearest node covers the point."""
        self.add_isolated_node(label)
        self._link(len(self) - 1, winner)

    def absorb(self, winner: int, runner_up: int) -> None:
        """Third case: the two nearest nodes both cover the point."""
        self.wins[winner] += 1
        for neighbour, age in list(self.links[winner].items()):
            if age < MAX_EDGE_AGE:
                self._link(winner, neighbour, age + 1)
            else:
                del self.links[winner][neighbour], self.links[neighbour][winner]
        self._link(winner, runner_up)

    def move_winner(self, positions: Floats, winner: int, point: Floats, label: int) -> list[int]:
        """Pull the winner and its neighbours to a point of their class, or push them from another.

        Changes `positions` in place, and returns the nodes that moved.
        """
        nodes = [winner, *self.links[winner]]
        steps = np.array([1 if self.classes[node] == label else -1 for node in nodes], np.float32)
        steps[1:] *= NEIGHBOUR_RATE
        positions[nodes] += steps[:, None] / self.wins[winner] * (point - positions[nodes])
        return nodes

    def adapt_radius(
        self, label: int, winner: int, distance: float, rate: float = RADIUS_RATE
    ) -> None:
        """Grow the radius for a false outsider, and shrink it for a false insider."""
        if (distance > self.radius) == (self.classes[winner] == label):
            self.radius += rate * (distance - self.radius)

    def keep(self, kept: Bools) -> None:
        """Drop the other nodes, with their edges, and renumber."""
        number = {old: new for new, old in enumerate(np.flatnonzero(kept).tolist())}
        self.classes = [self.classes[old] for old in number]
        self.wins = [self.wins[old] for old in number]
        self.links = [
            {number[other]: age for other, age in self.links[old].items() if other in number}
            for old in number
        ]

    def edges(self) -> Ints:
        return self._aged_edges()[:, :2]

    def state(self) -> Tree:
        return {
            "radius": float(self.radius),
            "classes": np.array(self.classes, np.int64),
            "wins": np.array(self.wins, np.int64),
            "edges": self._aged_edges(),
        }

    @classmethod
    def restore(cls, tree: Tree, class_count: int) -> NeuralGas:
        graph = cls(float(tree["radius"]))
        if not 0 <= graph.radius < np.inf:
            raise ValueError("the radius is out of range")
        graph.classes = stored_indices(tree, "classes", class_count, None).tolist()
        graph.wins = stored_indices(tree, "wins", 2**63, len(graph)).tolist()
        graph.links = [{} for _ in graph.classes]
        for node, other, age in stored(tree, "edges", np.int64, None, 3).tolist():
            if not 0 <= node < other < len(graph):
                raise ValueError("an edge is out of range")
            graph._link(node, other, age)
        return graph

    def _link(self, node: int, other: int, age: int = 0) -> None:
        self.links[node][other] = self.links[other][node] = age

    def _aged_edges(self) -> Ints:
        edges = [
            (node, other, age)
            for node, links in enumerate(self.links)
            for other, age in sorted(links.items())
            if node < other
        ]
        return np.array(edges, np.int64).reshape(-1, 3)
