"""Label requests that await an answer, and the accuracy that the random ones reveal."""

from dataclasses import dataclass, replace

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, stored
from a2ing.learning.results import RANDOM
from a2ing.storage import Tree

PLACES = 256  # requests whose position is kept, so as not to ask the same thing again
MAX_AUDITS = 1000  # unanswered random requests
ACCURACY_WINDOW = 200  # answered ones


@dataclass(frozen=True)
class Places:
    """Where the latest unanswered requests lie, oldest first."""

    prints: Ints
    points: Floats

    @classmethod
    def none(cls, width: int) -> "Places":
        return cls(np.empty(0, np.int64), np.empty((0, width), np.float32))

    def plus(self, prints: Ints, points: Floats) -> "Places":
        return Places(
            np.concatenate([self.prints, prints])[-PLACES:],
            np.concatenate([self.points, points])[-PLACES:],
        )

    def minus(self, prints: Ints) -> "Places":
        if not len(self.prints):
            return self
        kept: Bools = ~np.isin(self.prints, prints)
        return replace(self, prints=self.prints[kept], points=self.points[kept])

    def state(self) -> Tree:
        return {"prints": self.prints, "points": self.points}

    @classmethod
    def restore(cls, tree: Tree, width: int) -> "Places":
        prints = stored(tree, "prints", np.int64, None)
        return cls(prints, stored(tree, "points", np.float32, len(prints), width))


class Pending:
    def __init__(self, width: int) -> None:
        self.places = Places.none(width)
        self._audits: dict[int, str] = {}  # a random request's fingerprint -> the label predicted
        self._outcomes: list[bool] = []

    @property
    def live_accuracy(self) -> float | None:
        return sum(self._outcomes) / len(self._outcomes) if self._outcomes else None

    def open(
        self, prints: Ints, points: Floats, reasons: list[int], predicted: list[str | None]
    ) -> None:
        self.places = self.places.plus(prints, points)
        for fingerprint, reason, label in zip(prints.tolist(), reasons, predicted, strict=True):
            if reason == RANDOM and label is not None:
                self._audits[fingerprint] = label
                if len(self._audits) > MAX_AUDITS:
                    del self._audits[next(iter(self._audits))]

    def answer(self, prints: Ints, labels: list[str]) -> None:
        for fingerprint, label in zip(prints.tolist(), labels, strict=True):
            if fingerprint in self._audits:
                self._outcomes.append(self._audits.pop(fingerprint) == label)
        del self._outcomes[:-ACCURACY_WINDOW]
        self.places = self.places.minus(prints)

    def withdraw(self, prints: Ints) -> None:
        for fingerprint in prints.tolist():
            self._audits.pop(fingerprint, None)
        self.places = self.places.minus(prints)

    def rename(self, old: str, new: str) -> None:
        self._audits = {key: new if label == old else label for key, label in self._audits.items()}

    def state(self) -> Tree:
        return {
            "places": self.places.state(),
            "audits": [list(audit) for audit in self._audits.items()],
            "outcomes": np.array(self._outcomes, bool),
        }

    def restore(self, tree: Tree) -> None:
        self.places = Places.restore(tree["places"], self.places.points.shape[1])
        self._audits = {int(fingerprint): str(label) for fingerprint, label in tree["audits"]}
        self._outcomes = stored(tree, "outcomes", np.bool_, None).tolist()
