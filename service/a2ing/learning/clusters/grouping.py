"""Cut a set of positions into groups about as wide as the known classes."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from a2ing.learning.arrays import Floats, Ints, closeness, distances, squared_norms
from a2ing.learning.classifier import Nodes

# Squared distances between the centres of two groups, in class widths.
APART = 0.3  # enough to part two groups that are both large
FAR_APART = 2.0  # enough to part any two
LARGE = 0.08  # as a share of all positions
LEAST_WIDTH = 1e-4


def class_width(nodes: Nodes) -> float:
    """The typical squared distance between two records of one class."""
    # Shuffled, because records that were taught one after the other may be near copies.
    order = np.lexsort((np.random.default_rng(0).random(len(nodes.classes)), nodes.classes))
    steps = squared_norms(np.diff(nodes.positions[order], axis=0))
    within = steps[(np.diff(nodes.classes[order]) == 0) & (steps > 0)]
    if len(within):
        return max(float(np.median(within)), LEAST_WIDTH)
    return max(float(np.median(steps)) / 2, LEAST_WIDTH) if len(steps) else 1.0


def group(positions: Floats, width: float) -> Ints:
    """Number the groups: the branches of Ward's tree within which no two parts are apart."""
    if len(positions) < 2:
        return np.zeros(len(positions), np.int64)
    apart = squareform(distances(closeness(positions, positions)), checks=False)
    tree = hierarchy.linkage(apart, "ward")
    sizes = np.concatenate([np.ones(len(positions)), tree[:, 3]])[tree[:, :2].astype(np.int64)]
    between_centres = tree[:, 2] ** 2 / 2 * (1 / sizes).sum(axis=1) / width
    large = sizes.min(axis=1) >= max(3, LARGE * len(positions))
    tree[:, 2] = between_centres > np.where(large, APART, FAR_APART)
    groups: Ints = hierarchy.fcluster(tree, 0.5, "distance")
    return groups
