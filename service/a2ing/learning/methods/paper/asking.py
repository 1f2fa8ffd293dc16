"""The paper's two queries (sections II and III-C)."""

import numpy as np

from a2ing.learning.arrays import Bools, closeness
from a2ing.learning.methods.paper.classifier import PaperClassifier
from a2ing.learning.results import NOVEL, UNCERTAIN
from a2ing.learning.stream.parts import Allowance, Buffer, Choice, Novelty


def choose(buffer: Buffer, novelty: Novelty, allowance: Allowance) -> Choice:
    """Ask about the m novel rows of lowest Q, then about known rows of small margin.

    The other known rows, if covered and certain, are learned with their predicted labels.
    """
    options, margin = buffer.fit.settings.options, buffer.reading.margin
    q = np.abs(2 * novelty.score - 1)
    novel = np.flatnonzero(novelty.novel)
    novel = novel[np.argsort(q[novel])][: min(options["novel_queries"], allowance.asks)]

    certain = margin >= options["margin_threshold"]
    unsure = np.flatnonzero(~novelty.novel & ~certain)
    room = min(allowance.known_asks, allowance.asks - len(novel))
    unsure = unsure[np.argsort(margin[unsure], kind="stable")][:room]

    predicted = (
        ~novelty.novel
        & certain
        & (buffer.reading.best != buffer.fit.junk)
        & _covered(buffer, allowance)
    )
    reasons = np.repeat([NOVEL, UNCERTAIN], [len(novel), len(unsure)])
    values = np.concatenate([1 - q[novel], 1 - margin[unsure]])
    return Choice(np.concatenate([novel, unsure]), reasons, values, np.flatnonzero(predicted))


def _covered(buffer: Buffer, allowance: Allowance) -> Bools:
    """Mark the insiders that the sphere of no unanswered request would cover.

    The paper's answers come at once. Ours may not, and meanwhile the graph would creep over the
    class that was asked about.
    """
    classifier, reading = buffer.fit.scorer, buffer.reading
    assert isinstance(classifier, PaperClassifier)
    asked = np.concatenate([buffer.snapshot.asked.open.points, allowance.unconfirmed.points])
    to_request = closeness(reading.positions, classifier.embed(asked)).max(axis=1, initial=-np.inf)
    edge = -(classifier.radius**2)
    covered: Bools = (-reading.gap >= edge) & (to_request < edge)
    return covered
