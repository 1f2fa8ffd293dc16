"""Cluster the rows of one class, for all members at once.

Centroids are kept as points, not as positions in the space. They are weighted means of rows, so
they stay valid when the space is fitted anew, and no class needs a refit on that account.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from a2ing.learning.arrays import Floats
from a2ing.learning.methods.fuzzy.cmeans import Centroids, absorb, iterate
from a2ing.learning.methods.fuzzy.views import Views, squared_euclidean

DISTANCES = {"euclidean": None, "manhattan": "cityblock", "chebyshev": "chebyshev"}
REACH = 100.0  # the squared distance past which a row is a stray, and must not move a mean
FAR = 1e12  # the squared distance to a centroid that is not there
_DEAD = 0.01  # the mass below which a centroid stands for no row


@dataclass(frozen=True)
class Clustering:
    views: Views
    members: int
    distance: str
    pull: Callable[[Floats], Floats]  # from squared distances to weights

    def refit(
        self,
        rows: Floats,
        start: Centroids | None,
        count: int,
        steps: int,
        rng: np.random.Generator,
    ) -> Centroids:
        """Return `count` centroids that are means of `rows` alone, iterated from `start`."""
        if count >= len(rows):
            centres = np.tile(rows, (self.members, 1, 1))
            return Centroids(centres, np.ones(centres.shape[:2], np.float32))
        queries = self.views.queries(rows)
        fitted = iterate(
            rows,
            self._fill(self._resize(start, count, rows.shape[1]), rows, queries, rng).centres,
            lambda centres: self._weigh(self.squared(queries, self.views.targets(centres))),
            steps,
        )
        return self._fill(fitted, rows, queries, rng)

    def add(self, centroids: Centroids, targets: Floats, rows: Floats) -> Centroids:
        """Move the centroids for new rows, as if the older rows' memberships stayed the same."""
        return absorb(centroids, rows, self._weigh(self.squared(self.views.queries(rows), targets)))

    def squared(self, queries: Floats, targets: Floats) -> Floats:
        """Squared distances: members x rows x centroids."""
        if (name := DISTANCES[self.distance]) is None:
            return squared_euclidean(queries, targets)
        pairs = zip(queries[..., :-2], targets[..., :-2] / -2, strict=True)
        cdist = scipy.spatial.distance.cdist  # loaded on first use, as it is slow to import
        lengths = np.array([cdist(rows, centres, name) for rows, centres in pairs], np.float32)
        # Manhattan lengths grow with the number of features; this keeps REACH meaningful.
        squared: Floats = lengths**2 / (queries.shape[-1] if name == "cityblock" else 1)
        return squared

    def without_own_pull(self, squared: Floats, mass: Floats) -> tuple[Floats, Floats]:
        """For rows of the class, (factor, offset) that turn distances into leave-one-out ones."""
        others = mass[:, None, :] - self._weigh(squared)
        return (mass[:, None, :] / np.maximum(others, 0.1)) ** 2, np.float32(FAR) * (others < 0.1)

    def _weigh(self, squared: Floats) -> Floats:
        return self.pull(squared.clip(0, REACH)) * (squared < REACH)

    def _resize(self, start: Centroids | None, count: int, width: int) -> Centroids:
        """Keep each member's heaviest centroids, and make up the count with dead ones."""
        centres = np.zeros((self.members, count, width), np.float32)
        mass = np.zeros((self.members, count), np.float32)
        if start is not None:
            heaviest = np.argsort(-start.mass, axis=1, kind="stable")[:, :count]
            chosen = np.arange(self.members)[:, None], heaviest
            centres[:, : heaviest.shape[1]] = start.centres[chosen]
            mass[:, : heaviest.shape[1]] = start.mass[chosen]
        return Centroids(centres, mass)

    def _fill(
        self, centroids: Centroids, rows: Floats, queries: Floats, rng: np.random.Generator
    ) -> Centroids:
        """Put each dead centroid on a row, drawn by its squared distance from the others."""
        centres, mass = centroids
        dead = mass < _DEAD
        if not dead.any():
            return centroids
        squared = squared_euclidean(queries, self.views.targets(centres))
        gaps = np.where(dead[:, None, :], REACH, squared).min(axis=2)
        for slot in np.flatnonzero(dead.any(axis=0)):
            drawn = (gaps / rng.exponential(size=gaps.shape)).argmax(axis=1)
            centres[dead[:, slot], slot] = rows[drawn[dead[:, slot]]]
            placed = self.views.targets(centres[:, slot, None])
            gaps = np.minimum(gaps, squared_euclidean(queries, placed)[..., 0])
        return Centroids(centres, np.where(dead, 1, mass))
