"""The centroids of all classes, laid out so that one matrix product measures a buffer."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, neighbour_sets
from a2ing.learning.methods.fuzzy.clustering import Clustering
from a2ing.learning.methods.fuzzy.cmeans import Centroids
from a2ing.learning.methods.fuzzy.views import squared_euclidean

SHARED_NEIGHBOURS = 10
_BLOCK = 250_000  # distances worked on at a time


class Measurement(NamedTuple):
    """`positions` and `squared` are the first member's, which stands for the forest as a graph."""

    positions: Floats
    squared: Floats  # rows x centroids, Euclidean
    gaps: Floats  # rows x classes: the distance to the nearest centroid, averaged over members

    @property
    def scores(self) -> Floats:
        """1 for the nearest class. A softmax of these is a fuzzy membership over the classes."""
        scores: Floats = 1 - 3 * np.log(self.gaps / self.gaps.min(axis=1, keepdims=True))
        return scores


class _Stack(NamedTuple):
    targets: Floats  # members x centroids x features
    starts: Ints  # each class's first centroid
    neighbours: Floats | None  # members x centroids x centroids


class Codebook:
    def __init__(
        self, clustering: Clustering, centroids: list[Centroids], by_shared_neighbours: bool
    ) -> None:
        self.clustering = clustering
        self.centroids = list(centroids)
        self._by_shared_neighbours = by_shared_neighbours
        self._targets = [clustering.views.targets(each.centres) for each in centroids]
        self._stack: _Stack | None = None

    def get(self, label: int) -> Centroids | None:
        return self.centroids[label] if label < len(self.centroids) else None

    def put(self, label: int, centroids: Centroids) -> None:
        """Replace a class's centroids, or add the next class."""
        self.centroids[label : label + 1] = [centroids]
        self._targets[label : label + 1] = [self.clustering.views.targets(centroids.centres)]
        self._stack = None

    def add(self, label: int, rows: Floats) -> None:
        self.put(label, self.clustering.add(self.centroids[label], self._targets[label], rows))

    def measure(self, points: Floats, held_out_of: Ints | None = None) -> Measurement:
        """With `held_out_of`, each row is measured as if it had not been taught to that class."""
        members, centroids, _ = self._stacked().targets.shape
        step = int(np.clip(_BLOCK // (members * centroids), 32, 256))
        if len(points) > step:
            parts = [
                self.measure(points[rows], None if held_out_of is None else held_out_of[rows])
                for rows in (slice(start, start + step) for start in range(0, len(points), step))
            ]
            return Measurement(*map(np.concatenate, zip(*parts, strict=True)))

        stack, clustering = self._stacked(), self.clustering
        queries = clustering.views.queries(points)
        squared = clustering.squared(queries, stack.targets)
        first = squared[0]
        if clustering.distance != "euclidean":
            first = squared_euclidean(queries[:1], stack.targets[:1])[0]
        if held_out_of is not None:
            first = first.copy()
            for label in np.unique(held_out_of).tolist():
                mass, rows = self.centroids[label].mass, np.flatnonzero(held_out_of == label)
                own = slice(stack.starts[label], stack.starts[label] + mass.shape[1])
                factor, offset = clustering.without_own_pull(squared[:, rows, own], mass)
                squared[:, rows, own] = squared[:, rows, own] * factor + offset
                first[rows, own] = first[rows, own] * factor[0] + offset[0]
        if stack.neighbours is not None:
            # Doubling the distance to a centroid that shares no neighbour keeps ties apart.
            squared = squared * (2 - _neighbour_sets(squared) @ stack.neighbours) ** 2
        gaps = np.sqrt(np.minimum.reduceat(squared, stack.starts, axis=2).clip(1e-12)).mean(axis=0)
        return Measurement(queries[0, :, :-2], first, gaps)

    def _stacked(self) -> _Stack:
        if self._stack is None:
            targets = np.concatenate(self._targets, axis=1)
            sizes = np.array([each.shape[1] for each in self._targets])
            neighbours = None
            if self._by_shared_neighbours:
                centres = np.concatenate([each.centres for each in self.centroids], axis=1)
                between = self.clustering.squared(self.clustering.views.queries(centres), targets)
                neighbours = _neighbour_sets(between).swapaxes(1, 2)
            self._stack = _Stack(targets, sizes.cumsum() - sizes, neighbours)
        return self._stack


def _neighbour_sets(squared: Floats) -> Floats:
    flat = squared.reshape(-1, squared.shape[-1])
    return neighbour_sets(-flat, SHARED_NEIGHBOURS).reshape(squared.shape)
