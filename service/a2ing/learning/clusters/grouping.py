"""Cut a set of positions into groups about as wide as the known classes."""

import numpy as np
import scipy  # loads its slow subpackages on first use

from a2ing.learning.arrays import Floats, Ints, closeness, distances, squared_norms
from a2ing.learning.classifier import Nodes

# Squared distances between the centres of two groups, in class widths.
APART = 0.25  # enough to part two groups that are both large
FAR_APART = 2.0  # enough to part any two
CHANCE = 2.0  # twice the squared height at which Ward joins two random parts of one class
LARGE = 0.12  # as a share of all positions
VALLEY = 11  # squared gap over variance: the halves of a normal distribution reach 7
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
    apart = scipy.spatial.distance.squareform(
        distances(closeness(positions, positions)), checks=False
    )
    tree = scipy.cluster.hierarchy.linkage(apart, "ward")
    sizes = np.concatenate([np.ones(len(positions)), tree[:, 3]])[tree[:, :2].astype(np.int64)]
    between_centres = (tree[:, 2] ** 2 / width - CHANCE) / 2 * (1 / sizes).sum(axis=1)
    large = sizes.min(axis=1) >= max(3, LARGE * len(positions))
    parted = between_centres > np.where(large, APART, FAR_APART)
    members = [[row] for row in range(len(positions))]
    for join, (left, right) in enumerate(tree[:, :2].astype(np.int64).tolist()):
        members.append(members[left] + members[right])
        if parted[join] and large[join]:
            parted[join] = _valley_between(positions[members[left]], positions[members[right]])
    # The cut keeps a branch whole only if no join within it is higher.
    tree[:, 2] = parted
    groups: Ints = scipy.cluster.hierarchy.fcluster(tree, 0.5, "distance")
    return groups


def _valley_between(one: Floats, other: Floats) -> bool:
    """Tell two heaps from two halves of one, along the line through their centres."""
    line = one.mean(axis=0, dtype=np.float64) - other.mean(axis=0)
    return bool((line @ line) ** 2 > VALLEY * (np.var(one @ line) + np.var(other @ line)) / 2)
