"""The model at one moment. Nothing here changes, so any thread may read it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, Labels, blocks, find
from a2ing.learning.inputs import Vectors, as_points
from a2ing.learning.labels import JUNK
from a2ing.learning.model import novelty, spreading
from a2ing.learning.model.accuracy import Accuracy, outcomes, traffic
from a2ing.learning.model.answers import Answers
from a2ing.learning.model.classifier import Scorer
from a2ing.learning.model.clusters import worth_announcing
from a2ing.learning.model.graph import Nodes
from a2ing.learning.model.novelty import Baseline, NovelRegions
from a2ing.learning.model.requests import Asked
from a2ing.learning.settings import ModelSettings

DOUBTFUL_MARGIN = 0.35
MOST_DOUBTFUL = 128


class PositionCache:
    """The positions of the first examples, for as long as they and the space stay."""

    positions: Floats | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """The labels, the graph and the classifier, with all that is derived from them on demand."""

    settings: ModelSettings
    scorer: Scorer
    names: Labels
    keys: Ints
    prints: Ints
    example_classes: Ints
    outdated: Bools
    vectors: Vectors
    nodes: Nodes
    positions: Floats
    baseline: Baseline
    answers: Answers
    cache: PositionCache

    @cached_property
    def classes(self) -> dict[str, int]:
        counts = self.class_sizes.tolist()
        return {
            name: n for name, n in zip(self.names.tolist(), counts, strict=True) if name != JUNK
        }

    @cached_property
    def junk(self) -> int:
        """The class number of junk, or one that no class has."""
        return [*self.names.tolist(), JUNK].index(JUNK)

    @cached_property
    def drifting(self) -> list[int]:
        return self.answers.drifting()

    @cached_property
    def novelty_shift(self) -> float:
        return novelty.shift(self.nodes, self.answers)

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.example_classes)

    @cached_property
    def regions(self) -> NovelRegions:
        return NovelRegions(self.nodes, self.positions, self.baseline, self.novelty_shift)

    @cached_property
    def accuracy(self) -> Accuracy:
        tests = outcomes(self.nodes, self.keys, self.example_classes, self.outdated, self.answers)
        return Accuracy(tests, traffic(self.nodes, self.junk, self.novelty_shift), self.answers)

    @cached_property
    def repeat_share(self) -> float:
        """The share of the sampled records that repeated an earlier one."""
        counts = self.nodes.counts
        return float(np.maximum(counts - 1, 0).sum() / max(int(counts.sum()), 1))

    @cached_property
    def doubtful(self) -> Floats:
        """The positions of the latest unlabelled nodes that the classifier is unsure of."""
        rows = np.flatnonzero((self.nodes.margin < DOUBTFUL_MARGIN) & ~self.nodes.labelled)
        return self.positions[rows[-MOST_DOUBTFUL:]]

    @cached_property
    def need(self) -> Floats:
        return spreading.need(self.nodes)

    @cached_property
    def cluster_sizes(self) -> dict[int, int]:
        """The clusters that are large enough to be announced."""
        return worth_announcing(self.nodes, self.baseline)

    def answered(self, prints: Ints) -> Bools:
        return find(prints, self._ordered_prints) >= 0

    def example_positions(self) -> Floats:
        parts = [] if (known := self.cache.positions) is None else [known]
        done = sum(map(len, parts))
        for part in blocks(len(self.keys) - done, 2000):
            points = as_points(
                self.vectors[done + part.start : done + part.stop], self.settings.metric
            )
            parts.append(self.scorer.embed(points))
        self.cache.positions = positions = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return positions[: len(self.keys)]

    @cached_property
    def _ordered_prints(self) -> Ints:
        return np.sort(self.prints)


@dataclass(frozen=True, eq=False)
class Snapshot:
    settings: ModelSettings
    fit: Fit | None  # None while there is no label
    asked: Asked
    announced: Ints  # cluster ids

    @property
    def classes(self) -> dict[str, int]:
        """The number of labels of each class."""
        return self.fit.classes if self.fit else {}

    @cached_property
    def unannounced(self) -> frozenset[int]:
        """The clusters whose sighting has yet to be noted."""
        return frozenset(self.fit.cluster_sizes if self.fit else ()) - set(self.announced.tolist())

    def in_hand(self, prints: Ints) -> Bools:
        """Mark the vectors that have an open request, or that a person skipped."""
        return find(prints, self._in_hand) >= 0

    @cached_property
    def request_positions(self) -> Floats:
        assert self.fit is not None
        return self.fit.scorer.embed(self.asked.open.points)

    @cached_property
    def requested_clusters(self) -> frozenset[int]:
        assert self.fit is not None
        return frozenset(self.fit.regions.clusters(self.request_positions).tolist())

    @cached_property
    def _in_hand(self) -> Ints:
        return np.sort(np.concatenate([self.asked.open.prints, self.asked.skipped]))
