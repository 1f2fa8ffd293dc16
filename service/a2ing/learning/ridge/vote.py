"""Kernel ridge regression of the classes on the nodes, grown a few nodes at a time."""

import numpy as np
import scipy

from a2ing.learning.arrays import (
    NO_ROWS,
    ROUNDING,
    Floats,
    Ints,
    as_queries,
    as_targets,
    neighbour_sets,
)

BLOCK = 2304  # nodes solved for at once; past this, cost stops growing with the cube
SHARED_NEIGHBOURS = 12
MAX_ANCHORS = 512
_ONE = np.ones((), np.float32)  # NumPy takes an array faster than a number


def kernel(close: Floats, out: Floats | None = None) -> Floats:
    """1 / (1 + d^2)^2: as accurate as a Gaussian, and several times cheaper than `exp`."""
    out = np.subtract(_ONE, close, out=out)
    np.divide(_ONE, out, out=out)
    return np.square(out, out=out)


class Vote:
    """Scores a class by a weighted kernel sum over the nodes, aiming at 1 on it and 0 elsewhere.

    It keeps the inverse of the Cholesky factor of the kernel matrix. Adding nodes only adds rows
    to that, and it gives every node's leave-one-out scores for nothing.
    """

    def __init__(self, width: int, anchors: Floats | None = None) -> None:
        """With `anchors`, half of the kernel is the share of nearest anchors in common."""
        self.classes: Ints = NO_ROWS
        self.weights: Floats = np.empty((0, 0), np.float32)
        self.precisions: Floats = np.empty(0, np.float32)  # 1 / each node's leave-one-out variance
        self._targets = as_targets(np.empty((0, width), np.float32))
        self._active: Ints = NO_ROWS  # the nodes in the factor: all of them, up to BLOCK
        self._factor: Floats = np.empty((0, 0), np.float32)  # with room to grow
        self._ridges: Floats = np.empty(0, np.float32)
        self._anchors = None if anchors is None else as_targets(anchors)
        self._sets: Floats = np.empty((0, 0 if anchors is None else len(anchors)), np.float32)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def positions(self) -> Floats:
        return self._targets[:, :-2]

    def closeness(self, positions: Floats) -> Floats:
        return as_queries(positions) @ self._targets.T

    def scores(self, positions: Floats, close: Floats, out: Floats | None = None) -> Floats:
        """Pass `close` as `out` to work in its memory, which then fits the processor's cache."""
        scores: Floats = self._similarity(positions, close, out).dot(self.weights)
        return scores

    def held_out_scores(self) -> Floats:
        """Each node's scores, had it not been learned."""
        scores: Floats = self.weights / -self.precisions[:, None]
        scores[np.arange(len(self)), self.classes] += 1
        return scores

    def log_determinant(self) -> float:
        return -2 * float(np.log(self._factor.diagonal()[: len(self._active)]).sum())

    def extend(self, positions: Floats, classes: Ints, ridges: Floats) -> None:
        """Add nodes. The larger its ridge, the less a node's label is believed."""
        start = 0
        while start < len(classes):
            if len(self._active) == BLOCK:
                self._freeze()
            part = slice(start, start + BLOCK - len(self._active))
            self._add(positions[part], classes[part], ridges[part])
            start = part.stop

    def _add(self, positions: Floats, classes: Ints, ridges: Floats) -> None:
        old, held, new = len(self), len(self._active), len(classes)
        weights = np.zeros((old + new, max(self.weights.shape[1], classes.max() + 1)), np.float32)
        weights[:old, : self.weights.shape[1]] = self.weights
        self.classes = np.concatenate([self.classes, classes])
        targets = as_targets(positions, ROUNDING)
        self._targets = np.concatenate([self._targets, targets]) if old else targets
        self._ridges = np.concatenate([self._ridges, ridges])
        if self._anchors is not None:
            self._sets = np.concatenate([self._sets, self._neighbours(positions)])

        close = self.closeness(positions)
        similar = self._similarity(positions, close, out=close)
        residuals = -(similar[:, :old] @ weights[:old])
        residuals[np.arange(new), classes] += 1
        across = similar[:, :old] if held == old else similar[:, self._active]
        rows = self._grow_factor(across, similar[:, old:], ridges)

        self._active = np.concatenate([self._active, np.arange(old, old + new)])
        weights[self._active] += rows.T @ (rows[:, held:] @ residuals)
        self.weights = weights
        self.precisions = np.concatenate([self.precisions, np.zeros(new, np.float32)])
        self.precisions[self._active] += np.einsum("ij,ij->j", rows, rows)

    def _grow_factor(self, across: Floats, among: Floats, ridges: Floats) -> Floats:
        """Add and return the factor's rows for new nodes, given their kernel values."""
        held, size = across.shape[1], across.shape[1] + len(ridges)
        np.fill_diagonal(among, 1 + ridges)
        if not held:
            self._factor = _inverse_factor(among)
            return self._factor
        if size > len(self._factor):
            roomier = np.zeros((min(BLOCK, size + size // 4),) * 2, np.float32)
            roomier[:held, :held] = self._factor[:held, :held]
            self._factor = roomier
        factor, rows = self._factor[:held, :held], self._factor[held:size, :size]
        explained = across @ factor.T
        rows[:, held:] = _inverse_factor(among - explained @ explained.T)
        rows[:, :held] = -(rows[:, held:] @ explained) @ factor
        return rows

    def _freeze(self) -> None:
        """Start a new factor from the weightiest nodes. The other nodes keep their weights."""
        weight = np.einsum("ij,ij->i", self.weights, self.weights)
        self._active = np.sort(np.argsort(-weight, kind="stable")[: BLOCK // 2])
        positions = self.positions[self._active]
        close = as_queries(positions) @ self._targets[self._active].T
        among = self._similarity(positions, close, close, self._active)
        self._grow_factor(among[:, :0], among, self._ridges[self._active])

    def _similarity(
        self,
        positions: Floats,
        close: Floats,
        out: Floats | None = None,
        nodes: Ints | slice = slice(None),
    ) -> Floats:
        similar = kernel(close, out)
        if self._anchors is not None:
            similar += self._neighbours(positions) @ self._sets[nodes].T
            similar /= 2
        return similar

    def _neighbours(self, positions: Floats) -> Floats:
        assert self._anchors is not None
        return neighbour_sets(as_queries(positions) @ self._anchors.T, SHARED_NEIGHBOURS)


def _inverse_factor(matrix: Floats) -> Floats:
    """Invert a symmetric matrix's lower Cholesky factor, adding to the diagonal if need be."""
    extra = 0.01
    while True:
        # LAPACK reads columns, so its upper triangle is our lower one.
        upper, failed = scipy.linalg.lapack.spotrf(matrix.T)
        if not failed:
            inverse: Floats = scipy.linalg.lapack.strtri(upper, overwrite_c=True)[0].T
            return inverse
        if extra > len(matrix) * 1e3:
            raise ValueError("the kernel matrix is not finite")
        matrix = matrix + np.float32(extra) * np.eye(len(matrix), dtype=np.float32)
        extra *= 10
