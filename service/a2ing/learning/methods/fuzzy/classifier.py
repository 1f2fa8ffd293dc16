"""Each class is a set of fuzzy C-means centroids, and the nearest centroid decides."""

from abc import abstractmethod

import numpy as np

from a2ing.learning.arrays import Floats, Ints, blocks, stored
from a2ing.learning.methods.bounded import BoundedClassifier
from a2ing.learning.methods.fuzzy import cmeans
from a2ing.learning.methods.fuzzy.clustering import Clustering
from a2ing.learning.methods.fuzzy.cmeans import Centroids
from a2ing.learning.methods.fuzzy.codebook import Codebook, Measurement
from a2ing.learning.methods.fuzzy.options import check_options, usual_members
from a2ing.learning.methods.fuzzy.training_set import rows_to_keep, spare_the_borders
from a2ing.learning.methods.fuzzy.views import Views, choose_space
from a2ing.learning.model.calibration import Calibration, calibrate
from a2ing.learning.model.classifier import Reading, top_two
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.graph import Graph
from a2ing.learning.model.space import ordinary
from a2ing.learning.settings import ModelSettings, check_integer
from a2ing.storage import Tree

REFIT_SHARE = 0.1  # of a class's rows must have changed before it is refitted
RETUNE_SHARE = 0.2  # of all rows must be new before the space and the confidence are
STEPS = 3  # per refit: a warm start carries on from where the last one stopped
WORK = 4_000_000  # numbers that one lesson's refits may touch per step, which bounds its pause


