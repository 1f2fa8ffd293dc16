"""Fit more labels than there may be centres."""

import copy

import numpy as np

from a2ing.learning.arrays import Floats, Ints, blocks, find, stored, stored_indices
from a2ing.learning.model.calibration import calibrate
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.ridge.kernel import Centres
from a2ing.learning.model.ridge.regression import RIDGE, KernelRidge, LeastSquares
from a2ing.learning.model.space import Space
from a2ing.learning.model.thinning import survivors
from a2ing.storage import Tree

FIRST_FIT = 16_000  # labels, which are enough to find the borders


class Summary:
    """Least squares from the oldest labels onto `centres`, which are rows of the examples.

    The sums are large, so they are not stored: they are added up again, in the same `batches`.
    """

    def __init__(
        self, examples: Examples, space: Space, landmarks: Floats | None, centres: Ints
    ) -> None:
        self._examples, self._space, self.centres = examples, space, centres
        self.batches: list[int] = []
        self._trust: Floats = np.empty(0, np.float32)
        self._weights: Floats = np.empty((0, 0), np.float32)
        positions = space.embed(examples.points(centres))
        self._basis = Centres.at(positions, landmarks)
        self._sums: LeastSquares | None = None
        self._exact: KernelRidge | None = None

    def __len__(self) -> int:
        return len(self._trust)

    def absorb(self, trust: Floats) -> None:
        """Add the next labels, each with its weight."""
        sums, first = self._summed(), len(self)
        self._trust = np.concatenate([self._trust, trust])
        self.batches = [*self.batches, len(trust)]
        self._add(sums, np.arange(first, len(self)))
        self._weights = sums.weights()

    def regression(self) -> KernelRidge:
        """A regression that starts from this fit, and takes later labels as further centres."""
        if self._exact is None:
            classes, positions = self._examples.classes[self.centres], self._basis.positions
            self._exact = KernelRidge(positions.shape[1], self._basis.landmarks)
            self._exact.extend(positions, classes, np.full(len(classes), RIDGE, np.float32))
        regression = copy.copy(self._exact)
        regression.weights = self._weights
        return regression

    def scores(self, rows: Ints, held_out: bool = False) -> Floats:
        more = len(self._examples.names) - self._weights.shape[1]
        weights: Floats = np.pad(self._weights, ((0, 0), (0, more)))
        parts: list[Floats] = []
        for part in (rows[each] for each in blocks(len(rows))):
            positions = self._space.embed(self._examples.points(part))
            if not held_out:
                parts.append(self._basis.similarity(positions) @ weights)
                continue
            trust = self._trust.take(part, mode="clip") * (part < len(self))
            own = self._targets(part), trust, find(part, self.centres), weights
            parts.append(self._summed().held_out_scores(positions, *own))
        return np.concatenate([weights[:0], *parts])

    def state(self) -> Tree:
        return {
            "centres": self.centres,
            "batches": np.array(self.batches, np.int64),
            "trust": self._trust,
            "weights": self._weights,
        }

    def restore(self, tree: Tree) -> None:
        self.batches = stored_indices(tree, "batches", len(self._examples) + 1, None).tolist()
        self._trust = stored(tree, "trust", np.float32, sum(self.batches))
        self._weights = stored(tree, "weights", np.float32, len(self.centres), None)

    def _summed(self) -> LeastSquares:
        if self._sums is None:
            self._sums = LeastSquares(self._basis)
            for stop, size in zip(np.cumsum(self.batches), self.batches, strict=True):
                self._add(self._sums, np.arange(stop - size, stop))
        return self._sums

    def _add(self, sums: LeastSquares, rows: Ints) -> None:
        rows = rows[self._trust[rows] > 0]
        for part in blocks(len(rows), 1000):
            positions = self._space.embed(self._examples.points(rows[part]))
            sums.add(positions, self._targets(rows[part]), self._trust[rows[part]])

    def _targets(self, rows: Ints) -> Floats:
        return np.eye(len(self._examples.names), dtype=np.float32)[self._examples.classes[rows]]


def choose_centres(
    examples: Examples, space: Space, trust: Floats, count: int
) -> tuple[Ints, Floats]:
    """Return `count` rows, half at random and half on borders, and the doubt about every label.

    Chance is read from the vectors' hashes, so that the order of the labels does not matter.
    """
    classes, size = examples.classes, len(examples)
    distinct = np.zeros(size, bool)
    distinct[np.unique(examples.prints, return_index=True)[1]] = True
    luck = examples.prints / 2**63 + distinct + 2 * (trust > 0.5)
    at_random = survivors(classes, luck, max(count // 2, len(examples.names)))
    first = Summary(examples, space, None, np.flatnonzero(at_random))
    first.absorb(trust * (at_random | survivors(classes, luck, FIRST_FIT)))

    scores = first.scores(np.arange(size))
    sample = survivors(classes, -luck + 4 * (trust > 0.5), 1000)
    doubts = calibrate(scores[sample], classes[sample])[0].doubts(scores, classes)
    doubts **= 3  # so rough a fit also doubts many labels that are only hard
    own = scores[np.arange(size), classes]
    scores[np.arange(size), classes] = -1
    # The labels that surprise most are mostly wrong, and make poor centres.
    worth = scores.max(axis=1) - own - 3 * ((doubts > 0.5) | (trust <= 0.5) | ~distinct)
    worth[at_random] = np.inf
    return np.flatnonzero(survivors(classes, worth, count)), doubts
