"""How often predictions are right: at each confidence, and so over the stream.

Labels were chosen for being hard, so their plain accuracy says little. They tell how often a
prediction of a given confidence is right, and the graph tells how common each confidence is.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from a2ing.learning.arrays import Bools, Floats, Ints
from a2ing.learning.model.answers import Answers
from a2ing.learning.model.graph import Nodes
from a2ing.learning.model.spreading import scarcity

LEAST_OUTCOMES = 50  # with fewer, nothing is sure
LEAST_STREAM = 200  # records: with fewer, the labels stand for the stream
RECENT_NODES = 1000
HALF_LIFE = 200  # answers, after which one counts half
AUDIT_HALF_LIFE = 800
PRIOR = np.array([1.0, 0.0])  # slope and offset: confidence is taken at its word
PRIOR_PRECISION = np.diag([1 / 0.3**2, 1.0])
CAUTION = 0.3  # standard errors by which the cut is raised
CONFIDENT = 0.8
UNKNOWN_PER_NEW_CLASS = 0.1  # the share of errors foreseen, per share of answers with a new class
LEFT_OUT_WEIGHT = 0.12  # of a label that was asked for at a border
_EDGE = 1e-4


class Outcomes(NamedTuple):
    """Predictions of labelled records that were made without their labels."""

    predicted: Ints
    actual: Ints
    confidence: Floats
    weight: Floats


class Traffic(NamedTuple):
    """The stream's recent records, by falling confidence."""

    confidence: Floats
    share: Floats
    predicted: Ints
    novel: Bools


def outcomes(
    nodes: Nodes, keys: Ints, classes: Ints, outdated: Bools, answers: Answers
) -> Outcomes:
    """An answer tests what was said before it came. Any other label is left out in turn.

    Leaving out a label that was asked for at a border overstates the errors, because later
    requests relied on it. That does not hold of labels that are scarce, and so far apart.
    """
    spread_out = scarcity(len(nodes), len(keys))
    ages = np.arange(len(answers))[::-1]
    fresh = 0.5 ** (ages / np.where(answers.audit, AUDIT_HALF_LIFE, HALF_LIFE))
    fresh *= np.where(answers.audit, 1, 1 - 0.75 * spread_out)
    told = (answers.confidence > 0) & (fresh > 0.03) & (answers.right | ~answers.new_class)
    rows = np.flatnonzero(nodes.labelled)
    own = nodes.examples[rows]
    weights = np.where(np.isin(keys[own], answers.keys), max(spread_out, LEFT_OUT_WEIGHT), 1)
    weights *= np.bincount(classes)[classes[own]] > 1  # without its only label, a class is gone
    weights *= ~outdated[own]
    rows, own, weights = rows[weights > 0], own[weights > 0], weights[weights > 0]
    return Outcomes(
        np.concatenate([nodes.predicted[rows], answers.predicted[told]]),
        np.concatenate([classes[own], answers.actual[told]]),
        np.concatenate([nodes.confidence[rows], answers.confidence[told]]),
        np.concatenate([weights, fresh[told]]),
    )


def traffic(nodes: Nodes, junk: int, shift: float) -> Traffic:
    counts = nodes.counts if nodes.counts.sum() >= LEAST_STREAM else nodes.labelled * 1
    rows = np.flatnonzero((counts > 0) & (nodes.predicted != junk))
    if counts is nodes.counts:
        rows = rows[nodes.seen[rows].argsort()[-RECENT_NODES:]]
    # A record's first time is as it was on arrival. Once it has a label, its repeats are certain.
    first = nodes.first_confidence[rows] if counts is nodes.counts else nodes.confidence[rows]
    later = np.where(nodes.labelled[rows], 1, nodes.confidence[rows])
    confidence, weights = np.r_[first, later], np.r_[np.ones(len(rows)), counts[rows] - 1]
    order = np.argsort(-confidence, kind="stable")
    order = order[weights[order] > 0]
    own = np.r_[rows, rows][order]
    shares = weights[order] / max(weights.sum(), 1)
    return Traffic(confidence[order], shares, nodes.predicted[own], nodes.novelty[own] + shift > 0)


def _features(confidence: Floats) -> Floats:
    return np.column_stack([logit(confidence.clip(_EDGE, 1 - _EDGE)), np.ones(len(confidence))])


