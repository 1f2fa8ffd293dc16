"""Choose the records whose labels are worth most."""

from typing import TYPE_CHECKING

import numpy as np

from a2ing.learning.arrays import NO_ROWS, ROUNDING, Floats, Ints, closeness, stored
from a2ing.learning.parts import Allowance, Asker, Buffer, Choice, Novelty
from a2ing.learning.results import NOVEL, RANDOM, UNCERTAIN
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

# Shares of the label budget.
AUDIT_SHARE = 0.05  # asked at random: for the live accuracy, and to notice drift
PROBE_SHARE = 0.25  # asked of confident rows, while their class is suspected of drift
IDLE_SHARE = 0.15  # asked by priority when no credit is saved
RESERVE = 10  # each so much saved credit adds one whole budget to that

# In units of the margin.
CERTAIN = 0.75  # no label is worth asking for beyond this
NOVELTY_BONUS = 0.1
COMPANY_BONUS = 0.09  # times the logarithm of the number of doubtful records alike
REPEAT_PENALTY = 0.1  # for each request alike that is open, or about to be
SLACK = 0.08  # how far past the cut a row is still looked at

HISTORY = 600  # priorities from which the cut is taken
SHORTLIST = 2  # rows looked at per request allowed
MEMORY = 64  # doubtful records, and as many open requests, that rows are compared with
NOVICE = 50  # with fewer labels, a model's certainty means little


class MarginAsker(Asker):
    """Asks about the rows with the lowest margin, preferring those that stand for many others."""

    def __init__(self, model: "Model", buffer_size: int) -> None:
        super().__init__(model, buffer_size)
        self._priorities: Floats = np.empty(0, np.float32)  # the lowest is asked first
        self._doubtful: Floats = np.empty((0, model.width), np.float32)

    def choose(self, buffer: Buffer, novelty: Novelty, allowance: Allowance) -> Choice:
        priority = buffer.reading.margin.astype(np.float32)
        if len(novel := novelty.novel.nonzero()[0]):
            # A novel row is never certain, whatever its margin.
            priority[novel] = np.minimum(priority[novel], CERTAIN) - NOVELTY_BONUS
        rows, audits = NO_ROWS, 0
        if allowance.asks:
            rows, audits = _checks(buffer, allowance)
            cut = self._cut(buffer.model, allowance, priority)
            listed = (priority <= cut + SLACK).nonzero()[0]
            if len(rows):
                listed = listed[(listed != rows[:, None]).all(axis=0)]
            if not allowance.known_asks:
                listed = listed[novelty.novel[listed]]
            if len(listed):
                listed = listed[priority[listed].argsort()[: SHORTLIST * allowance.asks]]
                adjusted = priority[listed] + self._adjustments(buffer, listed, allowance)
                priority[listed], order = adjusted, adjusted.argsort()
                rows = np.concatenate([rows, listed[order[adjusted[order] <= cut]]])
        self._priorities = np.concatenate([self._priorities[-HISTORY:], priority])
        return _within(allowance, rows, audits, novelty) if len(rows) else Choice()

    def forget(self, points: Floats) -> None:
        self._doubtful = self._doubtful[:0]

    def state(self) -> Tree:
        return {"priorities": self._priorities, "doubtful": self._doubtful}

    def restore(self, tree: Tree) -> None:
        self._priorities = stored(tree, "priorities", np.float32, None)
        self._doubtful = stored(tree, "doubtful", np.float32, None, self._doubtful.shape[1])

    def _cut(self, model: "Model", allowance: Allowance, priority: Floats) -> float:
        """The priority to ask below. It loosens as credit builds up, which leaves a reserve."""
        share = min(1.0, allowance.rate * (IDLE_SHARE + allowance.credit / RESERVE))
        ordered = np.concatenate([self._priorities, priority])
        rank = int(share * (len(ordered) - 1))
        ordered.partition(rank)
        cut = float(ordered[rank])
        novice = len(model.examples) < min(NOVICE, model.settings.max_nodes // 2)
        return cut if novice else min(cut, CERTAIN)

    def _adjustments(self, buffer: Buffer, rows: Ints, allowance: Allowance) -> Floats:
        """Reward company and punish repeats. Two rows are alike if nearer than any node."""
        reading, model, count = buffer.reading, buffer.model, len(rows)
        asked = [model.pending.places.points[-MEMORY:], allowance.unconfirmed[-MEMORY:]]
        others = np.concatenate([buffer.points[rows], self._doubtful, *asked])
        doubtful = count + len(self._doubtful)
        self._doubtful = others[: min(doubtful, MEMORY)]
        positions = model.classifier.embed(others)
        own = positions[:count]
        close, nearest = closeness(own, positions), reading.nearest[rows, None]
        company = np.add.reduce(close[:, :doubtful] > nearest, axis=1, dtype=np.float32)
        # Rows come most doubtful first, so each repeats only those ahead of it.
        close[:, count:doubtful] = -np.inf
        order = np.arange(count)
        np.copyto(close[:, :count], -np.inf, where=order[:, None] <= order)
        repeats = np.add.reduce(close > nearest, axis=1, dtype=np.float32)
        same = np.maximum.reduce(close, axis=1) >= -ROUNDING * np.vecdot(own, own)
        bonus = COMPANY_BONUS * np.log(np.maximum(company, 1))  # a row is its own company
        adjustments: Floats = REPEAT_PENALTY * repeats - bonus + same
        return adjustments


def _within(allowance: Allowance, rows: Ints, audits: int, novelty: Novelty) -> Choice:
    """Give the rows their reasons, and keep the first ones that the allowance has room for."""
    reasons = np.where(novelty.novel[rows], NOVEL, UNCERTAIN)
    reasons[:audits] = RANDOM
    if allowance.known_asks < allowance.asks:
        known = reasons != NOVEL
        allowed = ~known | (known.cumsum() <= allowance.known_asks)
        rows, reasons = rows[allowed], reasons[allowed]
    return Choice(rows[: allowance.asks], reasons[: allowance.asks])


def _checks(buffer: Buffer, allowance: Allowance) -> tuple[Ints, int]:
    """Draw rows to audit, then rows that probe for drift. Also returns the number of audits."""
    reading, drift = buffer.reading, buffer.model.drift
    draws = buffer.rng.random(len(reading.best))
    audited = draws < AUDIT_SHARE * allowance.rate
    audits = audited.nonzero()[0]
    if not drift.suspected:
        return audits, len(audits)
    chance = PROBE_SHARE * allowance.rate * len(drift.evidence) / drift.suspected
    probes = (drift.telling(reading) & (draws < chance) & ~audited).nonzero()[0]
    return np.concatenate([audits, probes]), len(audits)


def spread(points: Floats, asked: Floats, count: int) -> Ints:
    """Pick up to `count` rows that best stand for those which no point in `asked` stands for."""
    centre = np.median(points, axis=0)
    points, asked = points - centre, asked - centre
    between = closeness(points, points)
    cover = closeness(points, asked).max(axis=1) if len(asked) else 2 * between.min(axis=1) - 1e-30
    rows = []
    for _ in range(count):
        gains = np.maximum(between - cover, 0).sum(axis=1, dtype=np.float64)
        if gains.max() <= 0:
            break
        rows.append(gains.argmax())
        cover = np.maximum(cover, between[rows[-1]])
    return np.array(rows or ([] if len(asked) else [0]), np.int64)
