"""A flat picture of the graph, by t-SNE (van der Maaten and Hinton, 2008) on a sample of nodes."""

from typing import Any

import numpy as np
from msgspec import Struct

from a2ing.learning.arrays import Floats, Ints, Labels

MAX_NODES = 500
_MAX_EDGES = 3000
_NEIGHBOURS = 10
_STEPS, _EARLY_STEPS = 250, 60


class Drawing(Struct):
    """`places` lie in the unit square. `total` counts the nodes that were left out too."""

    places: list[list[float]]
    labels: list[str]
    edges: list[list[int]]
    total: int


def draw(nodes: Floats, labels: Labels, edges: Ints) -> Drawing:
    kept = _sample(labels)
    renumbered = np.full(len(nodes), -1)
    renumbered[kept] = np.arange(len(kept))
    pairs = renumbered[edges]
    pairs = pairs[(pairs >= 0).all(axis=1)][:_MAX_EDGES]
    places = _lay_out(nodes[kept].astype(np.float64)) if len(kept) else np.empty((0, 2))
    return Drawing(places.round(4).tolist(), labels[kept].tolist(), pairs.tolist(), len(nodes))


def _sample(labels: Labels) -> Ints:
    """Takes from each class in turn, so that the rare ones are drawn."""
    taken: dict[str, int] = {}
    turns = np.empty(len(labels), np.int64)
    for row, label in enumerate(labels):
        turns[row] = taken[label] = taken.get(label, 0) + 1
    return np.sort(turns.argsort(kind="stable")[:MAX_NODES])


def _lay_out(points: Any) -> Any:
    points = points - np.median(points, axis=0)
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
