"""One worker's view of the stream: its budget, its context and its own recent requests."""

import copy
import json

import numpy as np

from a2ing.learning.arrays import Floats, Ints
from a2ing.learning.asking import spread
from a2ing.learning.clusters import Clusters
from a2ing.learning.methods import Method
from a2ing.learning.model import Model
from a2ing.learning.parts import Allowance, Buffer
from a2ing.learning.pending import Places
from a2ing.learning.results import NOVEL, Asks, Judgement
from a2ing.storage import Tree

STARTER_CREDIT = 20
MAX_SAVED_CREDIT = 200  # so that a long quiet spell cannot end in a flood of requests
_PARTS = ("detector", "clusters", "asker")


class Stream:
    def __init__(
        self, model: Model, method: Method, label_budget: float, seed: int, buffer_size: int
    ) -> None:
        self.label_budget, self.seed, self.buffer_size = label_budget, seed, buffer_size
        self.credit = float(STARTER_CREDIT if label_budget else 0)
        self.unconfirmed = Places.none(model.width)
        self.detector = method.detector(model, buffer_size)
        self.clusters = Clusters(model, buffer_size)
        self.asker = method.asker(model, buffer_size)
        self._rng = np.random.default_rng(seed)

    def judge(self, model: Model, points: Floats, slots: int, known_slots: int) -> Judgement:
        """Judge one buffer, asking at most `slots` times, and `known_slots` of known rows."""
        self.credit += self.label_budget * len(points)
        asks = min(slots, int(self.credit), len(points))
        if len(model.examples):
            known_asks = max(0, min(asks, known_slots))
            allowance = Allowance(
                asks, known_asks, self.credit, self.label_budget, self.unconfirmed.points
            )
            result = self._judge_with_classes(model, points, allowance)
        else:
            result = self._judge_without_classes(model, points, asks)
        if len(rows := result.asks.rows):
            result.ask[rows] = True
        self.credit = min(self.credit - len(rows), MAX_SAVED_CREDIT)
        return result

    def confirm(self, prints: Ints) -> None:
        """The model has heard of these requests, so the stream need not remember them."""
        self.unconfirmed = self.unconfirmed.minus(prints)

    def forget(self, points: Floats) -> None:
        for name in _PARTS:
            getattr(self, name).forget(points)

    def mark(self) -> tuple["Stream", object]:
        return self._copy(), self._rng.bit_generator.state

    @staticmethod
    def at(mark: tuple["Stream", object]) -> "Stream":
        stream = mark[0]._copy()
        stream._rng.bit_generator.state = mark[1]  # type: ignore[assignment]
        return stream

    def state(self) -> Tree:
        return {
            "label_budget": self.label_budget,
            "seed": self.seed,
            "buffer_size": self.buffer_size,
            "credit": self.credit,
            "unconfirmed": self.unconfirmed.state(),
            # As text, because its integers are too long for msgpack.
            "rng": json.dumps(self._rng.bit_generator.state),
        } | {name: getattr(self, name).state() for name in _PARTS}

    def restore(self, tree: Tree) -> None:
        self.credit = float(tree["credit"])
        if not 0 <= self.credit < np.inf:
            raise ValueError("the credit is out of range")
        self.unconfirmed = Places.restore(tree["unconfirmed"], self.unconfirmed.points.shape[1])
        self._rng.bit_generator.state = json.loads(tree["rng"])
        for name in _PARTS:
            getattr(self, name).restore(tree[name])

    def _copy(self) -> "Stream":
        stream = copy.copy(self)
        for name in _PARTS:
            setattr(stream, name, copy.copy(getattr(self, name)))
        return stream

    def _judge_with_classes(self, model: Model, points: Floats, allowance: Allowance) -> Judgement:
        reading, names = model.classifier.read(points), model.examples.names
        buffer = Buffer(model, points, reading, self._rng)
        novelty = self.detector.detect(buffer)
        cluster, sightings = self.clusters.assign(buffer, novelty)
        choice = self.asker.choose(buffer, novelty, allowance)
        odds = reading.probabilities.take(choice.rows, axis=0)
        return Judgement(
            label=names[reading.best],
            confidence=reading.confidence,
            novel=novelty.novel,
            novelty=novelty.score,
            ask=np.zeros(len(points), bool),
            cluster=cluster,
            asks=Asks(choice.rows, choice.reasons, odds, names),
            sightings=sightings,
            self_labelled=choice.self_labelled,
        )

    def _judge_without_classes(self, model: Model, points: Floats, asks: int) -> Judgement:
        names = model.examples.names
        result = Judgement.unknown(len(points), names)
        if asks:
            asked = np.concatenate([model.pending.places.points, self.unconfirmed.points])
            rows = spread(points, asked, asks)
            result.asks = Asks(rows, np.full(len(rows), NOVEL), np.empty((len(rows), 0)), names)
        return result
