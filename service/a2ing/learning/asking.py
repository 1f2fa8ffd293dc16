"""Choose the records whose labels are worth most."""

from typing import TYPE_CHECKING

import numpy as np

from a2ing.learning.arrays import Floats, Ints, closeness, stored
from a2ing.learning.parts import Allowance, Asker, Buffer, Choice, Novelty
from a2ing.learning.results import NOVEL, RANDOM, UNCERTAIN
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

RANDOM_SHARE = 0.05
WINDOW = 400


class MarginAsker(Asker):
    def __init__(self, model: "Model", buffer_size: int) -> None:
        super().__init__(model, buffer_size)
        self._margins: Floats = np.empty(0, np.float32)

    def choose(self, buffer: Buffer, novelty: Novelty, allowance: Allowance) -> Choice:
        margin = buffer.reading.margin
        self._margins = np.concatenate([self._margins, margin], dtype=np.float32)[-WINDOW:]
        share = min(1.0, allowance.rate * (0.7 + allowance.credit / 30))
        rank = int(share * (len(self._margins) - 1))
        audited = buffer.rng.random(len(margin)) < RANDOM_SHARE * allowance.rate
        rows = np.flatnonzero(audited | (margin <= np.partition(self._margins, rank)[rank]))
        rows = rows[np.argsort(np.where(audited[rows], -1, margin[rows]))]
        known = ~novelty.novel[rows]
        rows = rows[~known | (known.cumsum() <= allowance.known_asks)][: allowance.asks]
        reasons = np.where(audited[rows], RANDOM, np.where(novelty.novel[rows], NOVEL, UNCERTAIN))
        return Choice(rows, reasons)

    def state(self) -> Tree:
        return {"margins": self._margins}

    def restore(self, tree: Tree) -> None:
        self._margins = stored(tree, "margins", np.float32, None)


def spread(points: Floats, asked: Floats, count: int) -> Ints:
    """Pick up to `count` rows that best stand for those which no point in `asked` stands for."""
    centre = np.median(points, axis=0)
    points, asked = points - centre, asked - centre
    between = closeness(points, points)
    cover = closeness(points, asked).max(axis=1) if len(asked) else between.min(axis=1) - 1
    rows = []
    for _ in range(count):
        gains = np.maximum(between - cover, 0).sum(axis=1, dtype=np.float64)
        if gains.max() <= 0:
            break
        rows.append(gains.argmax())
        cover = np.maximum(cover, between[rows[-1]])
    return np.array(rows, np.int64)
