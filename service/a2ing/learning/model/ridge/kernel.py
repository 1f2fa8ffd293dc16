"""The centres that a record is compared with, and how alike it is to each."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import ROUNDING, Floats, as_queries, as_targets, neighbour_sets

SHARED_NEIGHBOURS = 12
_ONE = np.ones((), np.float32)  # NumPy takes an array faster than a number


def kernel(close: Floats) -> Floats:
    """1 / (1 + d^2)^2, in place: as accurate as a Gaussian, and several times cheaper."""
    np.subtract(_ONE, close, out=close)
    np.square(close, out=close)
    return np.divide(_ONE, close, out=close)


class Centres(NamedTuple):
    targets: Floats
    # With landmarks, half of the kernel is the share of nearest landmarks in common.
    landmarks: Floats | None = None
    sets: Floats | None = None  # each centre's nearest landmarks

    @classmethod
    def at(cls, positions: Floats, landmarks: Floats | None = None) -> Centres:
        targets = as_targets(positions, ROUNDING)
        if landmarks is None:
            return cls(targets)
        return cls(targets, landmarks, _nearest_landmarks(positions, landmarks))

    @property
    def positions(self) -> Floats:
        return self.targets[:, :-2]

    def plus(self, positions: Floats) -> Centres:
        new = Centres.at(positions, self.landmarks)
        sets = None if self.sets is None or new.sets is None else np.vstack([self.sets, new.sets])
        return Centres(np.concatenate([self.targets, new.targets]), self.landmarks, sets)

    def closeness(self, positions: Floats) -> Floats:
        close: Floats = as_queries(positions) @ self.targets.T
        return close

    def similarity(self, positions: Floats, close: Floats | None = None) -> Floats:
        """Overwrites `close`, so that the work fits the processor's cache."""
        similar = kernel(self.closeness(positions) if close is None else close)
        if self.landmarks is not None and self.sets is not None:
            similar += _nearest_landmarks(positions, self.landmarks) @ self.sets.T
            similar /= 2
        return similar


def _nearest_landmarks(positions: Floats, landmarks: Floats) -> Floats:
    return neighbour_sets(as_queries(positions) @ as_targets(landmarks).T, SHARED_NEIGHBOURS)
