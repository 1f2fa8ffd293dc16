"""What the demo has seen on the service's topics, scored against the true labels."""

from collections import Counter
from dataclasses import dataclass

from a2ing.demo.digits import HELD_BACK, Digits
from a2ing.messages.schemas import Event, Prediction

RECENT_RECORDS = 200


@dataclass
class Discovery:
    """The life of a held-back digit. Each step is the place in the stream at which it came."""

    appeared: int
    flagged: int | None = None
    asked: int | None = None
    learned: int | None = None


class Tally:
    def __init__(self, digits: Digits) -> None:
        self.digits = digits
        self.sent = 0
        self.labels_used = 0
        self.classes: set[str] = set()
        self.refusals: list[str] = []
        self.right: dict[int, bool] = {}
        self.discoveries = {label: Discovery(digits.labels.index(label)) for label in HELD_BACK}
        self._predictions: Counter[int] = Counter()

    def note_prediction(self, prediction: Prediction) -> None:
        row = int(prediction.id)
        truth = self.digits.labels[row]
        self._predictions[row] += 1
        self.right[row] = prediction.label == truth
        discovery = self.discoveries.get(truth)
        if discovery and discovery.learned is None:
            if prediction.novel and discovery.flagged is None:
                discovery.flagged = row
            if prediction.request_id and discovery.asked is None:
                discovery.asked = row

    def note_event(self, event: Event) -> None:
        if event.type == "class_learned" and event.label is not None:
            self.classes.add(event.label)
            discovery = self.discoveries.get(event.label)
            if discovery and discovery.learned is None:
                discovery.learned = self.sent - 1

    @property
    def unanswered(self) -> int:
        return self.sent - len(self.right)

    @property
    def repeated(self) -> int:
        return sum(count > 1 for count in self._predictions.values())

    def accuracy(self, start: int, stop: int) -> float | None:
        verdicts = [self.right[row] for row in range(start, stop) if row in self.right]
        return sum(verdicts) / len(verdicts) if verdicts else None

    def seen_by(self, label: str, row: int) -> int:
        """How many records of this digit the stream held up to and including `row`."""
        return self.digits.labels[: row + 1].count(label)
