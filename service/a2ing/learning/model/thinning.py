"""Choose the labelled rows that stay when there is room for only some."""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints


def rank_in_class(classes: Ints, worth: Floats | Ints) -> Ints:
    """Each row's place among the rows of its class, from 0 for the worthiest."""
    by_class = np.lexsort((-worth, classes))
    ordered = classes[by_class]
    rank = np.empty(len(classes), np.int64)
    rank[by_class] = np.arange(len(classes)) - np.searchsorted(ordered, ordered)
    return rank


def survivors(classes: Ints, worth: Floats | Ints, size: int) -> Bools:
    """Keep the `size` worthiest rows, but first a few of every class.

    A quarter of the places is shared evenly among the classes, so a rare one is never lost.
    """
    if len(classes) <= size:
        return np.ones(len(classes), bool)
    reserved = max(1, size // (4 * int(np.count_nonzero(np.bincount(classes)))))
    kept = np.zeros(len(classes), bool)
    kept[np.lexsort((-worth, np.minimum(rank_in_class(classes, worth), reserved)))[:size]] = True
    return kept
