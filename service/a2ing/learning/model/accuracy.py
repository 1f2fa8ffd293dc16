"""How often predictions are right: at each confidence, and so over the stream.

Labels were chosen for being hard, so their plain accuracy says little. They tell how often a
prediction of a given confidence is right, and the graph tells how common each confidence is.
"""

from functools import cached_property

import numpy as np
from scipy.special import expit

from a2ing.learning.arrays import Floats, Ints
from a2ing.learning.model.answers import Answers
from a2ing.learning.model.graph import Nodes

LEAST_OUTCOMES = 50  # with fewer, nothing is sure
LEAST_STREAM = 200  # records: with fewer, the labels stand for the stream
RECENT_ANSWERS = 500
PRIOR = np.array([1.0, 0.0])  # slope and offset: confidence is taken at its word
PRIOR_PRECISION = np.diag([1 / 0.3**2, 1 / 1.0**2])
CAUTION = 0.5  # standard errors by which the cut is raised
DRAWS = 200


def _features(confidence: Floats) -> Floats:
    confidence = confidence.clip(1e-3, 1 - 1e-3)
    return np.column_stack([np.log(confidence / (1 - confidence)), np.ones(len(confidence))])


class Accuracy:
    """Logistic regression of being right on the log odds of the confidence (Platt scaling)."""

    def __init__(
        self, nodes: Nodes, keys: Ints, classes: Ints, answers: Answers, junk: int, shift: float
    ) -> None:
        # An answer tests what was said before it came. Any other label is left out in turn.
        answers = answers.only(np.flatnonzero(answers.confidence)[-RECENT_ANSWERS:])
        rows = np.flatnonzero(nodes.labelled)
        rows = rows[~np.isin(keys[nodes.examples[rows]], answers.keys)]
        self.predicted = np.concatenate([nodes.predicted[rows], answers.predicted])
        self.actual = np.concatenate([classes[nodes.examples[rows]], answers.actual])
        confidence = np.concatenate([nodes.confidence[rows], answers.confidence])
        self._fit(_features(confidence), self.predicted == self.actual)
        self._nodes, self._junk, self._shift = nodes, junk, shift
        self._cuts: dict[float, float] = {}

    def chance(self, confidence: Floats) -> Floats:
        """The chance that predictions of these confidences are right."""
        confidence = confidence.clip(1e-3, 1 - 1e-3)
        slope, offset = self._line.tolist()
        chances: Floats = expit(slope * np.log(confidence / (1 - confidence)) + offset)
        return chances

    @cached_property
    def stream(self) -> tuple[Floats, Floats, Ints, Floats]:
        """The stream's records by falling confidence: that, their share, class and novelty."""
        nodes = self._nodes.only(self._nodes.predicted != self._junk)
        counts = nodes.counts if nodes.counts.sum() >= LEAST_STREAM else nodes.labelled * 1
        # Once a record has a label, its repeats are predicted with full confidence.
        repeats = np.maximum(counts - 1, 0) * nodes.labelled
        confidence = np.concatenate([nodes.confidence, np.ones(len(nodes))])
        weights = np.concatenate([counts - repeats, repeats])
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        own = rows % max(len(nodes), 1)
        shares = weights[rows] / max(weights.sum(), 1)
        return confidence[rows], shares, nodes.predicted[own], nodes.novelty[own] + self._shift

    @property
    def overall(self) -> float:
        confidence, shares, _, _ = self.stream
        return float(self.chance(confidence) @ shares)

    def cut(self, target: float) -> float:
        """The least confidence at which the predictions above it are right `target` of the time."""
        if target not in self._cuts:
            self._cuts[target] = self._find_cut(target)
        return self._cuts[target]

    def interval(self) -> tuple[float, float]:
        """The stream's accuracy, as 95 times in 100."""
        confidence, shares, _, _ = self.stream
        rng = np.random.default_rng(0)
        lines = rng.multivariate_normal(self._line, self._covariance, DRAWS)
        chances = expit(lines @ _features(confidence).T)
        means = chances @ shares
        variance = means.var() + (means * (1 - means)).mean() / len(shares)
        centre, reach = self.overall, 2 * variance**0.5
        return max(0.0, float(centre - reach)), min(1.0, float(centre + reach))

    def _fit(self, features: Floats, right: Ints) -> None:
        line = PRIOR
        for _ in range(8):
            chances = expit(features @ line)
            slope = features.T @ (right - chances) - PRIOR_PRECISION @ (line - PRIOR)
            curvature = (features.T * (chances * (1 - chances))) @ features + PRIOR_PRECISION
            line = line + np.linalg.solve(curvature, slope).clip(-0.5, 0.5)
        self._line, self._covariance = np.maximum(line, [0.05, -np.inf]), np.linalg.inv(curvature)

    def _find_cut(self, target: float) -> float:
        confidence, shares, _, novelty = self.stream
        confidence, shares = confidence[novelty <= 0], shares[novelty <= 0]
        if len(self.actual) < LEAST_OUTCOMES or not len(shares):
            return np.inf
        features = _features(confidence)
        errors = np.sqrt(((features @ self._covariance) * features).sum(axis=1))
        chances = expit(features @ self._line - CAUTION * errors)
        enough = (shares * chances).cumsum() >= target * shares.cumsum()
        # A cut takes in all records of equal confidence, and none that is probably wrong.
        enough &= (chances >= 0.5) & (np.diff(confidence, append=-1) < 0)
        return min(float(confidence[enough][-1]), 1 - 1e-3) if enough.any() else np.inf
