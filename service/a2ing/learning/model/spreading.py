"""Label spreading (Zhou et al. 2004): how far along the graph's edges each label reaches."""

from typing import Any

import numpy as np
import scipy

from a2ing.learning.arrays import Floats
from a2ing.learning.model.graph import GONE, Nodes

PLENTY, SCARCE = 10, 22  # nodes for each label
COVERED = 0.3  # the mass of labels that halves a node's need
DECAY = 0.9  # the share of a label that survives each step
STEPS = 20
FALL_OFF = 3.0  # an edge as long as a node's longest weighs exp(-this)


def scarcity(nodes: int, labels: int) -> float:
    """How much say the unlabelled nodes have, from 0 to 1."""
    return min(max((nodes / labels - PLENTY) / (SCARCE - PLENTY), 0), 1)


def edge_weights(gaps: Floats) -> Floats:
    weights: Floats = np.exp(-FALL_OFF * (gaps / np.maximum(gaps[:, -1:], 1e-9)))
    return weights


def adjacency(nodes: Nodes) -> Any:
    """The edges as a symmetric sparse matrix, normalised by the nodes' degrees."""
    size, edges = nodes.neighbours.shape
    weights = edge_weights(nodes.gaps) * (nodes.neighbours != GONE)
    ends = np.maximum(nodes.neighbours, 0).ravel()
    degrees = weights.sum(axis=1) + np.bincount(ends, weights.ravel(), size)
    scales = (1 / np.sqrt(np.maximum(degrees, 1e-9))).astype(np.float32)
    weights *= scales[:, None] * scales[nodes.neighbours]
    starts = np.arange(0, size * edges + 1, edges, dtype=np.int32)
    outgoing = scipy.sparse.csr_array((weights.ravel(), ends, starts), shape=(size, size))
    return outgoing + outgoing.T


def spread(edges: Any, sources: Floats) -> Floats:
    """Return the mass of each column of `sources` that arrives at each node."""
    edges, mass = DECAY * edges, sources
    for _ in range(STEPS):
        mass = edges @ mass
        mass += sources
    return mass


def need(nodes: Nodes) -> Floats:
    """How much doubt that no label reaches lies within two steps of each node, from 0 to 1."""
    edges = adjacency(nodes)
    reached = spread(edges, nodes.labelled.astype(np.float32))
    unmet = np.clip(1 - nodes.margin, 0.01, 1) * ~nodes.labelled / (1 + reached / COVERED)
    around: Floats = np.minimum(edges @ (edges @ unmet), 1)
    return around
