"""Which labelled rows stay in the training set."""

import numpy as np

from a2ing.learning.arrays import Bools, Floats, closeness
from a2ing.learning.methods.bounded import TrainingSet
from a2ing.learning.methods.fuzzy.codebook import Codebook
from a2ing.learning.model.space import Space
from a2ing.learning.model.thinning import rank_in_class, survivors

STRATEGIES = ("extend", "replace-oldest", "replace-nearest")
CANDIDATES = 3  # rows considered for each one that must go; more would leave only the borders


def rows_to_keep(
    examples: TrainingSet, strategy: str, class_size: int, cap: int, space: Space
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
        kept[kept] = survivors(classes, -rank_in_class(classes, np.arange(len(classes))), cap)
    return kept


def spare_the_borders(
    kept: Bools, examples: TrainingSet, first: int, book: Codebook, rng: np.random.Generator
) -> Bools:
    """Let each class lose as many rows as in `kept`, but those that say least about a border.

    Such a row lies deep in its own class, or deep in another, where its label is wrong or out of
    date. A class's newest quarter, and the rows from `first` on, are not considered.
    """
    kept, classes = kept.copy(), examples.classes
    losses = np.bincount(classes[~kept])
    candidates = []
    for label in np.flatnonzero(losses):
        rows = np.flatnonzero(classes == label)
        older = rows[: min(3 * len(rows) // 4, int(np.searchsorted(rows, first)))]
        if len(older) > losses[label]:
            kept[rows] = True
            candidates.append(rng.permutation(older)[: CANDIDATES * losses[label]])
    if candidates:
        rows = np.concatenate(candidates)
        gaps = book.measure(examples.points[rows], classes[rows]).gaps
        is_own = classes[rows, None] == np.arange(gaps.shape[1])
        depth = np.zeros(len(kept))
        depth[rows] = np.abs(np.log(np.where(is_own, np.inf, gaps).min(axis=1) / gaps[is_own]))
        for rows in candidates:
            kept[rows[np.argsort(-depth[rows], kind="stable")[: losses[classes[rows[0]]]]]] = False
    return kept


def _replace_nearest(positions: Floats, size: int) -> Bools:
    """Let each row after the first `size` take the place of the nearest that is held."""
    held = np.arange(len(positions)) < size
    for row, close in enumerate(closeness(positions[size:], positions), size):
        held[np.where(held, close, -np.inf).argmax()] = False
        held[row] = True
    return held
