"""Array types, and the distance arithmetic that every method shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from a2ing.storage import Tree

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Labels = NDArray[np.object_]

NO_ROWS: Ints = np.empty(0, np.int64)
ROUNDING = 4e-6  # of a squared distance in float32, relative to the squared length of a row


def squared_norms(points: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", points, points)
    return norms


def row_maxima(matrix: Floats) -> Floats:
    """Quicker than `max`, for one row or many."""
    if matrix.shape[1] == 1:
        return matrix[:, 0]
    maxima: Floats = matrix[np.arange(len(matrix)), matrix.argmax(axis=1)]
    return maxima


def as_queries(points: Floats) -> Floats:
    """Extend rows so that `as_queries(a) @ as_targets(b).T` is `closeness(a, b)`."""
    queries = np.empty((len(points), points.shape[1] + 2), np.float32)
    np.add(points, points, out=queries[:, :-2])
    queries[:, -2] = np.vecdot(points, points)
    queries[:, -1] = 1
    return queries


def as_targets(points: Floats, allowance: float = 0.0) -> Floats:
    """An `allowance` of ROUNDING lengthens distances just enough that none comes out negative."""
    targets = np.empty((len(points), points.shape[1] + 2), np.float32)
    targets[:, :-2] = points
    targets[:, -2] = -1 - allowance
    targets[:, -1] = -np.vecdot(points, points)
    return targets


def closeness(points: Floats, others: Floats) -> Floats:
    """Minus the squared distances, in one matrix product. Rounding may leave them just above 0.

    Both sets must lie around the origin: float32 cannot resolve a cloud that is far from it.
    """
    close: Floats = as_queries(points) @ as_targets(others).T
    return close


def distances(close: Floats) -> Floats:
    """Turn `closeness` into Euclidean distances."""
    lengths: Floats = np.sqrt(np.maximum(-close, 0))
    return lengths


def neighbour_sets(close: Floats, size: int) -> Floats:
    """Mark each row's `size` nearest columns, with unit length per row.

    The product of two such rows is the share of nearest neighbours that they have in common.
    """
    size = min(size, close.shape[1])
    sets = np.zeros(close.shape, np.float32)
    np.put_along_axis(sets, np.argpartition(close, -size, axis=1)[:, -size:], size**-0.5, axis=1)
    return sets


def find(wanted: Ints, ordered: Ints) -> Ints:
    """Return where each wanted value stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = np.minimum(ordered.searchsorted(wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def evenly(rows: Ints, most: int) -> Ints:
    """Up to `most` of the rows, at equal steps."""
    chosen: Ints = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.int64)]
    return chosen


def blocks(size: int, step: int = 500) -> list[slice]:
    """Cut a range into parts whose distances to every centre fit a small working memory."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def stored(tree: Tree, name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
    """Take a finite array out of stored state, or raise ValueError. None allows any length."""
    array = tree[name]
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
        and np.isfinite(array).all()
    ):
        raise ValueError(f"{name} has the wrong type, shape or values")
    return array


def stored_indices(tree: Tree, name: str, limit: int, *shape: int | None) -> Ints:
    """Like `stored`, for int64 values that must lie in [0, limit)."""
    indices = stored(tree, name, np.int64, *shape)
    if indices.size and not 0 <= indices.min() <= indices.max() < limit:
        raise ValueError(f"{name} is out of range")
    return indices
