"""Linear maps of positions: fewer features for wide ones, and whitening for narrow ones."""

import numpy as np

from a2ing.learning.arrays import Floats, Ints, closeness
from a2ing.learning.nearest import nearest

LEAST_TO_NARROW = 1000  # rows
LEAST_AXES = 128
MOST_AXES = 512
KEPT_VARIANCE = 0.85
SKETCH = 16  # random directions, which stand for all that is dropped


def narrowing(positions: Floats) -> Floats | None:
    """A matrix onto the principal axes, if half of the features or fewer will do.

    A new class may lie in the dropped directions, so a random sketch of them is kept.
    """
    size, width = positions.shape
    most = min(MOST_AXES, width // 2)
    if size < LEAST_TO_NARROW or most < LEAST_AXES:
        return None
    rng = np.random.default_rng(0)
    # Axes fit their own rows best, so others must say how many are enough.
    unseen, positions = positions[::8], np.delete(positions, slice(None, None, 8), axis=0)
    # The range finder of Halko, Martinsson and Tropp (2011).
    span = rng.standard_normal((width, min(width, MOST_AXES)), np.float32)
    for _ in range(2):
        span = np.linalg.qr(positions.T @ (positions @ span))[0]
    within = positions @ span
    axes = span @ np.linalg.eigh(within.T @ within)[1][:, ::-1]
    kept = np.square(unseen @ axes).sum(axis=0).cumsum()
    if (enough := np.searchsorted(kept, KEPT_VARIANCE * np.vdot(unseen, unseen))) >= most:
        return None
    axes = axes[:, : max(LEAST_AXES, enough)]
    sketch = rng.standard_normal((width, SKETCH), np.float32) / (2 * SKETCH**0.5)
    return np.hstack([axes, sketch - axes @ (axes.T @ sketch)], dtype=np.float32)


def whitenings(positions: Floats, classes: Ints) -> list[Floats]:
    """Matrices that shrink the directions in which a class varies: locally, and as a whole."""
    width = positions.shape[1]
    shrinkage = 0.3 + 3 * width / len(positions)  # towards leaving the space as it is
    if shrinkage >= 1:
        return []
    local, whole = np.zeros((2, width, width))
    for label in np.flatnonzero(np.bincount(classes) > 1):
        members = positions[classes == label][:500]
        close = closeness(members, members)
        np.fill_diagonal(close, -np.inf)
        steps = members[:, None] - members[nearest(close, min(3, len(members) - 1))[0]]
        local += steps.reshape(-1, width).T @ steps.reshape(-1, width)
        offsets = members - members.mean(axis=0)
        whole += offsets.T @ offsets
    if not local.trace() > 1e-12:
        return []
    mixings = []
    for scatter in (local, whole):
        sizes, axes = np.linalg.eigh(scatter * width / scatter.trace())
        mixing = axes / np.sqrt(shrinkage + (1 - shrinkage) * np.maximum(sizes, 0))
        mixing *= np.linalg.norm(positions) / np.linalg.norm(positions @ mixing)
        mixings.append(np.ascontiguousarray(mixing, np.float32))
    return mixings
