"""Label requests that await an answer, and the accuracy that the random ones reveal."""

from dataclasses import dataclass, replace

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints, stored
from a2ing.learning.results import RANDOM
from a2ing.storage import Tree

PLACES = 100  # requests whose position is kept, so as not to ask the same thing again
MAX_REQUESTS = 2000  # the newest so many are always recognised when answered
ACCURACY_WINDOW = 200  # answers to random requests
LEAST_OUTCOMES = 20  # fewer say too little to be reported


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
        # By fingerprint: the label predicted if the request was random, and None if not.
        self._requests: dict[int, str | None] = {}
        self._outcomes: list[bool] = []

    @property
    def live_accuracy(self) -> float | None:
        if len(self._outcomes) < LEAST_OUTCOMES:
            return None
        return sum(self._outcomes) / len(self._outcomes)

    def open(
        self, prints: Ints, points: Floats, reasons: list[int], predicted: list[str | None]
    ) -> None:
        self.places = self.places.plus(prints, points)
        for fingerprint, reason, label in zip(prints.tolist(), reasons, predicted, strict=True):
            self._requests[fingerprint] = label if reason == RANDOM else None
        if len(self._requests) > 2 * MAX_REQUESTS:
            self._requests = dict(list(self._requests.items())[-MAX_REQUESTS:])

    def holds(self, prints: Ints) -> Bools:
        return np.array([fingerprint in self._requests for fingerprint in prints.tolist()], bool)

    def answer(self, prints: Ints, labels: list[str]) -> None:
        for fingerprint, label in zip(prints.tolist(), labels, strict=True):
            if (predicted := self._requests.pop(fingerprint, None)) is not None:
                self._outcomes.append(predicted == label)
        del self._outcomes[:-ACCURACY_WINDOW]
        self.places = self.places.minus(prints)

    def withdraw(self, prints: Ints) -> None:
        for fingerprint in prints.tolist():
            self._requests.pop(fingerprint, None)
        self.places = self.places.minus(prints)

    def rename(self, old: str, new: str) -> None:
        self._requests.update({key: new for key, label in self._requests.items() if label == old})

    def state(self) -> Tree:
        return {
            "places": self.places.state(),
            "requests": [list(request) for request in self._requests.items()],
            "outcomes": np.array(self._outcomes, bool),
        }

    def restore(self, tree: Tree) -> None:
        self.places = Places.restore(tree["places"], self.places.points.shape[1])
        self._requests = {
            int(fingerprint): label and str(label) for fingerprint, label in tree["requests"]
        }
        self._outcomes = stored(tree, "outcomes", np.bool_, None).tolist()
