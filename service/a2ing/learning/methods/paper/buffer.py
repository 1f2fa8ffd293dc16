"""The novelty buffer: Algorithms 1 and 2 (section III-B of the paper)."""

import numpy as np

from a2ing.learning.arrays import Floats, distances
from a2ing.learning.methods.paper.classifier import PaperClassifier
from a2ing.learning.methods.paper.graph import NeuralGas
from a2ing.learning.methods.paper.topology import Topology
from a2ing.learning.nearest import nearest
from a2ing.learning.stream.parts import Buffer, Novelty


def detect(buffer: Buffer) -> Novelty:
    """Judge each buffer on its own. The score is the paper's P(N|x)."""
    reading, options, classifier = buffer.reading, buffer.fit.settings.options, buffer.fit.scorer
    assert isinstance(classifier, PaperClassifier)
    order = buffer.rng.permutation(len(buffer.points))
    score = np.empty(len(order), np.float32)
    score[order] = distinguish_existing_novel(
        reading.positions[order],
        classifier.closeness(buffer.points)[order],
        classifier.radius,
        options["neighbours"],
        options["iterations"],
    )
    novel = (score > 0.5) & (reading.best != buffer.fit.junk)
    return Novelty(novel, score, buffer.fit.regions.rate(reading)[1] * novel)


def get_unlabelled_graph(outsiders: Floats, radius: float) -> Topology:
    """Algorithm 1. The rows come shuffled, so the first two are its random starting nodes."""
    topology = Topology(NeuralGas(radius), outsiders[:0], np.zeros(outsiders.shape[1], np.float32))
    for point, query in zip(outsiders, topology.queries(outsiders), strict=True):
        pair, lengths = topology.two_nearest(query) if len(topology) >= 2 else ([], [])
        topology.update(point, 0, pair, lengths)
    return topology


def distinguish_existing_novel(
    points: Floats, to_nodes: Floats, radius: float, k: int, iterations: int
) -> Floats:
    """Algorithm 2, given the points' closeness to the labelled nodes. N is where it exceeds 0.5.

    Until there are two outsiders to build a graph from, the radius stands in for d^N.
    """
    p_novel = _share(_mean_distance(to_nodes, 1), radius)
    d_existing = _mean_distance(to_nodes, k)
    for _ in range(iterations):
        novel = p_novel > 0.5
        if np.count_nonzero(novel) < 2:
            break
        unlabelled = get_unlabelled_graph(points[novel], radius)
        d_novel = _mean_distance(unlabelled.closeness(unlabelled.queries(points)), k)
        p_novel = _share(d_existing, d_novel)
        if np.array_equal(p_novel > 0.5, novel):
            break
    return p_novel


def _mean_distance(close: Floats, k: int) -> Floats:
    """The mean distance to the k nearest nodes."""
    means: Floats = distances(nearest(close, k)[1]).mean(axis=1)
    return means


def _share(part: Floats, rest: Floats | float) -> Floats:
    shares: Floats = part / np.maximum(part + rest, np.finfo(np.float32).tiny)
    return shares
