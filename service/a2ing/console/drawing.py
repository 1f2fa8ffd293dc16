"""Places in a flat picture for some of the graph's nodes, by t-SNE (van der Maaten and Hinton)."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from a2ing.learning.arrays import Floats, Ints

_NEIGHBOURS = 10
_STEPS, _EARLY_STEPS = 250, 60


def sample(groups: Sequence[Hashable], limit: int) -> Ints:
    """Takes the first rows of each group in turn, so that the rare groups are drawn."""
    taken: dict[Hashable, int] = {}
    turns = np.empty(len(groups), np.int64)
    for row, group in enumerate(groups):
        turns[row] = taken[group] = taken.get(group, 0) + 1
    return np.sort(turns.argsort(kind="stable")[:limit])


def lay_out(nodes: Floats) -> Any:
    """A place in the unit square for each node."""
    if not len(nodes):
        return np.empty((0, 2))
    points = nodes.astype(np.float64) - np.median(nodes, axis=0)
    attraction = _affinities(_squared_distances(points)).astype(np.float32)
    places = _start(points).astype(np.float32)
    velocity = np.zeros_like(places)
    for step in range(_STEPS):
        nearness = 1 / (1 + _squared_distances(places))
        pull = attraction * (4 if step < _EARLY_STEPS else 1)
        forces = (pull - nearness / nearness.sum()) * nearness
        gradient = forces.sum(axis=1, keepdims=True) * places - forces @ places
        velocity = 0.8 * velocity - len(places) / 2 * gradient
        places = places + velocity
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return np.clip(0.5 + places / np.maximum(np.ptp(places, axis=0), 1e-9), 0, 1).astype(float)


def _squared_distances(points: Any) -> Any:
    lengths = (points**2).sum(axis=1)
    return np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0)


def _affinities(distances: Any) -> Any:
    """By the rank of each neighbour, which no scale or stray row can upset."""
    np.fill_diagonal(distances, np.inf)
    ranks = distances.argsort(axis=1).argsort(axis=1)
    weights = np.exp(-ranks / min(_NEIGHBOURS, 1 + len(ranks) / 20))
    return (weights + weights.T) / (2 * weights.sum())


def _start(points: Any) -> Any:
    """From the principal axes, so that the picture changes little as labels arrive."""
    directions = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)
    axes = np.linalg.eigh(directions @ directions.T)[1][:, [-1, -min(2, len(points))]]
    axes *= np.where((axes**3).sum(axis=0) < 0, -1, 1)
    return 0.1 * axes + np.random.default_rng(0).normal(0, 1e-4, axes.shape)
