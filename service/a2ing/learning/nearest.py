"""Find each row's few nearest columns."""

import numpy as np

from a2ing.learning.arrays import Floats, Ints


def nearest(close: Floats, count: int) -> tuple[Ints, Floats]:
    """Return the `count` closest columns of each row, closest first, and their closeness.

    A pass for each is several times faster than a partition while `count` is small.
    """
    left, rows = close.copy(), np.arange(len(close))
    columns = np.empty((min(count, close.shape[1]), len(close)), np.int64)
    for column in columns:
        left[rows, left.argmax(axis=1, out=column)] = -np.inf
    return columns.T, close[rows, columns].T
