"""The model's memory of the stream: distinct records as nodes, joined to their nearest."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from a2ing.learning.arrays import (
    Bools,
    Floats,
    Ints,
    as_queries,
    as_targets,
    blocks,
    find,
    stored,
)
from a2ing.learning.inputs import (
    Vectors,
    as_points,
    fingerprints,
    no_vectors,
    restore_vectors,
    stack,
    vectors_state,
)
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.table import Table
from a2ing.learning.model.thinning import survivors
from a2ing.storage import Tree

STREAM_NODES = 4000  # the distinct records that were seen last
LABEL_NODES = 2000
MAX_VALUES = 6_000_000  # in the stream's nodes, so that wide vectors get fewer
EDGES = 12  # from each node
GONE = -1  # in place of a neighbour that was dropped, or that there never was
_GROUP = 16
_NO_GAP = np.float32(1e38)

Embed = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Nodes(Table):
    prints: Ints  # the hash of the node's vector
    counts: Ints  # how often the stream has brought it
    born: Ints  # the number of the sample that first did
    seen: Ints  # and of the one that last did
    examples: Ints  # the row of a label that it has, or -1
    neighbours: Ints  # nearest first
    gaps: Floats  # the squared distances to them
    # What the classifier says of the node, leaving its own label out. -1 until it has been read.
    predicted: Ints
    confidence: Floats
    first_confidence: Floats  # on arrival
    margin: Floats
    label_gap: Floats  # the squared distance to the nearest label
    strangeness: Floats
    # What the neighbours add to that.
    novelty: Floats  # in log odds
    clusters: Ints  # or 0

    @classmethod
    def of(cls, prints: Ints) -> Nodes:
        size = len(prints)
        zeros, none = np.zeros(size, np.int64), np.full(size, -1)
        edges = np.full((size, EDGES), GONE, np.int32), np.full((size, EDGES), _NO_GAP)
        unread = np.zeros(size, np.float32)
        measures = unread, unread, unread, unread, unread, unread
        return cls(prints, zeros, zeros, zeros, none, *edges, none, *measures, zeros)

    @property
    def labelled(self) -> Bools:
        return self.examples >= 0


class Graph:
    """Node i has `vectors[i]`, lies at `positions[i]`, and is row i of `nodes`.

    Samples wait in a queue, because joining many at once costs little more than joining one.
    """

    def __init__(self, dimension: int, metric: str) -> None:
        self._metric = metric
        self.vectors: Vectors = no_vectors(dimension)
        width = as_points(self.vectors, metric).shape[1]
        self.capacity = min(STREAM_NODES, MAX_VALUES // width)
        self.positions: Floats = np.empty((0, 0), np.float32)
        self.nodes = Nodes.of(np.empty(0, np.int64))
        self.samples = 0  # that have ever left the queue
        self.queued = 0
        self._queue: list[Vectors] = [self.vectors]

    def points(self, rows: Ints | slice) -> Floats:
        return as_points(self.vectors[rows], self._metric)

    @property
    def queue(self) -> Vectors:
        return stack(self._queue)

    def enqueue(self, vectors: Vectors) -> None:
        self._queue.append(vectors.copy())
        self.queued += vectors.shape[0]
        if self.queued > 2 * self.capacity:
            self._set_queue(self.queue[-self.capacity :])

    def grow(self, examples: Examples, embed: Embed, moved: bool) -> None:
        """Take in the queue and the labels. If the space has `moved`, make all edges anew."""
        placed = 0 if moved else len(self.nodes)
        self._count(self.queue)
        self._set_queue(self.vectors[:0])
        # Ordered by hash, the labels that stay nodes are a fair sample that seldom changes.
        rows = np.flatnonzero(survivors(examples.classes, examples.prints, LABEL_NODES))
        self._add(examples.vectors, rows, examples.prints[rows])
        order = examples.prints.argsort(kind="stable")
        places = find(self.nodes.prints, examples.prints[order])
        self.nodes = replace(self.nodes, examples=np.where(places < 0, -1, order[places]))
        self._join(placed, embed)
        self._evict(np.isin(self.nodes.prints, examples.prints[rows]))

    def forget(self, prints: Ints) -> None:
        queue = self.queue
        self._set_queue(queue[~np.isin(fingerprints(queue), prints)])
        self._keep(~np.isin(self.nodes.prints, prints))

    def renumber(self, kept: Bools, classes: Ints) -> None:
        """Only the `kept` examples remain, and each old class has this new number, or -1."""
        rows = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[self.nodes.examples]
        predicted = np.append(classes, -1)[self.nodes.predicted]
        self.nodes = replace(self.nodes, examples=rows, predicted=predicted)

    def state(self) -> Tree:
        return vectors_state(self.vectors) | {
            "positions": self.positions,
            "nodes": self.nodes.state(),
            "samples": self.samples,
            "queue": vectors_state(self.queue),
        }

    def restore(self, tree: Tree, examples: Examples) -> None:
        dimension = self.vectors.shape[1]
        self.nodes = nodes = self.nodes.restored(tree["nodes"])
        self.vectors = restore_vectors(tree, dimension)
        self.positions = stored(tree, "positions", np.float32, self.vectors.shape[0], None)
        self.samples = int(tree["samples"])
        self._set_queue(restore_vectors(tree["queue"], dimension))
        limits = (
            (nodes.neighbours, len(nodes)),
            (nodes.examples, len(examples)),
            (nodes.predicted, len(examples.names)),
        )
        if len(nodes) != len(self.positions) or any(
            column.min(initial=-1) < -1 or column.max(initial=-1) >= end for column, end in limits
        ):
            raise ValueError("the graph's nodes do not match")

    def _set_queue(self, vectors: Vectors) -> None:
        self._queue, self.queued = [vectors], vectors.shape[0]

    def _count(self, vectors: Vectors) -> None:
        """A repeat adds to its node's count, and keeps the node from being dropped."""
        prints, numbers = fingerprints(vectors), self.samples + 1 + np.arange(vectors.shape[0])
        self.samples += len(prints)
        first = len(self.nodes)
        added = self._add(vectors, np.arange(len(prints)), prints)
        order = self.nodes.prints.argsort()
        hit = order[find(prints, self.nodes.prints[order])]
        born, seen = self.nodes.born.copy(), self.nodes.seen.copy()
        born[first:] = numbers[added]
        np.maximum.at(seen, hit, numbers)
        counts = self.nodes.counts + np.bincount(hit, minlength=len(seen))
        self.nodes = replace(self.nodes, counts=counts, born=born, seen=seen)

    def _add(self, vectors: Vectors, rows: Ints, prints: Ints) -> Ints:
        """Make nodes of the rows that are not nodes yet. Returns their places in `rows`."""
        distinct, first = np.unique(prints, return_index=True)
        new = np.sort(first[find(distinct, np.sort(self.nodes.prints)) < 0])
        if len(new):
            self.vectors = stack([self.vectors, vectors[rows[new]]])
            self.nodes = self.nodes.plus(Nodes.of(prints[new]))
        return new

    def _join(self, placed: int, embed: Embed) -> None:
        """Give edges to the nodes from `placed` on, and to the older ones that they are near."""
        size = len(self.nodes)
        if placed == size:
            return
        new = np.ascontiguousarray(embed(self.points(slice(placed, size))))
        self.positions = np.concatenate([self.positions, new]) if placed else new
        neighbours, gaps = self.nodes.neighbours.copy(), self.nodes.gaps.copy()
        targets, queries = -as_targets(self.positions), as_queries(new)
        for part in blocks(size - placed, 200):
            rows = np.arange(size)[placed:][part]
            squared = queries[part] @ targets.T
            squared[np.arange(len(rows)), rows] = _NO_GAP
            neighbours[rows], gaps[rows] = shortest_edges(squared)
            if len(old := np.flatnonzero(squared[:, :placed].min(axis=0) < gaps[:placed, -1])):
                columns, gaps[old] = shortest_edges(np.hstack([gaps[old], squared[:, old].T]))
                held = np.take_along_axis(neighbours[old], np.minimum(columns, EDGES - 1), axis=1)
                neighbours[old] = np.where(columns < EDGES, held, rows[0] + columns - EDGES)
        neighbours[gaps == _NO_GAP] = GONE
        self.nodes = replace(self.nodes, neighbours=neighbours, gaps=gaps)

    def _evict(self, protected: Bools) -> None:
        others = np.flatnonzero(~protected)
        if len(others) > self.capacity:
            kept = protected.copy()
            by_last_seen = others[self.nodes.seen[others].argsort(kind="stable")]
            kept[by_last_seen[-(9 * self.capacity // 10) :]] = True  # room for many at once
            self._keep(kept)

    def _keep(self, kept: Bools) -> None:
        """An edge to a dropped node keeps its length, or any new node would take its place."""
        numbers = np.append(np.where(kept, kept.cumsum() - 1, GONE), GONE).astype(np.int32)
        nodes = self.nodes.only(kept)
        self.nodes = replace(nodes, neighbours=numbers[nodes.neighbours])
        self.vectors, self.positions = self.vectors[kept], self.positions[kept]


def shortest_edges(squared: Floats) -> tuple[Ints, Floats]:
    """Return each row's `EDGES` nearest columns, nearest first, and their squared distances."""
    rows, size = np.arange(len(squared))[:, None], squared.shape[1]
    if size <= EDGES:
        squared = np.pad(squared, ((0, 0), (0, EDGES + 1 - size)), constant_values=_NO_GAP)
    if (groups := size // _GROUP) > 4 * EDGES:
        # The nearest columns lie in the groups with the nearest minima, which are quick to find.
        minima = squared[:, : groups * _GROUP].reshape(-1, _GROUP, groups).min(axis=1)
        best = minima.argpartition(EDGES, axis=1)[:, :EDGES, None] + groups * np.arange(_GROUP)
        rest = np.tile(np.arange(groups * _GROUP, size), (len(rows), 1))
        columns = np.hstack([best.reshape(len(rows), -1), rest])
        columns = columns[rows, squared[rows, columns].argpartition(EDGES, axis=1)[:, :EDGES]]
    else:
        columns = squared.argpartition(EDGES, axis=1)[:, :EDGES]
    columns = columns[rows, squared[rows, columns].argsort(axis=1, kind="stable")]
    return columns, np.maximum(squared[rows, columns], 0)
