"""From a record to the scores of the classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from a2ing.learning.arrays import Floats, blocks, row_maxima
from a2ing.learning.model.calibration import Calibration
from a2ing.learning.model.classifier import Reading, top_two
from a2ing.learning.model.ridge.kernel import Centres
from a2ing.learning.model.space import Space

# Fixed, so that old answers and new records can be compared. `Accuracy` calibrates the result.
SHARPNESS = 9.0
_SOFTMAX = Calibration(SHARPNESS)
_ROWS_IN_CACHE = 200  # their likeness to 2,000 centres is passed over five times


class Vote(NamedTuple):
    """A class's score is a weighted sum of a record's likeness to each centre."""

    centres: Centres
    weights: Floats  # centres x classes

    def cast(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the squared distances to the nearest centre, and the scores."""
        if len(positions) > _ROWS_IN_CACHE:
            parts = [self.cast(positions[rows]) for rows in blocks(len(positions), _ROWS_IN_CACHE)]
            gaps, scores = map(np.concatenate, zip(*parts, strict=True))
            return gaps, scores
        close = self.centres.closeness(positions)
        return -row_maxima(close), self.centres.similarity(positions, close).dot(self.weights)


class Readout(NamedTuple):
    space: Space
    labelled: Vote
    boosts: Floats  # a factor for each class's score
    unlabelled: Vote | None = None
    unlabelled_share: float = 0.0  # of the final scores

    def embed(self, points: Floats) -> Floats:
        return self.space.embed(points)

    def read(self, points: Floats) -> Reading:
        positions = self.embed(points)
        guesses = self.unlabelled.cast(positions)[1] if self.unlabelled else None
        return self.reading(positions, *self.labelled.cast(positions), guesses)

    def reading(
        self, positions: Floats, gap: Floats, votes: Floats, guesses: Floats | None = None
    ) -> Reading:
        scores, rows = votes * self.boosts, np.arange(len(votes))
        best, first, second = top_two(scores)
        margin = lead = first - second
        if guesses is not None:
            # The nodes of an unknown class are sure of their wrong guess. So they may choose the
            # class, but only the labels say how sure that is.
            own, scores = scores, scores * (1 - self.unlabelled_share)
            scores[:, : guesses.shape[1]] += self.unlabelled_share * guesses
            best = scores.argmax(axis=1)
            lead = np.where(own[rows, best] == first, margin, own[rows, best] - first)
            first = scores[rows, best]
        odds, confidence = _SOFTMAX.softmax(scores, first)[0], expit(SHARPNESS * lead)
        return Reading(positions, gap, odds, best, confidence, margin, votes[rows, best])
