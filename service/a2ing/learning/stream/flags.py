"""What is said of each record: its label, and whether it is junk, novel or sure."""

import numpy as np
from scipy.special import expit

from a2ing.learning.arrays import Floats, Labels
from a2ing.learning.inputs import fingerprints
from a2ing.learning.model.classifier import Reading
from a2ing.learning.model.novelty import SAME_PLACE, explained
from a2ing.learning.model.snapshot import Fit
from a2ing.learning.results import Judgement
from a2ing.learning.stream.parts import Buffer, Novelty

UNCONTESTED = 0.25  # a margin that equal records with different labels do not reach


def detect(buffer: Buffer) -> Novelty:
    fit = buffer.fit
    odds, cluster = fit.regions.rate(buffer.reading, buffer.in_graph)
    odds += fit.novelty_shift
    if len(rows := (odds > 0).nonzero()[0]):
        best = buffer.reading.best
        known = (explained(buffer.reading, best, fit.class_sizes) | (best == fit.junk))[rows]
        odds[rows[known | fit.answered(fingerprints(buffer.vectors[rows]))]] *= -1
    score = expit(odds)
    novel = score > 0.5
    return Novelty(novel, score, cluster * novel)


def labels_of(fit: Fit, reading: Reading) -> tuple[Labels, Floats]:
    """Return the best class other than junk, and the chance that it is right."""
    best, confidence = reading.best, reading.confidence
    if not fit.classes:
        return np.full(len(best), None, object), np.zeros_like(confidence)
    if len(rows := (best == fit.junk).nonzero()[0]):
        best, confidence, odds = best.copy(), confidence.copy(), reading.probabilities[rows]
        odds[:, fit.junk] = -1
        best[rows], confidence[rows] = odds.argmax(axis=1), odds.max(axis=1)
    return fit.names[best], confidence


def verdicts(buffer: Buffer, novelty: Novelty, target: float, calibrated: bool) -> Judgement:
    """The judgement of the rows, with no request yet."""
    fit, reading = buffer.fit, buffer.reading
    labels, confidence = labels_of(fit, reading)
    junk = reading.best == fit.junk
    repeat = (reading.gap <= SAME_PLACE) & (reading.margin > UNCONTESTED)  # of a labelled record
    sure = (np.maximum(reading.confidence, repeat) >= fit.accuracy.cut(target)) & ~novelty.novel
    sure &= ~junk
    if fit.drifting:
        sure &= ~np.isin(reading.best, fit.drifting)
    if calibrated and fit.classes:
        confidence = fit.accuracy.chance(confidence)
    ask = np.zeros(len(labels), bool)
    return Judgement(
        labels, confidence, novelty.novel, novelty.score, novelty.cluster, sure, junk, ask
    )
