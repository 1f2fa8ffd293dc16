"""One reader's view of the stream: its credit, and the requests that it has just made."""

import copy
import json
import math
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, stored
from a2ing.learning.inputs import Vectors, as_points, fingerprints
from a2ing.learning.model.classifier import Classifier
from a2ing.learning.model.requests import OpenRequests
from a2ing.learning.model.snapshot import Fit, Snapshot
from a2ing.learning.results import Judgement, Proposals, Sighting
from a2ing.learning.stream import asking, flags
from a2ing.learning.stream.parts import Allowance, Asker, Buffer, Choice, Detector
from a2ing.storage import Tree

STARTER_CREDIT = 20
FIRST_ASKS = 15  # times the budget, while there is no label
MAX_SAVED_CREDIT = 200  # so that a long quiet spell cannot end in a flood of requests
RECENT_VALUES = 600
WATCHFUL_FOR = 6000  # records that are all sampled, after the model gains a class
LEAST_SAMPLED = 0.02
SIGHTING_ROWS = 5


class Method(NamedTuple):
    classifier: type[Classifier]
    detector: Detector = flags.detect
    asker: Asker = asking.choose
    as_published: bool = False  # it keeps its raw confidence, and spends its first credit at once


class Room(NamedTuple):
    """How many requests may be opened. See `Learner.judge`."""

    slots: int
    novel_only: int = 0
    outbid: float | None = None


class Stream:
    """A mark is a shallow copy: so attributes are rebound, and never written into."""

    def __init__(self, method: Method, width: int, label_budget: float, seed: int) -> None:
        self.method, self.label_budget, self.seed = method, label_budget, seed
        self.credit = float(STARTER_CREDIT if label_budget else 0)
        self.debt = 0.0  # credit that was advanced, which the budget pays back first
        self.unconfirmed = OpenRequests.none(width)
        self._values: Floats = np.empty(0, np.float32)
        self._classes = self._quiet_for = 0
        self._rng = np.random.default_rng(seed)

    def sample(self, snapshot: Snapshot, size: int) -> Ints:
        """Pick rows for the graph: all at first, and ever fewer while no class is learned."""
        if len(snapshot.classes) > self._classes:
            self._quiet_for = 0
        self._classes, self._quiet_for = len(snapshot.classes), self._quiet_for + size
        if self._quiet_for <= WATCHFUL_FOR:
            return np.arange(size)
        share = max(LEAST_SAMPLED, (WATCHFUL_FOR / self._quiet_for) ** 2)
        return (self._rng.random(size) < share).nonzero()[0]

    def judge(
        self,
        snapshot: Snapshot,
        vectors: Vectors,
        target: float,
        room: Room,
        in_graph: bool = False,
    ) -> Judgement:
        """Judge one buffer."""
        points, fit = as_points(vectors, snapshot.settings.metric), snapshot.fit
        earned = self.label_budget * len(points)
        self.credit, self.debt = (
            self.credit + max(0, earned - self.debt),
            max(0, self.debt - earned),
        )
        allowance = self._allowance(snapshot, room, len(points))
        if fit is None:
            result = Judgement.unknown(len(points))
            if not self.method.as_published:
                # A few answers will show where the rest of the credit is better spent.
                most = math.ceil(FIRST_ASKS * self.label_budget * len(points))
                allowance = allowance._replace(asks=min(allowance.asks, most))
            choice = asking.first_choice(snapshot, vectors, points, allowance)
            odds: Floats = np.empty((len(points), 0))
            names = np.empty(0, object)
        else:
            buffer = Buffer(
                snapshot, fit, vectors, points, fit.scorer.read(points), self._rng, in_graph
            )
            novelty = self.method.detector(buffer)
            result = flags.verdicts(buffer, novelty, target, not self.method.as_published)
            choice = self.method.asker(buffer, novelty, allowance)
            result.sightings = _sightings(snapshot, fit, novelty.cluster)
            odds, names = buffer.reading.probabilities, fit.names
        choice = _within(room, choice)
        result.ask[choice.rows], result.self_labelled = True, choice.self_labelled
        result.proposals = [Proposals(*choice[:3], odds[choice.rows], names)] * bool(
            len(choice.rows)
        )
        if len(choice.all_values):
            self._values = np.concatenate([self._values, choice.all_values])[-RECENT_VALUES:]
        self.credit = min(self.credit - len(choice.rows), MAX_SAVED_CREDIT)
        return result

    def remember(self, vectors: Vectors, metric: str) -> None:
        """Keep these requests in mind until a snapshot knows of them."""
        self.unconfirmed = self.unconfirmed.plus(fingerprints(vectors), as_points(vectors, metric))

    def mark(self) -> tuple[Stream, object]:
        return copy.copy(self), self._rng.bit_generator.state

    @staticmethod
    def at(mark: tuple[Stream, object]) -> Stream:
        stream = copy.copy(mark[0])
        stream._rng.bit_generator.state = mark[1]  # type: ignore[assignment]
        return stream

    def state(self) -> Tree:
        return {
            "label_budget": self.label_budget,
            "seed": self.seed,
            "credit": self.credit,
            "debt": self.debt,
            "unconfirmed": self.unconfirmed.state(),
            "values": self._values,
            "classes": self._classes,
            "quiet_for": self._quiet_for,
            # As text, because its integers are too long for msgpack.
            "rng": json.dumps(self._rng.bit_generator.state),
        }

    def restore(self, tree: Tree) -> None:
        self.credit, self.debt = float(tree["credit"]), float(tree["debt"])
        if not (0 <= self.credit < np.inf and 0 <= self.debt < np.inf):
            raise ValueError("the credit is out of range")
        self.unconfirmed = self.unconfirmed.restored(tree["unconfirmed"])
        self._values = stored(tree, "values", np.float32, None)
        self._classes, self._quiet_for = int(tree["classes"]), int(tree["quiet_for"])
        self._rng.bit_generator.state = json.loads(tree["rng"])

    def _allowance(self, snapshot: Snapshot, room: Room, size: int) -> Allowance:
        if len(prints := self.unconfirmed.prints):
            known = snapshot.in_hand(prints)
            if snapshot.fit:
                known |= snapshot.fit.answered(prints)
            if known.any():
                self.unconfirmed = self.unconfirmed.minus(prints[known])
        least = (room.outbid or 0.0) * (not room.slots)
        slots = room.slots + (room.outbid is not None)
        asks = min(slots, int(self.credit), size)
        known_asks = max(0, min(asks, slots - room.novel_only))
        return Allowance(
            asks, known_asks, self.credit, self.label_budget, self.unconfirmed, self._values, least
        )


def _within(room: Room, choice: Choice) -> Choice:
    """A request past the free slots must be worth more than the one that it displaces."""
    if len(choice.rows) <= room.slots or room.outbid is None or choice.values.min() > room.outbid:
        return choice
    kept = np.arange(len(choice.rows)) != choice.values.argmin()
    return choice._replace(
        rows=choice.rows[kept], reasons=choice.reasons[kept], values=choice.values[kept]
    )


def _sightings(snapshot: Snapshot, fit: Fit, clusters: Ints) -> list[Sighting]:
    if not clusters.any():
        return []
    return [
        Sighting(cluster, rows[:SIGHTING_ROWS].tolist(), size)
        for cluster, size in fit.cluster_sizes.items()
        if cluster not in snapshot.announced and len(rows := (clusters == cluster).nonzero()[0])
    ]
