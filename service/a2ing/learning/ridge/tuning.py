"""Choose the space from the labelled points, so that no feature needs a setting."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, closeness, squared_norms
from a2ing.learning.calibration import calibrate
from a2ing.learning.ridge.space import MAX_ROOTS, Space, ordinary
from a2ing.learning.ridge.vote import Vote, kernel

RIDGE = 0.03

LEAST_SAMPLE = 8
MAX_SAMPLE = 500
MAX_SAMPLE_VALUES = 500_000  # so that wide points take no longer
CLEAR_GAIN = 8.0  # in nats, plus so much per label:
CLEAR_GAIN_PER_LABEL = 0.013

STEPS = 3  # of each repeated change
BANDWIDTH_STEP = 1.5
LEAST_FOR_RELEVANCE = 100
MAX_MIXED_WIDTH = 128  # mixing wider points would cost as much as the vote
WHITENING_NEIGHBOURS = 3


def tune(points: Floats, classes: Ints, rows: Ints) -> Space:
    """Fit a space to these `rows` of the points."""
    width = points.shape[1]
    sample = _evenly(rows, min(MAX_SAMPLE, MAX_SAMPLE_VALUES // width))
    sample = sample[ordinary(points[sample])]
    present, numbers = np.unique(classes[sample], return_inverse=True)
    if len(sample) < LEAST_SAMPLE or len(present) == 1:
        return Space.around(points[sample])
    search = _Search(points[sample], numbers)
    search.shape()
    search.relevance()
    search.bandwidth()
    space = search.best.space
    if width > MAX_MIXED_WIDTH:
        return space
    rows = rows[ordinary(points[rows])]
    return replace(space, mixing=_whitening(space.embed(points[rows]), classes[rows]))


def _evenly(rows: Ints, most: int) -> Ints:
    chosen: Ints = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.int64)]
    return chosen


class _Trial(NamedTuple):
    space: Space
    vote: Vote
    loss: float


class _Search:
    """Changes one thing at a time, and keeps a change that clearly explains the labels better."""

    def __init__(self, points: Floats, classes: Ints) -> None:
        self._points, self._classes = points, classes
        self._clear_gain = CLEAR_GAIN + CLEAR_GAIN_PER_LABEL * len(points)
        self.best = self._fit(Space.around(points))

    def shape(self) -> None:
        """Try evening out the features' sizes, taming their skew, and rows of unit length."""
        even = self._try(Space.around(self._points, standardise=True))
        for roots in range(1, MAX_ROOTS + 1):
            shapes = [(False, even), (True, False)] + [(False, False)] * even
            if not sum(self._try(Space.around(self._points, roots, *shape)) for shape in shapes):
                break

    def relevance(self) -> None:
        """Stretch the telling features, if what each half of the labels says helps the other."""
        halves = (slice(0, None, 2), slice(1, None, 2))
        for _ in range(STEPS if len(self._points) >= LEAST_FOR_RELEVANCE else 0):
            space = self.best.space
            plain = [self._fit(space, half) for half in halves]
            crossed = [
                self._fit(space.stretched(_relevance(other.vote)), half)
                for half, other in zip(halves, reversed(plain), strict=True)
            ]
            gain = sum(trial.loss for trial in plain) - sum(trial.loss for trial in crossed)
            if gain < self._clear_gain / 2:
                break
            self.best = self._fit(space.stretched(_relevance(self.best.vote)))

    def bandwidth(self) -> None:
        # Labels asked along a border look like noise, which a wide kernel explains best. So it is
        # widened only when features outnumber labels, where a nearly linear vote is right.
        sparse_labels = len(self._points) < self._points.shape[1]
        for factor in (BANDWIDTH_STEP, 1 / BANDWIDTH_STEP)[: 1 + sparse_labels]:
            steps = 0
            while steps < STEPS and self._try(self.best.space.stretched(factor)):
                steps += 1
            if steps:
                break

    def _try(self, space: Space) -> bool:
        trial = self._fit(space)
        if won := trial.loss < self.best.loss - self._clear_gain:
            self.best = trial
        return won

    def _fit(self, space: Space, rows: slice = slice(None)) -> _Trial:
        """The loss adds two views that err differently: marginal likelihood and leave-one-out."""
        classes, vote = self._classes[rows], Vote(self._points.shape[1])
        size = len(classes)
        vote.extend(space.embed(self._points[rows]), classes, np.full(size, RIDGE, np.float32))
        misfit = max(float(vote.weights[np.arange(size), classes].sum()), 1e-9)
        marginal = size * float(np.log(misfit)) + vote.log_determinant()
        return _Trial(space, vote, marginal + calibrate(vote.held_out_scores(), classes)[1])


def _relevance(vote: Vote) -> Floats:
    """Factors that stretch the features along which a class's lead over its rival changes most."""
    positions, classes, scores = vote.positions, vote.classes, vote.held_out_scores()
    scores[np.arange(len(vote)), classes] = -np.inf
    similar = kernel(vote.closeness(positions))
    pulls = vote.weights.T[classes] - vote.weights.T[scores.argmax(axis=1)]
    pulls *= similar * np.sqrt(similar)  # the kernel's slope
    np.fill_diagonal(pulls, 0)
    slopes = pulls @ positions - pulls.sum(axis=1)[:, None] * positions
    energy, variances = squared_norms(slopes.T), squared_norms(positions.T)
    if not energy.mean() > 1e-12:
        return np.ones(len(energy))
    weights = 1 + energy / energy.mean()
    factors: Floats = np.sqrt(weights * variances.sum() / (weights @ variances))
    return factors


def _whitening(positions: Floats, classes: Ints) -> Floats | None:
    """A matrix that shrinks the directions in which neighbours of one class differ."""
    width = positions.shape[1]
    shrinkage = 0.3 + 3 * width / len(positions)  # towards leaving the space as it is
    if shrinkage >= 1:
        return None
    scatter = np.zeros((width, width))
    for label in np.flatnonzero(np.bincount(classes) > 1):
        members = positions[classes == label][-MAX_SAMPLE:]
        close = closeness(members, members)
        np.fill_diagonal(close, -np.inf)
        for _ in range(min(WHITENING_NEIGHBOURS, len(members) - 1)):
            nearest = close.argmax(axis=1)
            close[np.arange(len(members)), nearest] = -np.inf
            steps = members - members[nearest]
            scatter += steps.T @ steps
    if not scatter.trace() > 1e-12:
        return None
    sizes, axes = np.linalg.eigh(scatter * width / scatter.trace())
    mixing = axes / np.sqrt(shrinkage + (1 - shrinkage) * np.maximum(sizes, 0))
    mixing *= np.linalg.norm(positions) / np.linalg.norm(positions @ mixing)
    return np.ascontiguousarray(mixing, np.float32)
