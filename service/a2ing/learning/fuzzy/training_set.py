"""Which labelled rows stay in the training set."""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, closeness
from a2ing.learning.examples import Examples
from a2ing.learning.graph import survivors
from a2ing.learning.ridge.space import Space

STRATEGIES = ("extend", "replace-oldest", "replace-nearest")


def rows_to_keep(
    examples: Examples, strategy: str, class_size: int, cap: int, space: Space
) -> Bools:
    """Apply `strategy` to each class that has outgrown `class_size`, and then the overall `cap`."""
    kept = np.ones(len(examples), bool)
    if strategy != "extend":
        for label in np.flatnonzero(examples.counts > class_size):
            rows = np.flatnonzero(examples.classes == label)
            if strategy == "replace-oldest":
                kept[rows[:-class_size]] = False
            else:
                kept[rows] = _replace_nearest(space.embed(examples.points[rows]), class_size)
    if kept.sum() > cap:
        # The largest classes give up their oldest rows.
        classes = examples.classes[kept]
        kept[kept] = survivors(classes, -_newer_in_class(classes), cap)
    return kept


def _replace_nearest(positions: Floats, size: int) -> Bools:
    """Let each row after the first `size` take the place of the nearest that is held."""
    held = np.arange(len(positions)) < size
    for row, close in enumerate(closeness(positions[size:], positions), size):
        held[np.where(held, close, -np.inf).argmax()] = False
        held[row] = True
    return held


def _newer_in_class(classes: Ints) -> Floats:
    by_class = np.argsort(classes, kind="stable")
    newer = np.empty(len(classes))
    newer[by_class] = np.bincount(classes).cumsum()[classes[by_class]] - np.arange(len(classes))
    return newer
