"""Keeps the graph in step with the stream and the classifier: joins, reads, rates and clusters."""

from dataclasses import replace

import numpy as np

from a2ing.learning.arrays import Ints, blocks
from a2ing.learning.model import clusters, novelty
from a2ing.learning.model.answers import Answers
from a2ing.learning.model.classifier import Classifier, Reading
from a2ing.learning.model.clusters import Sighted
from a2ing.learning.model.novelty import Baseline
from a2ing.learning.model.spreading import scarcity
from a2ing.storage import Tree

BATCH = 50  # samples that are joined at a time
LABEL_GROWTH = 1.12  # after which every node is read again
SAMPLE_GROWTH = 1.3


class Upkeep:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._graph, self._examples = classifier.graph, classifier.examples
        self.baseline = Baseline(0.0, 0.0, 0.0)
        self.space: object = None  # in which the graph's positions lie
        self._reviewed_at = 0, 0, 0  # labels, classes and samples
        self._updated_at = 0  # labels

    @property
    def batch_due(self) -> bool:
        """A young graph has most to learn from a sample, and takes it in for least."""
        usual = max(BATCH, self._examples.width // 8)  # joining copies all the vectors
        return self._graph.queued >= min(usual, BATCH // 5 + self._graph.samples // 20)

    @property
    def review_due(self) -> bool:
        (labels, classes, samples), graph = self._reviewed_at, self._graph
        grown = graph.samples + graph.queued > SAMPLE_GROWTH * samples + BATCH
        return (
            self.space is not self._classifier.space
            or len(self._examples) >= LABEL_GROWTH * labels
            or len(self._examples.names) != classes
            or (grown and scarcity(len(graph.nodes) + graph.queued, len(self._examples)) > 0)
        )

    def update(self, answers: Answers, sighted: Sighted, review: bool) -> None:
        """Take in what is new. A `review` reads all nodes again, and not just those in doubt."""
        classifier, graph, examples = self._classifier, self._graph, self._examples
        self._grow()
        arrived = graph.nodes.predicted < 0
        self._read(np.flatnonzero(arrived))
        first = np.where(arrived, graph.nodes.confidence, graph.nodes.first_confidence)
        graph.nodes = replace(graph.nodes, first_confidence=first)
        if review:
            classifier.adapt_space()
            self._grow()
            classifier.spread_labels()
            self._reviewed_at = len(examples), len(examples.names), graph.samples
        nodes, shift = graph.nodes, novelty.shift(graph.nodes, answers)
        answered = (
            (nodes.novelty + shift > -2) & ~nodes.labelled & (len(examples) != self._updated_at)
        )
        self._read(np.flatnonzero(review | answered))
        if len(examples) >= 1.5 * self._updated_at:  # so many labels at once make another model
            graph.nodes = replace(graph.nodes, first_confidence=graph.nodes.confidence)
        self._updated_at = len(examples)
        self.baseline = Baseline.of_graph(graph.nodes, examples.counts[examples.classes])
        odds = novelty.rate(graph.nodes, self.baseline, examples.counts)
        graph.nodes = replace(graph.nodes, novelty=odds)
        known = classifier.scorer.embed(sighted.points) if len(sighted) else graph.positions[:0]
        graph.nodes = clusters.assign(graph, shift, examples.classes, known, sighted.clusters)

    def state(self) -> Tree:
        return {
            "baseline": list(self.baseline),
            "reviewed_at": list(self._reviewed_at),
            "updated_at": self._updated_at,
        }

    def restore(self, tree: Tree) -> None:
        self.baseline = Baseline(*map(float, tree["baseline"]))
        labels, classes, samples = map(int, tree["reviewed_at"])
        self._reviewed_at, self._updated_at = (labels, classes, samples), int(tree["updated_at"])
        self.space = self._classifier.space if len(self._examples) else None

    def _grow(self) -> None:
        moved, self.space = self.space is not self._classifier.space, self._classifier.space
        self._graph.grow(self._examples, self._classifier.scorer.embed, moved)

    def _read(self, rows: Ints) -> None:
        graph, classifier = self._graph, self._classifier
        own = graph.nodes.examples[rows]
        labelled, others = rows[own >= 0], rows[own < 0]
        parts = [
            classifier.scorer.read(graph.points(others[part])) for part in blocks(len(others), 250)
        ]
        if len(labelled):
            parts.append(classifier.held_out(own[own >= 0]))
        if parts:
            reading = Reading.join(parts)
            graph.nodes = graph.nodes.updated(
                np.concatenate([others, labelled]),
                predicted=reading.best,
                confidence=reading.confidence,
                margin=reading.margin,
                label_gap=reading.gap,
                strangeness=novelty.strangeness(reading),
            )
