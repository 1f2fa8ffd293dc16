"""The model: a deterministic function of the calls that change it, so replicas agree."""

from dataclasses import asdict

import numpy as np

from a2ing.errors import UserError
from a2ing.learning.arrays import Bools, Floats, Ints
from a2ing.learning.classifier import Classifier
from a2ing.learning.clusters import SuspectedClasses
from a2ing.learning.drift import Drift
from a2ing.learning.examples import Examples
from a2ing.learning.inputs import Vectors, as_points, as_stored, fingerprints
from a2ing.learning.pending import Pending
from a2ing.learning.results import Suspect
from a2ing.learning.settings import Settings
from a2ing.storage import Tree

LESSON = 256  # examples given to the classifier at a time, which bounds its working memory


class Model:
    def __init__(self, settings: Settings, classifier: type[Classifier]) -> None:
        self.settings: Settings = settings
        self.examples = Examples(settings.dimension or 1, settings.metric)
        self.width = self.examples.points.shape[1]
        self.classifier = classifier(settings, self.examples)
        self.pending = Pending(self.width)
        self.drift = Drift()
        self.suspected = SuspectedClasses(self.width)
        self.revision = 0  # rises when the classifier changes; for caches, and not stored

    def teach(self, vectors: Vectors, labels: list[str], keys: Ints, prints: Ints) -> None:
        # Within a batch, as between batches, the last word on a key stands.
        rows = np.array(sorted({key: row for row, key in enumerate(keys.tolist())}.values()))
        rows, corrected = self._news(rows, labels, keys, prints)
        self._check_room(corrected, {labels[row] for row in rows})
        asked = self.pending.holds(prints)
        self.pending.answer(prints, labels)
        self._remove(corrected)
        for start in range(0, len(rows), LESSON):
            lesson, first = rows[start : start + LESSON], len(self.examples)
            taught = as_stored(vectors[lesson])
            answers = lesson[asked[lesson]]
            if first and len(answers):
                self._watch_for_drift(vectors[answers], [labels[row] for row in answers])
            self.examples.append(keys[lesson], taught, [labels[row] for row in lesson])
            points = self.examples.points[first:]
            self.classifier.learn(first)
            self.revision += 1
            self.suspected.note_answers(self, points)

    def retract(self, keys: Ints) -> Floats:
        """Returns the points that left."""
        leaving = np.isin(self.examples.keys, keys)
        points = self.examples.points[leaving]
        self._remove(leaving)
        return points

    def rename(self, old: str, new: str) -> None:
        names = self.examples.names.tolist()
        if old == new or old not in names:
            return
        self.examples.rename(old, new)
        self.pending.rename(old, new)
        if new in names:
            self._relearn()

    def self_teach(self, vectors: Vectors, labels: list[str]) -> None:
        # A class may have been retracted or renamed since it was predicted.
        classes = self.examples.numbers(labels)
        if (known := classes >= 0).any():
            points = as_points(vectors[known], self.settings.metric)
            self.classifier.self_teach(points, classes[known])
            self.revision += 1

    def suspects(self, limit: int) -> list[Suspect]:
        if not len(self.examples):
            return []
        doubt, likeliest = self.classifier.doubts()
        keys, classes, names = self.examples.keys, self.examples.classes, self.examples.names
        rows = np.flatnonzero((likeliest != classes) & (doubt > 0))
        return [
            Suspect(int(keys[row]), names[classes[row]], names[likeliest[row]], float(doubt[row]))
            for row in rows[np.argsort(-doubt[rows], kind="stable")[:limit]]
        ]

    def state(self) -> Tree:
        return {
            "settings": asdict(self.settings),
            "examples": self.examples.state(),
            "classifier": self.classifier.state(),
            "pending": self.pending.state(),
            "drift": self.drift.state(),
            "suspected": self.suspected.state(),
        }

    def restore(self, tree: Tree) -> None:
        self.examples.restore(tree["examples"])
        self.classifier.restore(tree["classifier"])
        self.pending.restore(tree["pending"])
        self.drift.restore(tree["drift"], len(self.examples.names))
        self.suspected.restore(tree["suspected"])

    def _news(self, rows: Ints, labels: list[str], keys: Ints, prints: Ints) -> tuple[Ints, Bools]:
        """Leave out the rows that repeat a held example, and mark the examples that others fix."""
        examples = self.examples
        corrected = np.isin(examples.keys, keys)
        if not corrected.any():
            return rows, corrected
        row_of = dict(zip(keys[rows].tolist(), rows.tolist(), strict=True))
        held = np.flatnonzero(corrected)
        for index, fingerprint in zip(held, fingerprints(examples.vectors[held]), strict=True):
            key = int(examples.keys[index])
            label = examples.names[examples.classes[index]]
            if (labels[row_of[key]], prints[row_of[key]]) == (label, fingerprint):
                corrected[index] = False
                del row_of[key]
        return np.array(list(row_of.values()), np.int64), corrected

    def _watch_for_drift(self, vectors: Vectors, labels: list[str]) -> None:
        reading = self.classifier.read(as_points(vectors, self.settings.metric))
        classes = self.examples.numbers(labels)
        known = classes >= 0
        odds, counts = reading.probabilities[known], self.examples.counts
        if changed := self.drift.weigh(odds, classes[known], counts):
            self.classifier.outdate(changed)

    def _check_room(self, leaving: Bools, labels: set[str]) -> None:
        staying = np.bincount(self.examples.classes[~leaving]).nonzero()[0]
        count = len(labels.union(self.examples.names[staying].tolist()))
        for name in ("max_classes", "max_nodes"):
            if count > (limit := getattr(self.settings, name)):
                raise UserError(f"too many classes: this would make {count}, but {name} is {limit}")

    def _remove(self, leaving: Bools) -> None:
        if leaving.any():
            self.pending.withdraw(fingerprints(self.examples.vectors[leaving]))
            self.suspected.forget(self.examples.points[leaving])
            self.examples.keep(~leaving)
            self._relearn()

    def _relearn(self) -> None:
        self.examples.drop_empty_classes()
        self.classifier.relearn()
        self.drift = Drift()
        self.revision += 1