class CentroidClassifier(BoundedClassifier):
    """What the three methods share. They differ in `_count`, `_pull` and `_views_for`."""

    def __init__(self, settings: ModelSettings, examples: Examples, graph: Graph) -> None:
        super().__init__(settings, examples, graph)
        training = self.training
        self._options = options = check_options(settings.options)
        self._width: int = training.points.shape[1]
        self._members = options.members or usual_members(self._width)
        self._sample_size = min(256, WORK // (10 * self._width))  # rows that an estimate looks at
        self._taught = self._tuned_at = 0
        self._calibration, self._radius = Calibration(), 0.0
        self._changes: Ints = np.empty(0, np.int64)  # per class: rows since its last refit
        self._held = training.keys, training.classes
        self._book = self._new_book(Views.blank(self._width), [])

    @abstractmethod
    def _count(self, rows: Floats) -> int:
        """How many centroids a class with these rows gets."""

    def _pull(self, squared: Floats) -> Floats:
        return cmeans.plain_weights(squared, self._options.fuzzifier)

    def _views_for(self, points: Floats, classes: Ints, rng: np.random.Generator) -> Views:
        return Views(choose_space(points, classes))

    # Learning

    def train(self, first: int) -> None:
        training, options = self.training, self._options
        self._taught += len(training) - first
        rng = np.random.default_rng([self.settings.seed, self._taught])
        retune = self._taught - self._tuned_at > RETUNE_SHARE * len(training)
        if retune:
            self._fit_views(rng)

        cap, space = self.settings.max_nodes, self._book.clustering.views.space
        kept = rows_to_keep(training, options.training_set, options.class_size, cap, space)
        if options.training_set == "extend" and not kept.all():
            kept = spare_the_borders(kept, training, first, self._book, rng)
        new = np.arange(len(training)) >= first
        changes = np.bincount(training.classes[new == kept], minlength=len(training.names))
        if not kept.all():
            training.keep(kept)
            new = new[kept]
        changed = np.flatnonzero(changes)
        changes[: len(self._changes)] += self._changes
        self._changes = changes

        refitted = self._choose_refits(changed)
        for label in changed.tolist():
            if label in refitted:
                self._refit(label, self._book.get(label), STEPS, rng)
            elif (added := new & (training.classes == label)).any():
                self._book.add(label, training.points[added])
        self._held = training.keys, training.classes
        if retune:
            self._calibrate(rng)

    def retrain(self) -> None:
        training, old_book, old_changes = self.training, self._book, self._changes
        old_keys, old_classes = self._held
        self._held = training.keys, training.classes
        self._changes = np.zeros(len(training.names), np.int64)
        self._book = self._new_book(Views.blank(self._width), [])
        if not len(training):
            self._tuned_at, self._radius = self._taught, 0.0
            return
        rng = np.random.default_rng([self.settings.seed, self._taught, len(training)])
        self._fit_views(rng)
        # Class numbers have shifted, so each class is traced back through the keys of its rows.
        former, former_counts = (
            old_classes[np.isin(old_keys, training.keys)],
            np.bincount(old_classes),
        )
        for label in range(len(training.names)):
            origins = former[training.classes == label]
            origin = int(np.bincount(origins).argmax())
            if len(origins) == former_counts[origin] and (origins == origin).all():
                self._book.put(label, old_book.centroids[origin])
                self._changes[label] = old_changes[origin]
            else:
                # One step makes every centroid a mean of the rows that are left.
                self._refit(label, old_book.centroids[origin], 1, rng)
        self._calibrate(rng)

    def _choose_refits(self, changed: Ints) -> set[int]:
        """The classes that have changed most, as far as the work allows; the rest wait."""
        counts, chosen, work = self.training.counts, set(), 0
        staleness = self._changes / counts
        for label in changed[np.argsort(-staleness[changed], kind="stable")].tolist():
            centroids = self._book.get(label)
            size = 0 if centroids is None else centroids.mass.shape[1]
            cost = min(WORK, self._members * counts[label] * (self._width + 3 * size))
            # No class may have more centroids than rows, or the nodes could pass their cap.
            needed = not 0 < size <= counts[label]
            if needed or (staleness[label] >= REFIT_SHARE and work + cost <= WORK):
                chosen.add(label)
                work += cost
        return chosen

    def _refit(
        self, label: int, start: Centroids | None, steps: int, rng: np.random.Generator
    ) -> None:
        points = self.training.points
        newest = max(1, 2 * WORK // (self._members * self._width))
        rows = points[np.flatnonzero(self.training.classes == label)[-newest:]]
        self._book.put(
            label, self._book.clustering.refit(rows, start, self._count(rows), steps, rng)
        )
        self._changes[label] = 0

    def _fit_views(self, rng: np.random.Generator) -> None:
        self._tuned_at = self._taught
        rows = rng.permutation(len(self.training))[: self._sample_size]
        rows = rows[ordinary(self.training.points[rows])]
        views = self._views_for(self.training.points[rows], self.training.classes[rows], rng)
        self._book = self._new_book(views, self._book.centroids)

    def _calibrate(self, rng: np.random.Generator) -> None:
        training = self.training
        # A class's only row says nothing: without it, the class is gone.
        rows = rng.permutation(np.flatnonzero(training.counts[training.classes] > 1))[
            : self._sample_size
        ]
        self._calibration, self._radius = Calibration(), 0.0
        if len(rows):
            held_out = self._book.measure(training.points[rows], training.classes[rows])
            self._calibration, _ = calibrate(held_out.scores, training.classes[rows])
            self._radius = float(
                np.quantile(held_out.squared.min(axis=1).clip(0), 0.9, method="lower") ** 0.5
            )

    def _new_book(self, views: Views, centroids: list[Centroids]) -> Codebook:
        clustering = Clustering(views, self._members, self._options.distance, self._pull)
        return Codebook(clustering, centroids, self.settings.metric == "shared-neighbours")

    # Reading

    def embed(self, points: Floats) -> Floats:
        positions: Floats = self._book.clustering.views.embed(points)[0]
        return positions

    def read(self, points: Floats) -> Reading:
        return self._reading(self._book.measure(points))

    def held_out(self, rows: Ints) -> Reading:
        reading = self._reading(self._measure_without(rows))
        return reading._replace(gap=np.minimum(reading.gap, 1e6))

    def doubts(self) -> tuple[Floats, Ints]:
        classes, parts = self.examples.classes, blocks(len(self.examples))
        rows = np.arange(len(classes))
        scores = np.concatenate([self._measure_without(rows[part]).scores for part in parts])
        alone = self.examples.counts[classes] == 1
        return self._calibration.doubts(scores, classes) * ~alone, scores.argmax(axis=1)

    def _measure_without(self, rows: Ints) -> Measurement:
        return self._book.measure(self.examples.points(rows), self.examples.classes[rows])

    def _reading(self, measured: Measurement) -> Reading:
        positions, squared, gaps = measured
        odds = self._calibration.probabilities(measured.scores)
        best, first, second = top_two(1 / gaps)
        # With one class there is no rival, and the rows worth asking about are the far ones.
        margin = 1 - second / first if gaps.shape[1] > 1 else first / (1 + first)
        return Reading(positions, squared.min(axis=1), odds, best, odds.max(axis=1), margin, margin)

    @property
    def space(self) -> Views:
        return self._book.clustering.views

    @property
    def centre_count(self) -> int:
        return sum(centroids.mass.shape[1] for centroids in self._book.centroids)

    @property
    def radius(self) -> float:
        return self._radius

    def drawing(self) -> tuple[Floats, Ints, Ints]:
        centres = np.concatenate([centroids.centres[0] for centroids in self._book.centroids])
        sizes = [centroids.mass.shape[1] for centroids in self._book.centroids]
        return centres, np.arange(len(sizes)).repeat(sizes), np.empty((0, 2), np.int64)

    # State

    def own_state(self) -> Tree:
        return {
            "taught": self._taught,
            "surveyed_at": self._tuned_at,
            "calibration": self._calibration._asdict(),
            "radius": self._radius,
            "changes": self._changes,
            "views": self._book.clustering.views.state(),
            "centroids": [centroids._asdict() for centroids in self._book.centroids],
        }

    def restore_own(self, tree: Tree) -> None:
        training, width = self.training, self._width
        self._taught = check_integer("taught", tree["taught"], 0)
        self._tuned_at = check_integer("surveyed_at", tree["surveyed_at"], 0)
        self._calibration = Calibration(**tree["calibration"])
        self._radius = float(tree["radius"])
        if not all(0 <= value < np.inf for value in (self._radius, *self._calibration)):
            raise ValueError("the calibration or the radius is out of range")
        self._changes = stored(tree, "changes", np.int64, len(training.names))
        self._held = training.keys, training.classes
        centroids = []
        for part, _ in zip(tree["centroids"], training.names, strict=True):
            mass = stored(part, "mass", np.float32, self._members, None)
            if not mass.size or mass.min() < 0:
                raise ValueError("a class has no centroids")
            centroids.append(
                Centroids(stored(part, "centres", np.float32, *mass.shape, width), mass)
            )
        members = self._members if centroids else 1
        self._book = self._new_book(Views.restore(tree["views"], members, width), centroids)
