"""Choose the space from the labelled points, so that no feature needs a setting."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, squared_norms
from a2ing.learning.model.calibration import calibrate
from a2ing.learning.model.ridge.kernel import kernel
from a2ing.learning.model.ridge.mixing import narrowing, whitenings
from a2ing.learning.model.ridge.regression import RIDGE, KernelRidge
from a2ing.learning.model.space import MAX_ROOTS, Space, ordinary

LEAST_SAMPLE = 8
MAX_SAMPLE = 500
MAX_SAMPLE_VALUES = 500_000  # so that wide points take no longer
CLEAR_GAIN = 8.0  # in nats, plus so much per label:
CLEAR_GAIN_PER_LABEL = 0.013

STEPS = 3  # of each repeated change
BANDWIDTH_STEP = 1.5
LEAST_FOR_RELEVANCE = 100
MAX_WHITENED_WIDTH = 128


class Rows(NamedTuple):
    points: Floats
    classes: Ints


def tune(labelled: Rows, guessed: Rows) -> Space:
    """Fit a space to labelled rows in random order, and to unlabelled ones with guessed classes."""
    width = labelled.points.shape[1]
    size = min(MAX_SAMPLE, MAX_SAMPLE_VALUES // width)
    points, classes = labelled.points[:size], labelled.classes[:size]
    present, numbers = np.unique(classes, return_inverse=True)
    if len(points) < LEAST_SAMPLE or len(present) == 1:
        return Space.around(points[ordinary(points)])
    search = _Search(points, numbers)
    search.shape()
    search.relevance()
    search.bandwidth()

    space = search.best.space
    points = np.concatenate([labelled.points, guessed.points])
    classes = np.concatenate([labelled.classes, guessed.classes])
    usual = ordinary(points, search.share)
    positions = space.embed(points[usual])
    if width > MAX_WHITENED_WIDTH:
        # In sparse rows, such as word counts, the rare features tell most and vary least.
        sparse = np.count_nonzero(points) < points.size / 4
        return space if sparse else replace(space, mixing=narrowing(positions))
    return search.mixed(whitenings(positions, classes[usual]))


class _Trial(NamedTuple):
    space: Space
    fit: KernelRidge
    loss: float


class _Search:
    """Changes one thing at a time, and keeps a change that clearly explains the labels better."""

    def __init__(self, points: Floats, classes: Ints) -> None:
        self._points, self._classes = points, classes
        self.share = 0.9  # of the rows, which set the scales
        self._usual = points[ordinary(points)]
        self._clear_gain = CLEAR_GAIN + CLEAR_GAIN_PER_LABEL * len(points)
        self.best = self._fit(Space.around(self._usual))
        # Far more than a few rows may be far out, as when missing values have a code.
        core = points[ordinary(points, 0.5)]
        if len(core) < len(self._usual) and self._try(Space.around(core)):
            self.share, self._usual = 0.5, core

    def shape(self) -> None:
        """Try evening out the features' sizes, taming their skew, and rows of unit length."""
        self._try(Space.around(self._usual, standardise=True))
        shapes = (False, False), (False, True), (True, False)
        for roots in range(1, MAX_ROOTS + 1):
            if not sum(self._try(Space.around(self._usual, roots, *shape)) for shape in shapes):
                break

    def relevance(self) -> None:
        """Stretch the telling features, if what each half of the labels says helps the other."""
        halves = (slice(0, None, 2), slice(1, None, 2))
        for _ in range(STEPS if len(self._points) >= LEAST_FOR_RELEVANCE else 0):
            space = self.best.space
            plain = [self._fit(space, half) for half in halves]
            crossed = [
                self._fit(space.stretched(_relevance(other.fit)), half)
                for half, other in zip(halves, reversed(plain), strict=True)
            ]
            gain = sum(trial.loss for trial in plain) - sum(trial.loss for trial in crossed)
            if gain < self._clear_gain / 2:
                break
            self.best = self._fit(space.stretched(_relevance(self.best.fit)))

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

    def mixed(self, mixings: list[Floats]) -> Space:
        """The space with the best of these matrices."""
        spaces = [replace(self.best.space, mixing=mixing) for mixing in mixings]
        return min(spaces, key=lambda space: self._fit(space).loss, default=self.best.space)

    def _try(self, space: Space) -> bool:
        trial = self._fit(space)
        if won := trial.loss < self.best.loss - self._clear_gain:
            self.best = trial
        return won

    def _fit(self, space: Space, rows: slice = slice(None)) -> _Trial:
        """The loss adds two views that err differently: marginal likelihood and leave-one-out."""
        classes, fit = self._classes[rows], KernelRidge(self._points.shape[1])
        size = len(classes)
        fit.extend(space.embed(self._points[rows]), classes, np.full(size, RIDGE, np.float32))
        misfit = max(float(fit.weights[np.arange(size), classes].sum()), 1e-9)
        marginal = size * float(np.log(misfit)) + fit.log_determinant()
        return _Trial(space, fit, marginal + calibrate(fit.held_out_scores(), classes)[1])


def _relevance(fit: KernelRidge) -> Floats:
    """Factors that stretch the features along which a class's lead over its rival changes most."""
    positions, classes, scores = fit.centres.positions, fit.classes, fit.held_out_scores()
    scores[np.arange(len(fit)), classes] = -np.inf
    similar = kernel(fit.centres.closeness(positions))
    pulls = fit.weights.T[classes] - fit.weights.T[scores.argmax(axis=1)]
    pulls *= similar * np.sqrt(similar)  # the kernel's slope
    np.fill_diagonal(pulls, 0)
    slopes = pulls @ positions - pulls.sum(axis=1)[:, None] * positions
    energy, variances = squared_norms(slopes.T), squared_norms(positions.T)
    if not energy.mean() > 1e-12:
        return np.ones(len(energy))
    weights = 1 + energy / energy.mean()
    factors: Floats = np.sqrt(weights * variances.sum() / (weights @ variances))
    return factors
