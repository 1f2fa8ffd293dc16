"""The views of a Rotation Forest: each member has its own PCA of random groups of features."""

import numpy as np
from scipy import sparse

from a2ing.learning.arrays import Floats, Ints, stored, stored_indices
from a2ing.storage import Tree

GROUP = 3
BOOTSTRAP_SHARE = 0.75
SHRINKAGE = 0.5  # added to each component's variance, as a share of the mean variance


class Rotations:
    """Component j of member m is the sum of `weights[m, j] * point[columns[m, j]]`."""

    def __init__(self, columns: Ints, weights: Floats) -> None:
        self._columns, self._weights = columns, weights
        members, width, _ = columns.shape
        starts = np.arange(0, columns.size + 1, GROUP)
        own_columns = columns + width * np.arange(members)[:, None, None]
        self._of_shared, self._of_own = (
            sparse.csr_array((weights.ravel(), used.ravel(), starts), (members * width, inputs))
            for used, inputs in ((columns, width), (own_columns, members * width))
        )

    @classmethod
    def fit(
        cls, positions: Floats, classes: Ints, members: int, seed: int, rng: np.random.Generator
    ) -> Rotations:
        """`seed` fixes the groups from one fit to the next, and `rng` draws the bootstraps.

        A rotation alone would leave Euclidean distances, and so all the members, the same. Each
        component is therefore divided by its spread within the classes.
        """
        count, width = positions.shape
        residuals = positions.copy()
        for label in np.unique(classes):
            residuals[classes == label] -= positions[classes == label].mean(axis=0)
        features = np.ascontiguousarray(residuals.T)
        features /= np.sqrt(np.mean(features**2)) + 1e-12
        orders = np.random.default_rng(seed).permuted(np.tile(range(width), (members, 1)), axis=1)
        columns = np.zeros((members, width, GROUP), np.int64)
        weights = np.zeros((members, width, GROUP), np.float32)
        whole = width - width % GROUP
        for member, order in enumerate(orders):
            sample = features[:, rng.integers(count, size=int(np.ceil(BOOTSTRAP_SHARE * count)))]
            for part, size in ((slice(whole), GROUP), (slice(whole, None), width - whole)):
                if len(order[part]):
                    groups = order[part].reshape(-1, size)
                    columns[member, part, :size] = groups.repeat(size, axis=0)
                    weights[member, part, :size] = _components(sample[groups]).reshape(-1, size)
        return cls(columns, weights)

    def apply(self, points: Floats) -> Floats:
        """Turn shared rows, or each member's own, into members x rows x components."""
        members, width, _ = self._columns.shape
        matrix = self._of_shared if points.ndim == 2 else self._of_own
        rotated: Floats = matrix @ points.swapaxes(-1, -2).reshape(matrix.shape[1], -1)
        return rotated.reshape(members, width, -1).swapaxes(1, 2)

    def state(self) -> Tree:
        return {"columns": self._columns, "weights": self._weights}

    @classmethod
    def restore(cls, tree: Tree, members: int, width: int) -> Rotations:
        shape = (members, width, GROUP)
        columns = stored_indices(tree, "columns", width, *shape)
        return cls(columns, stored(tree, "weights", np.float32, *shape))


def _components(groups: Floats) -> Floats:
    """From groups x features x rows, make groups x components x features."""
    variances, axes = np.linalg.eigh(groups @ groups.swapaxes(1, 2) / groups.shape[2])
    scaled: Floats = axes.swapaxes(1, 2) / np.sqrt(np.abs(variances) + SHRINKAGE)[..., None]
    return scaled
