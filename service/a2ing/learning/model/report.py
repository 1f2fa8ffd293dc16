"""How well the model is doing, for a person to read."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.model.snapshot import Fit

LEAST_LABELS = 100
CONFUSIONS = 10


class ClassReport(NamedTuple):
    label: str
    labels: int
    precision: float | None  # None if the stream holds no such record
    recall: float | None


class Report(NamedTuple):
    """Estimates for the stream as it is now. `low` and `high` bound `accuracy` 95 times in 100."""

    labels: int
    accuracy: float
    low: float
    high: float
    sure_share: float
    sure_accuracy: float | None
    classes: list[ClassReport]
    confusions: list[tuple[str, str, float]]  # the true class, the predicted one, and their share
    curve: list[tuple[int, float]]  # the number of labels, and the error then
    improving: bool | None  # whether the last third of the labels cut the error by a twentieth


def report(fit: Fit, target: float, curve: list[tuple[int, float]]) -> Report | None:
    accuracy, size = fit.accuracy, len(fit.names)
    confidence, shares, predicted, novel = accuracy.traffic
    if len(fit.keys) < LEAST_LABELS or not len(shares):
        return None
    right = shares * accuracy.chance(confidence)
    sure = (confidence >= accuracy.cut(target)) & ~novel & ~np.isin(predicted, fit.drifting)
    called, hits = (np.bincount(predicted, each, size) for each in (shares, right))

    # Each class's errors are shared among the true classes as its labelled errors are.
    guessed, actual = accuracy.outcomes.predicted, accuracy.outcomes.actual
    wrong = (actual != guessed) & (np.minimum(actual, guessed) >= 0)
    confused = np.zeros((size, size))
    np.add.at(confused, (actual[wrong], guessed[wrong]), 1)
    confused *= (called - hits) / np.maximum(confused.sum(axis=0), 1)
    present = hits + confused.sum(axis=1)
    worst = np.unravel_index(np.argsort(-confused, axis=None)[:CONFUSIONS], confused.shape)

    labels, error = len(fit.keys), 1 - float(right.sum())
    earlier = [then for count, then in curve if 3 * count <= 2 * labels]
    return Report(
        labels,
        1 - error,
        *accuracy.interval(),
        float(shares[sure].sum()),
        _ratio(float(right[sure].sum()), float(shares[sure].sum())),
        [
            ClassReport(name, fit.classes[name], _ratio(hit, calls), _ratio(hit, total))
            for name, hit, calls, total in zip(fit.names, hits, called, present, strict=True)
            if name in fit.classes
        ],
        [
            (fit.names[true], fit.names[guess], float(confused[true, guess]))
            for true, guess in zip(*worst, strict=True)
            if confused[true, guess] and fit.junk not in (true, guess)
        ],
        [point for point in curve if point[0] < labels] + [(labels, error)],
        error < 0.95 * earlier[-1] if earlier else None,
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
