"""What has been asked already, so that it is not asked again."""

from dataclasses import dataclass, field, replace

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Floats, Ints, stored
from a2ing.storage import Tree

MAX_OPEN = 10_000  # the newest so many are recognised when they are answered
MAX_SKIPPED = 50_000
MAX_POINTS = 512  # open requests that new ones are compared with


@dataclass(frozen=True, eq=False)
class OpenRequests:
    """The hashes of the vectors asked about, oldest first, and the points of the latest."""

    prints: Ints
    placed: Ints  # the hashes of `points`
    points: Floats

    @classmethod
    def none(cls, width: int) -> OpenRequests:
        return cls(NO_ROWS, NO_ROWS, np.empty((0, width), np.float32))

    def plus(self, prints: Ints, points: Floats) -> OpenRequests:
        return OpenRequests(
            np.concatenate([self.prints, prints])[-MAX_OPEN:],
            np.concatenate([self.placed, prints])[-MAX_POINTS:],
            np.concatenate([self.points, points])[-MAX_POINTS:],
        )

    def minus(self, prints: Ints) -> OpenRequests:
        if not len(self.prints):
            return self
        kept = ~np.isin(self.placed, prints)
        return OpenRequests(
            self.prints[~np.isin(self.prints, prints)], self.placed[kept], self.points[kept]
        )

    def state(self) -> Tree:
        return {"prints": self.prints, "placed": self.placed, "points": self.points}

    def restored(self, tree: Tree) -> OpenRequests:
        placed = stored(tree, "placed", np.int64, None)
        points = stored(tree, "points", np.float32, len(placed), self.points.shape[1])
        return OpenRequests(stored(tree, "prints", np.int64, None), placed, points)


@dataclass(frozen=True, eq=False)
class Asked:
    open: OpenRequests
    skipped: Ints = field(default_factory=NO_ROWS.copy)
    audits: dict[int, str] = field(default_factory=dict)  # what was predicted, by hash

    def plus(self, prints: Ints, points: Floats, audits: dict[int, str]) -> Asked:
        newest = list((self.audits | audits).items())[-MAX_OPEN:] if audits else self.audits
        return Asked(self.open.plus(prints, points), self.skipped, dict(newest))

    def closed(self, prints: Ints) -> Asked:
        gone = set(prints.tolist())
        audits = {key: label for key, label in self.audits.items() if key not in gone}
        return Asked(self.open.minus(prints), self.skipped, audits)

    def declined(self, prints: Ints) -> Asked:
        skipped = np.concatenate([self.skipped, prints])[-MAX_SKIPPED:]
        return replace(self.closed(prints), skipped=skipped)

    def renamed(self, old: str, new: str) -> Asked:
        audits = {key: new if label == old else label for key, label in self.audits.items()}
        return replace(self, audits=audits)

    def state(self) -> Tree:
        audits = [list(audit) for audit in self.audits.items()]
        return {"open": self.open.state(), "skipped": self.skipped, "audits": audits}

    def restored(self, tree: Tree) -> Asked:
        audits = {int(key): str(label) for key, label in tree["audits"]}
        skipped = stored(tree, "skipped", np.int64, None)
        return Asked(self.open.restored(tree["open"]), skipped, audits)
