"""Fuzzy C-means, plain and with a Gaussian kernel.

Arrays may have a leading axis for the members of a forest, which are then clustered together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, closeness

_NEGLIGIBLE = 1e-12


class Centroids(NamedTuple):
    centres: Floats  # centroids x features
    mass: Floats  # the weight of the rows behind each


def memberships(squared: Floats, fuzzifier: float) -> Floats:
    """Share each row among the centroids, given its squared distances to them."""
    squared = np.maximum(squared, _NEGLIGIBLE)
    shares = _power(squared.min(axis=-1, keepdims=True) / squared, 1 / (fuzzifier - 1))
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


def plain_weights(squared: Floats, fuzzifier: float) -> Floats:
    """How hard each row pulls on each centroid."""
    return _power(memberships(squared, fuzzifier), fuzzifier)


def kernel_weights(squared: Floats, fuzzifier: float, gamma: float) -> Floats:
    """The pull when distance is measured between the images under a Gaussian kernel.

    That squared distance is 2 (1 - K), and its gradient weights each row by K once more.
    """
    kernel = np.exp(-gamma * squared)
    weights: Floats = plain_weights(1 - kernel, fuzzifier) * kernel
    return weights


def iterate(
    rows: Floats, centres: Floats, weigh: Callable[[Floats], Floats], steps: int
) -> Centroids:
    """Alternate between weighing `rows` against the centres and moving these to the means."""
    for _ in range(steps):
        empty = Centroids(centres, np.zeros(centres.shape[:-1], centres.dtype))
        centres, mass = absorb(empty, rows, weigh(centres))
    return Centroids(centres, mass)


def absorb(centroids: Centroids, rows: Floats, weights: Floats) -> Centroids:
    """Add weighted rows to the means. A centroid with no weight at all stays where it is."""
    mass = centroids.mass + weights.sum(axis=-2)
    shares = weights / np.where(mass > 0, mass, 1)[..., None, :]
    kept = np.divide(centroids.mass, mass, out=np.ones_like(mass), where=mass > 0)
    return Centroids(kept[..., None] * centroids.centres + shares.swapaxes(-1, -2) @ rows, mass)


def count_clusters(positions: Floats, gamma: float) -> int:
    """Count the dominant eigenvalues of the kernel matrix (after Girolami, 2002).

    A group of k rows that resemble each other gives an eigenvalue near k, and a lone row gives 1.
    Those under half a row only describe the shape of a group.
    """
    kernel = np.exp(gamma * np.minimum(closeness(positions, positions), 0), dtype=np.float64)
    return max(1, int((np.linalg.eigvalsh(kernel) > 0.5).sum()))


def _power(base: Floats, exponent: float) -> Floats:
    # Several times quicker than `**`, and the floor keeps out the slow subnormal numbers.
    powers: Floats = np.exp(np.maximum(exponent * np.log(np.maximum(base, 1e-30)), -25))
    return powers
