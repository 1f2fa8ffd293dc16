"""One nearest neighbour with margin sampling."""

import numpy as np
from scipy.sparse import issparse

from a2ing.errors import UserError
from a2ing.evaluation.baselines.sampling import MarginSampler, Verdict
from a2ing.evaluation.interface import Features, Floats, Labels, batches

_FALSE_ALARMS = 0.1
_CALIBRATION_ROWS = 1000
_GROWTH_BEFORE_RECALIBRATING = 0.25
_BATCH_ROWS = 256


class NearestNeighbour:
    """Keeps every labelled row, or the latest `window` of them.

    The margin compares the distance to the nearest row with that to the nearest of another class.
    A record is novel when it is farther from the kept rows than 90% of them are from each other.
    """

    def __init__(self, label_budget: float = 0.1, seed: int = 0, window: int | None = None) -> None:
        if window is not None and (not isinstance(window, int) or window < 1):
            raise UserError(f"window must be a whole number above 0, not {window!r}")
        self._sampler = MarginSampler(label_budget, seed)
        self._window = window
        self._codes: dict[str, int] = {}
        self._rows: Floats = np.empty((0, 0))
        self._squares: Floats = np.empty(0)
        self._classes = np.empty(0, dtype=np.intp)
        self._taught = 0
        self._calibrated_at = 0
        self._radius = np.inf

    def teach(self, X: Features, labels: Labels) -> None:
        if len(self._rows) < self._held(self._taught + len(labels)):
            self._reserve(self._held(2 * (self._taught + len(labels))), X.shape[1])
        for row, label in zip(_dense(X), labels, strict=True):
            slot = self._taught % len(self._rows)
            self._rows[slot], self._squares[slot] = row, row @ row
            self._classes[slot] = self._codes.setdefault(str(label), len(self._codes))
            self._taught += 1

    def predict(self, X: Features) -> Labels:
        return self._search(X)[0]

    def observe(self, X: Features) -> Verdict:
        if self._taught > (1 + _GROWTH_BEFORE_RECALIBRATING) * self._calibrated_at:
            self._calibrate()
        label, nearest, rival = self._search(X)
        margin = (rival - nearest) / np.maximum(rival + nearest, np.finfo(float).tiny)
        return Verdict(
            label, (1 + margin) / 2, nearest > self._radius, self._sampler.choose(margin)
        )

    def _search(self, X: Features) -> tuple[Labels, Floats, Floats]:
        """Each row's label, its distance to that class and its distance to the next class."""
        label = np.full(X.shape[0], None, dtype=object)
        nearest, rival = np.zeros((2, X.shape[0]))
        if not self._taught:
            return label, nearest, rival
        names = np.array(list(self._codes), dtype=object)
        classes = self._classes[: self._held(self._taught)]
        for batch in batches(X.shape[0], _BATCH_ROWS):
            squared = self._squared_distances(_dense(X[batch]))
            winner = classes[squared.argmin(axis=1)]
            label[batch], nearest[batch] = names[winner], squared.min(axis=1)
            squared[winner[:, None] == classes] = np.inf
            rival[batch] = squared.min(axis=1)
        return label, np.sqrt(nearest), np.sqrt(np.where(np.isinf(rival), nearest, rival))

    def _calibrate(self) -> None:
        self._calibrated_at = self._taught
        held = self._held(self._taught)
        if held > 1:
            sample = np.arange(0, held, 1 + held // _CALIBRATION_ROWS)
            squared = self._squared_distances(self._rows[sample])
            squared[np.arange(len(sample)), sample] = np.inf
            self._radius = float(np.sqrt(np.quantile(squared.min(axis=1), 1 - _FALSE_ALARMS)))

    def _squared_distances(self, X: Floats) -> Floats:
        held = self._held(self._taught)
        squared: Floats = self._squares[:held] - 2 * X @ self._rows[:held].T
        squared += (X * X).sum(axis=1, keepdims=True)
        return squared.clip(0)

    def _held(self, taught: int) -> int:
        return min(taught, self._window or taught)

    def _reserve(self, capacity: int, width: int) -> None:
        self._rows = np.resize(self._rows, (capacity, width))
        self._squares = np.resize(self._squares, capacity)
        self._classes = np.resize(self._classes, capacity)


def _dense(X: Features) -> Floats:
    return np.asarray(X.toarray() if issparse(X) else X, dtype=np.float64)
