"""Group the novel nodes into suspected classes, under ids that last."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import rel_entr

from a2ing.learning.arrays import Bools, Floats, Ints, closeness, squared_norms
from a2ing.learning.model.graph import Graph, Nodes
from a2ing.learning.model.novelty import FEW_LABELS, Baseline, youth
from a2ing.learning.model.table import Table

LIKELY = 0.5  # log odds of novelty: less likely nodes would make clusters impure
SAME_CLASS = 1.2  # a mean squared distance between two sets of records, in class widths
LEAST_SIZE = 4  # nodes, for an id
CONVINCING = 11.5  # nats of evidence
OVERLAP = 5  # members that share a neighbour, and so the evidence of its youth
BY_CHANCE = 4.0  # nats of youth, which any node that was picked as novel may have
CERTAIN = 3.0  # log odds of novelty, beyond which a record's repeats count
REPEAT = 2.0  # nats
TOUCHING = 0.12  # the share of a cluster's edges that makes it part of another
STRANGE = 0.6  # the mean standard score of the members' neighbours, at least
LATELY = 100  # labels ago
MOST_GROUPED = 300  # at a time


@dataclass(frozen=True, eq=False)
class Sighted(Table):
    """A few examples of each class that was announced, which outlast its nodes."""

    clusters: Ints
    points: Floats


def class_width(graph: Graph, classes: Ints) -> float:
    """The typical squared distance between two labelled records of one class."""
    rows = np.flatnonzero(graph.nodes.labelled)
    classes = classes[graph.nodes.examples[rows]]
    # By hash, because records that were taught one after the other may be near copies.
    order = np.lexsort((graph.nodes.prints[rows], classes))
    steps = squared_norms(np.diff(graph.positions[rows[order]], axis=0))
    within = steps[np.diff(classes[order]) == 0]
    if len(within):
        return max(float(np.median(within)), 1e-4)
    return max(float(np.median(steps)) / 2, 1e-4) if len(steps) else 1.0


def just_learned(classes: Ints) -> Bools:
    """Mark the classes that came lately, and still have few labels."""
    counts = np.bincount(classes)
    earlier = classes[: max(len(classes) - LATELY, len(classes) // 2)]
    young: Bools = (np.bincount(earlier, minlength=len(counts)) == 0) & (counts <= FEW_LABELS)
    return young


def nearest_group(positions: Floats, others: Floats, groups: Ints, width: float) -> int:
    """Return the group of `others` that `positions` seem to be of one class with, or -1."""
    if not len(others):
        return -1
    names, index = np.unique(groups, return_inverse=True)
    means = np.bincount(index, -closeness(positions, others).mean(axis=0)) / np.bincount(index)
    return int(names[means.argmin()]) if means.min() < SAME_CLASS * width else -1


def assign(graph: Graph, shift: float, classes: Ints, sighted: Floats, ids: Ints) -> Nodes:
    """Give each novel node the id that most of its neighbours have, or found new clusters."""
    nodes, positions = graph.nodes, graph.positions
    clusters = nodes.clusters * (nodes.novelty + shift > -1)
    rows = np.flatnonzero((nodes.novelty + shift > LIKELY) & (clusters == 0))
    if not len(rows):
        return replace(nodes, clusters=clusters)
    width = class_width(graph, classes)
    near = np.where(nodes.gaps < SAME_CLASS * width, nodes.neighbours, -1)
    theirs = np.append(clusters, 0)[near[rows]]
    votes = (theirs[:, :, None] == theirs[:, None, :]).sum(axis=2) * (theirs > 0)
    joins = votes.max(axis=1) >= 3
    clusters[rows[joins]] = theirs[joins, votes[joins].argmax(axis=1)]

    rows = rows[~joins][-MOST_GROUPED:]
    if _records(nodes)[rows].sum() >= LEAST_SIZE:
        for group in _groups(positions[rows], width):
            members = rows[group]
            others, groups = (
                np.vstack([positions[clusters > 0], sighted]),
                np.r_[clusters[clusters > 0], ids],
            )
            if (cluster := nearest_group(positions[members], others, groups, width)) > 0:
                clusters[members] = cluster
            elif _records(nodes)[members].sum() >= LEAST_SIZE:
                clusters[members] = (nodes.prints[members[0]] >> 11) + 1  # fits a JSON number
    return replace(nodes, clusters=_merged(clusters, near, ids))


def _merged(clusters: Ints, neighbours: Ints, announced: Ints) -> Ints:
    """Let each cluster, smallest first, join one that many of its edges lead to."""
    ids, sizes = np.unique(clusters[clusters > 0], return_counts=True)
    for cluster in ids[sizes.argsort(kind="stable")].tolist():
        ends = np.append(clusters, 0)[neighbours[clusters == cluster]].ravel()
        others, edges = np.unique(ends[(ends > 0) & (ends != cluster)], return_counts=True)
        if len(others) and edges.max() >= TOUCHING * len(ends):
            other = others[edges.argmax()]
            old, new = (other, cluster) if cluster in announced else (cluster, other)
            clusters = np.where(clusters == old, new, clusters)
    return clusters


def worth_announcing(nodes: Nodes, baseline: Baseline) -> dict[int, int]:
    """Return the sizes of the clusters that chance is unlikely to have made."""
    sizes, records, clusters = {}, _records(nodes), np.append(nodes.clusters, 0)
    for cluster in np.unique(nodes.clusters[nodes.clusters > 0]).tolist():
        members = np.flatnonzero(nodes.clusters == cluster)
        neighbours = nodes.neighbours[members]
        inside = (clusters[neighbours] == cluster).mean(axis=1)
        evidence = np.maximum(youth(nodes, neighbours) - BY_CHANCE, 0.4) @ inside / OVERLAP
        evidence += _arrival(nodes, members)
        # The fringe of a burst of a known class is young too, but its neighbours are ordinary.
        around = neighbours[(neighbours >= 0) & ~nodes.labelled[neighbours]]
        evidence *= len(around) and baseline.standard(nodes.strangeness[around]).mean() > STRANGE
        # Labels in its midst have shown what it is.
        among = (clusters[nodes.neighbours[nodes.labelled]] == cluster).mean(axis=1) > 0.6
        if among.sum() < 2 and evidence + REPEAT * (records[members] - 1).sum() >= CONVINCING:
            sizes[cluster] = int(records[members].sum())
    return sizes


def _arrival(nodes: Nodes, members: Ints) -> float:
    """The log likelihood ratio that the members began to come at some time, and not always."""
    births = np.sort(nodes.born[~nodes.labelled])
    expected = np.sort(1 - np.searchsorted(births, nodes.born[members]) / (len(births) + 1))
    observed = np.arange(1, len(members) + 1) / len(members)
    divergence = rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected)
    return len(members) * float(divergence[observed > expected].max(initial=0))


def _records(nodes: Nodes) -> Ints:
    """How many records each node counts for. Any odd record of a known class may be repeated."""
    return np.where(nodes.novelty > CERTAIN, nodes.counts, 1)


def _groups(positions: Floats, width: float) -> list[Ints]:
    """Average linkage, cut where groups would be wider than a class."""
    if len(positions) < 2:
        return [np.arange(len(positions))]
    apart = scipy.spatial.distance.pdist(positions, "sqeuclidean")
    tree = scipy.cluster.hierarchy.linkage(apart, "average")
    numbers = scipy.cluster.hierarchy.fcluster(tree, SAME_CLASS * width, "distance")
    return [
        np.flatnonzero(numbers == each)
        for each in np.argsort(-np.bincount(numbers))[: numbers.max()]
    ]
