"""The model's side of discovery: the sightings that every replica knows of."""

from typing import TYPE_CHECKING

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, closeness, stored
from a2ing.learning.clusters.grouping import class_width
from a2ing.learning.novelty.context import other_than
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

MAX_EXAMPLES = 256  # over all suspected classes; the oldest go first
SAME_CLASS = 1.2  # a mean squared distance between two sets of records, in class widths
YOUNG = 15  # labels: until a class has more, some of its records still look novel


class SuspectedClasses:
    """Example i lies at `points[i]`, and stands for the suspected class `clusters[i]`."""

    def __init__(self, width: int) -> None:
        self._points: Floats = np.empty((0, width), np.float32)
        self._clusters: Ints = NO_ROWS

    def note(self, model: "Model", cluster: int, points: Floats) -> bool:
        """Return True unless the sighting is of a class that is suspected or was just learned."""
        if cluster in self._clusters:
            return False
        joined = None
        if len(model.examples):
            classifier = model.classifier
            nodes, positions = classifier.nodes, classifier.embed(points)
            reach = SAME_CLASS * class_width(nodes)
            young = model.examples.counts[nodes.classes] <= YOUNG
            if _within(reach, positions, nodes.positions[young], nodes.classes[young]) is not None:
                return False
            joined = _within(reach, positions, classifier.embed(self._points), self._clusters)
        clusters = np.full(len(points), cluster if joined is None else joined)
        self._points = np.concatenate([self._points, points])[-MAX_EXAMPLES:]
        self._clusters = np.concatenate([self._clusters, clusters])[-MAX_EXAMPLES:]
        return joined is None

    def note_answers(self, model: "Model", points: Floats) -> None:
        """Retire the suspected classes that these newly labelled points have named."""
        if not len(self._clusters):
            return
        classifier = model.classifier
        reading = classifier.read(self._points)
        to_answer = closeness(reading.positions, classifier.embed(points)).max(axis=1)
        # An answer is now the nearest node, give or take rounding, and near enough.
        named = to_answer >= 1.01 * reading.nearest - 1e-4
        if named.any():
            named &= -to_answer < SAME_CLASS * class_width(classifier.nodes)
            self._keep(~np.isin(self._clusters, self._clusters[named]))

    def forget(self, points: Floats) -> None:
        """These points were retracted, and must leave the state."""
        self._keep(other_than(self._points, points))

    def state(self) -> Tree:
        return {"points": self._points, "clusters": self._clusters}

    def restore(self, tree: Tree) -> None:
        self._points = stored(tree, "points", np.float32, None, self._points.shape[1])
        self._clusters = stored(tree, "clusters", np.int64, len(self._points))

    def _keep(self, kept: Bools) -> None:
        self._points, self._clusters = self._points[kept], self._clusters[kept]


def _within(reach: float, positions: Floats, others: Floats, groups: Ints) -> int | None:
    """Return the group of `others` nearest on average to `positions`, if it is within reach."""
    if not len(others):
        return None
    names, index = np.unique(groups, return_inverse=True)
    means = np.bincount(index, -closeness(positions, others).mean(axis=0)) / np.bincount(index)
    return int(names[means.argmin()]) if means.min() < reach else None
