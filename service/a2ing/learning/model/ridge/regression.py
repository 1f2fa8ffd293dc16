"""Kernel ridge regression of the classes: each scores 1 on its own labels and 0 on the others."""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints
from a2ing.learning.model.ridge import triangular
from a2ing.learning.model.ridge.kernel import Centres

RIDGE = 0.03


class KernelRidge:
    """The exact solution, in which every label is a centre.

    It keeps the inverse of the Cholesky factor of the kernel matrix. Adding labels only adds rows
    to that, and it gives every label's leave-one-out scores for nothing.
    """

    def __init__(self, width: int, landmarks: Floats | None = None) -> None:
        self.centres = Centres.at(np.empty((0, width), np.float32), landmarks)
        self.classes: Ints = np.empty(0, np.int64)
        self.weights: Floats = np.empty((0, 0), np.float32)
        self._precisions: Floats = np.empty(0, np.float32)  # 1 / the leave-one-out variances
        self._factor: Floats = np.empty((0, 0), np.float32)  # with room to grow

    def __len__(self) -> int:
        return len(self.classes)

    def held_out_scores(self, rows: Ints | slice = slice(None)) -> Floats:
        scores: Floats = self.weights[rows] / -self._precisions[rows, None]
        scores[np.arange(len(scores)), self.classes[rows]] += 1
        return scores

    def log_determinant(self) -> float:
        return -2 * float(np.log(self._factor.diagonal()[: len(self)]).sum())

    def extend(self, positions: Floats, classes: Ints, ridges: Floats) -> None:
        """Add labels. The larger its ridge, the less a label is believed."""
        old, new = len(self), len(classes)
        weights = np.zeros((old + new, max(self.weights.shape[1], classes.max() + 1)), np.float32)
        weights[:old, : self.weights.shape[1]] = self.weights
        self.classes = np.concatenate([self.classes, classes])
        self.centres = self.centres.plus(positions)

        similar = self.centres.similarity(positions)
        residuals = -(similar[:, :old] @ weights[:old])
        residuals[np.arange(new), classes] += 1
        rows = self._grow_factor(similar[:, :old], similar[:, old:], ridges)
        weights += rows.T @ (rows[:, old:] @ residuals)
        self.weights = weights
        self._precisions = np.pad(self._precisions, (0, new)) + np.einsum("ij,ij->j", rows, rows)

    def _grow_factor(self, across: Floats, among: Floats, ridges: Floats) -> Floats:
        """Add and return the factor's rows for new labels, given their kernel values."""
        held, size = across.shape[1], across.shape[1] + len(ridges)
        np.fill_diagonal(among, 1 + ridges)
        if not held:
            self._factor = triangular.inverse_factor(among)
            return self._factor
        if size > len(self._factor):
            roomier = np.zeros((size + size // 8,) * 2, np.float32)
            roomier[:held, :held] = self._factor[:held, :held]
            self._factor = roomier
        triangular.extend_inverse(self._factor[:size, :size], across, among)
        return self._factor[held:size, :size]


class LeastSquares:
    """The same regression for any number of rows on fixed centres (the Nystrom method).

    It keeps only sums over the rows, so their order does not matter.
    """

    def __init__(self, centres: Centres, ridge: float = RIDGE) -> None:
        self.centres = centres
        among = centres.similarity(centres.positions)
        np.fill_diagonal(among, 1.01)  # for centres that coincide
        self._gram = ridge * among.astype(np.float64)
        self._moments = np.zeros((len(among), 0))
        self._factor: Floats | None = None

    def add(self, positions: Floats, targets: Floats, trust: Floats) -> None:
        roots = np.sqrt(trust, dtype=np.float64)[:, None]
        similar = self.centres.similarity(positions) * roots
        self._gram += similar.T @ similar
        more = targets.shape[1] - self._moments.shape[1]
        self._moments = np.pad(self._moments, ((0, 0), (0, more))) + similar.T @ (targets * roots)
        self._factor = None

    def weights(self) -> Floats:
        solution = triangular.solve_transposed(self._factored(), self._whitened(self._moments))
        return np.ascontiguousarray(solution, np.float32)

    def held_out_scores(
        self, positions: Floats, targets: Floats, trust: Floats, centres: Ints, weights: Floats
    ) -> Floats:
        """The added rows' scores without them, and without the centre that each is, or -1."""
        similar = self.centres.similarity(positions)
        whitened = self._whitened(similar.T)
        rest = np.maximum(1 - trust * np.einsum("ij,ij->j", whitened, whitened), 0.01)
        residuals = (targets - similar @ weights) / rest[:, None]
        scores: Floats = targets - residuals
        if len(rows := np.flatnonzero(centres >= 0)):
            own = self._whitened(np.arange(len(weights))[:, None] == centres[rows])
            pull = np.einsum("ij,ij->j", own, whitened[:, rows])
            variance = np.einsum("ij,ij->j", own, own) + trust[rows] * pull**2 / rest[rows]
            left = weights[centres[rows]] - (trust[rows] * pull)[:, None] * residuals[rows]
            scores[rows] -= (pull / rest[rows] / variance)[:, None] * left
        return scores.astype(np.float32)

    def _whitened(self, columns: Floats | Bools) -> Floats:
        return triangular.solve(self._factored(), columns)

    def _factored(self) -> Floats:
        if self._factor is None:
            self._factor = triangular.cholesky(self._gram)
        return self._factor
