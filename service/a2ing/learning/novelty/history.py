"""A sample of past records, which shows how strange this stream's known classes are."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, stored
from a2ing.learning.inputs import fingerprints
from a2ing.learning.novelty.baseline import Baseline, held_out_strangeness, measure
from a2ing.learning.novelty.context import other_than
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

SIZE = 750
TOO_RECENT = 250  # at most half: their classes may still be waiting for a label
LEAST = 100  # records that make a baseline, and that are gathered before the next
WIDEST_STRIDE = 8


class History(NamedTuple):
    points: Floats
    scores: Floats
    seen: int = 0
    arrivals: tuple[tuple[Floats, Floats], ...] = ()  # points and scores, not yet joined to those
    arrived: int = 0

    def plus(self, points: Floats, scores: Floats) -> "History":
        """Sample from these records: at first all of them, and later one in eight."""
        seen, stride = self.seen + len(scores), min(1 + self.seen // SIZE, WIDEST_STRIDE)
        # The phase is scrambled, or a periodic stream would show only some of its records.
        if (phase := (seen * 2654435761 >> 16) % stride) >= len(scores):
            return History(self.points, self.scores, seen, self.arrivals, self.arrived)
        points, scores = points[phase::stride].copy(), scores[phase::stride]
        arrivals = (*self.arrivals, (points, scores))
        return History(self.points, self.scores, seen, arrivals, self.arrived + len(scores))

    def joined(self) -> "History":
        columns = zip((self.points, self.scores), *self.arrivals, strict=True)
        points, scores = (np.concatenate(parts, dtype=np.float32)[-SIZE:] for parts in columns)
        return History(points, scores, self.seen)

    def read_again(self, model: "Model") -> "History":
        """Score the sample with today's model, and any record that it was taught as if not."""
        points = self.joined().points
        if not len(points):
            return self
        scores = measure(model.classifier.read(points))[1]
        example = {key: row for row, key in enumerate(fingerprints(model.examples.points).tolist())}
        rows = np.array([example.get(key, -1) for key in fingerprints(points).tolist()])
        if (taught := rows >= 0).any():
            scores[taught] = held_out_strangeness(model, rows[taught])
        return History(points, scores, self.seen)

    def baseline(self) -> Baseline | None:
        settled = self.scores[: max(len(self.scores) - TOO_RECENT, len(self.scores) // 2)]
        return Baseline.of_sample(settled) if len(settled) >= LEAST else None

    def without(self, unwanted: Floats) -> "History":
        points, scores, seen, _, _ = self.joined()
        kept = other_than(points, unwanted)
        return History(points[kept], scores[kept], seen)

    def state(self) -> Tree:
        arrived = History(self.points[:0], self.scores[:0], arrivals=self.arrivals).joined()
        return {
            "points": self.points,
            "scores": self.scores,
            "seen": self.seen,
            "arrived_points": arrived.points,
            "arrived_scores": arrived.scores,
        }

    @classmethod
    def restore(cls, tree: Tree, width: int) -> "History":
        def part(prefix: str) -> tuple[Floats, Floats]:
            points = stored(tree, f"{prefix}points", np.float32, None, width)
            return points, stored(tree, f"{prefix}scores", np.float32, len(points))

        arrivals = part("arrived_")
        return cls(*part(""), max(int(tree["seen"]), 0), (arrivals,), len(arrivals[1]))
