"""Why the model says what it says of a record."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, squared_norms
from a2ing.learning.inputs import Vectors, as_points
from a2ing.learning.model.novelty import strangeness
from a2ing.learning.model.snapshot import Fit, Snapshot
from a2ing.learning.results import candidates
from a2ing.learning.stream import flags
from a2ing.learning.stream.parts import Buffer
from a2ing.learning.stream.stream import Method


class Neighbour(NamedTuple):
    """A labelled example. In the model's space, unrelated records lie about 1 apart."""

    key: int
    label: str
    distance: float


class Explanation(NamedTuple):
    label: str | None
    confidence: float
    sure: bool
    junk: bool
    novel: bool
    novelty: float
    cluster: int
    candidates: list[tuple[str, float]]
    neighbours: list[Neighbour]
    reason: str  # why it was or was not called novel


def explain(
    snapshot: Snapshot, vectors: Vectors, method: Method, target: float, count: int
) -> list[Explanation]:
    if (fit := snapshot.fit) is None:
        reason = "Novel: the model has no label yet."
        return [Explanation(None, 0, False, False, True, 1, 0, [], [], reason)] * vectors.shape[0]
    points = as_points(vectors, snapshot.settings.metric)
    reading = fit.scorer.read(points)
    buffer = Buffer(snapshot, fit, vectors, points, reading, np.random.default_rng(0))
    said = flags.verdicts(buffer, method.detector(buffer), target, not method.as_published)
    columns = [getattr(said, name).tolist() for name in Explanation._fields[:7]]
    scores = strangeness(reading)
    explanations = []
    for row, likeliest in enumerate(candidates(reading.probabilities, fit.names)):
        position, names = reading.positions[row], [label for label, _ in likeliest]
        neighbours = _neighbours(fit, position, names, count) if count else []
        reason = _reason(fit, float(scores[row]), bool(said.novel[row]), bool(said.junk[row]))
        fields = (*(column[row] for column in columns), likeliest, neighbours, reason)
        explanations.append(Explanation._make(fields))
    return explanations


def _neighbours(fit: Fit, position: Floats, labels: list[str], count: int) -> list[Neighbour]:
    """The `count` nearest examples of any class, and as many of each of these."""
    positions, names = fit.example_positions(), fit.names.tolist()
    gaps = squared_norms(positions) - 2 * (positions @ position)
    pools = [np.flatnonzero(fit.example_classes == names.index(label)) for label in labels]
    nearest = [
        rows[gaps[rows].argpartition(count)[:count]] if len(rows) > count else rows
        for rows in [np.arange(len(gaps)), *pools]
    ]
    rows = np.unique(np.concatenate(nearest))
    distances = np.sqrt(squared_norms(positions[rows] - position)).tolist()
    found = map(
        Neighbour,
        fit.keys[rows].tolist(),
        fit.names[fit.example_classes[rows]],
        distances,
        strict=True,
    )
    return sorted(found, key=lambda neighbour: neighbour.distance)


def _reason(fit: Fit, score: float, novel: bool, junk: bool) -> str:
    if junk:
        return "Not novel: it is like records that were labelled as junk."
    if score <= fit.baseline.upper and not novel:
        return "Not novel: it is as near to the labelled examples as most known records are."
    if score > fit.baseline.rare and novel:
        return "Novel: it is further from the labelled examples than 99% of known records."
    if fit.novelty_shift < -1 and not novel:
        return "Not novel: it is unusual, but such records have lately been of known classes."
    if not novel:
        return "Not novel: it is somewhat unusual, but no group of new records lies around it."
    if fit.novelty_shift > 0:
        return "Novel: it is unusual, and such records have lately proved to be of new classes."
    return "Novel: it lies among recent records that are all far from the labelled examples."