class Accuracy:
    """Logistic regression of being right on the log odds of the confidence (Platt scaling)."""

    def __init__(self, outcomes: Outcomes, traffic: Traffic, answers: Answers) -> None:
        self.outcomes, self.traffic, self._answered = outcomes, traffic, len(answers)
        right = outcomes.predicted == outcomes.actual
        self._line, self._covariance = _fit(_features(outcomes.confidence), right, outcomes.weight)
        self._ceiling = 1.0
        self._ceiling -= self._lapses(answers)
        new = (answers.new_class & ~answers.right)[-LEAST_OUTCOMES:]
        self._unknown = UNKNOWN_PER_NEW_CLASS * np.count_nonzero(new) / LEAST_OUTCOMES
        self._cuts: dict[float, float] = {}

    def chance(self, confidence: Floats) -> Floats:
        """The chance that predictions of these confidences are right."""
        chances: Floats = self._ceiling * self.usual_chance(confidence)
        return chances

    def usual_chance(self, confidence: Floats) -> Floats:
        """The same, but for the latest lapses."""
        slope, offset = self._line.tolist()
        odds = logit(np.minimum(np.maximum(confidence, _EDGE), 1 - _EDGE))
        chances: Floats = expit(slope * odds + offset)
        return chances

    @cached_property
    def overall(self) -> float:
        return float(self.chance(self.traffic.confidence) @ self.traffic.share)

    def interval(self) -> tuple[float, float]:
        """Two standard errors about `overall`: of the regression, and of the stream's sample."""
        features, share = _features(self.traffic.confidence), self.traffic.share
        chances = expit(features @ self._line)
        slope = (share * chances * (1 - chances)) @ features
        variance = slope @ self._covariance @ slope + self.overall * (1 - self.overall) / len(share)
        reach = 2 * float(variance) ** 0.5
        return max(0.0, self.overall - reach), min(1.0, self.overall + reach)

    def cut(self, target: float) -> float:
        """The least confidence at which the predictions above it are right `target` of the time."""
        if target not in self._cuts:
            self._cuts[target] = self._find_cut(target)
        return self._cuts[target]

    def _lapses(self, answers: Answers) -> float:
        """The share of confident answers that were wrong beyond chance, as when classes drift."""
        rows = np.flatnonzero((answers.confidence > CONFIDENT) & answers.tests_drift)
        weights = 0.5 ** ((len(answers) - 1 - rows) / HALF_LIFE)
        expected = self.chance(answers.confidence[rows])
        excess = weights @ (expected - answers.right[rows])
        error = (weights**2 @ (expected * (1 - expected))) ** 0.5
        return float(max(0, excess - 1.5 * error) / (weights.sum() + 5))

    def _find_cut(self, target: float) -> float:
        confidence, share = (column[~self.traffic.novel] for column in self.traffic[:2])
        if len(self.outcomes.actual) < LEAST_OUTCOMES or not len(share):
            # Where most labels name new classes, as in logs, their own repeats are still certain.
            return 1.0 if self._answered >= LEAST_OUTCOMES and self._ceiling >= target else np.inf
        features = _features(confidence)
        errors = np.sqrt(((features @ self._covariance) * features).sum(axis=1))
        ceilings = self._ceiling - self._unknown * (confidence < 1)  # a repeat is of no new class
        chances = ceilings * expit(features @ self._line - CAUTION * errors)
        enough = (share * chances).cumsum() >= target * share.cumsum()
        # A cut takes in all records of equal confidence, and none that is probably wrong.
        enough &= (chances >= 0.5) & (np.diff(confidence, append=-1) < 0)
        return float(confidence[enough][-1]) if enough.any() else np.inf


def _fit(features: Floats, right: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Newton's method. Returns the slope and offset, and their covariance."""
    line = PRIOR
    for _ in range(12):
        chances = expit(features @ line)
        slope = features.T @ (weights * (right - chances)) - PRIOR_PRECISION @ (line - PRIOR)
        curvature = (features.T * (weights * chances * (1 - chances))) @ features + PRIOR_PRECISION
        covariance = np.linalg.inv(curvature)
        line = line + (step := (covariance @ slope).clip(-0.5, 0.5))
        if np.abs(step).max() < 0.01:
            break
    return np.maximum(line, [0.05, -np.inf]), covariance
