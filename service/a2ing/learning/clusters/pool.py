"""The stream's side of discovery: cluster ids for novel records, and sightings."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Floats, Ints, closeness, stored, stored_indices
from a2ing.learning.clusters.grouping import class_width, group
from a2ing.learning.inputs import fingerprints
from a2ing.learning.novelty.context import other_than
from a2ing.learning.parts import Buffer, Novelty, Part
from a2ing.learning.results import Sighting
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

POOL = 256  # the latest novel records
REGROUP_AFTER = 0.2  # the share of the pool that is new
LEAST_CLUSTER = 4
LEAST_SHARE = 0.04  # of the pool
LEAST_SIGHTING = 12
EXAMPLES = 5
ANSWERED = 2  # labels: one may be for a stray member
PATIENCE = 2000  # records without an alarm, after which the pool is emptied
ID_LIMIT = 2**53  # so that JSON readers keep ids exact


class Clusters(Part):
    """Groups the novel records of an alarm. An id lasts as long as its group does."""

    def __init__(self, model: "Model", buffer_size: int) -> None:
        super().__init__(model, buffer_size)
        self._points: Floats = np.empty((0, model.width), np.float32)
        self._ids: Ints = NO_ROWS  # 0 for a record in no cluster
        # Kept through a merge, so that a group which parts again gets its old id back.
        self._first_ids: Ints = NO_ROWS
        self._sighted: list[int] = []
        self._ungrouped = 0
        self._calm = 0
        self._classes = 0
        self._unexplained = 0  # how many of the latest records came after the latest class

    def assign(self, buffer: Buffer, novelty: Novelty) -> tuple[Ints, list[Sighting]]:
        cluster = np.zeros(len(buffer.points), np.int64)
        self._calm = 0 if novelty.alarm else self._calm + len(cluster)
        if self._calm > PATIENCE and len(self._ids):
            self._keep(NO_ROWS)
        if not novelty.alarm or not len(rows := np.flatnonzero(novelty.score > novelty.sure)):
            return cluster, []
        if self._classes != (classes := len(buffer.model.examples.names)):
            self._classes, self._unexplained = classes, 0
        # Of a very large buffer, only the last rows enter the pool.
        self._add(buffer.points[rows[-POOL:]])
        positions = buffer.model.classifier.embed(self._points)
        if self._ungrouped >= REGROUP_AFTER * len(positions):
            self._regroup(group(positions, class_width(buffer.model.classifier.nodes)), buffer.rng)
        grouped = len(positions) - self._ungrouped
        nearest = closeness(buffer.reading.positions[rows], positions[:grouped]).argmax(axis=1)
        cluster[rows] = self._ids[nearest]
        return cluster, self._sightings(buffer, cluster, positions)

    def forget(self, points: Floats) -> None:
        self._keep(np.flatnonzero(other_than(self._points, points)))

    def state(self) -> Tree:
        return {
            "points": self._points,
            "ids": self._ids,
            "first_ids": self._first_ids,
            "sighted": np.array(self._sighted, np.int64),
            "ungrouped": self._ungrouped,
            "calm": self._calm,
            "classes": self._classes,
            "unexplained": self._unexplained,
        }

    def restore(self, tree: Tree) -> None:
        self._points = stored(tree, "points", np.float32, None, self._points.shape[1])
        self._ids = stored_indices(tree, "ids", ID_LIMIT, len(self._points))
        self._first_ids = stored_indices(tree, "first_ids", ID_LIMIT, len(self._points))
        self._sighted = stored_indices(tree, "sighted", ID_LIMIT, None).tolist()
        self._ungrouped, self._calm = int(tree["ungrouped"]), int(tree["calm"])
        self._classes, self._unexplained = int(tree["classes"]), int(tree["unexplained"])
        if not 0 <= self._ungrouped <= len(self._points):
            raise ValueError("the count of ungrouped records is out of range")

    def _add(self, points: Floats) -> None:
        none = np.zeros(len(points), np.int64)
        self._points = np.concatenate([self._points, points])[-POOL:]
        self._ids = np.concatenate([self._ids, none])[-POOL:]
        self._first_ids = np.concatenate([self._first_ids, none])[-POOL:]
        self._ungrouped += len(points)
        self._unexplained = min(self._unexplained + len(points), POOL)

    def _keep(self, rows: Ints) -> None:
        self._points, self._ids = self._points[rows], self._ids[rows]
        self._first_ids, self._ungrouped = self._first_ids[rows], len(rows)

    def _regroup(self, groups: Ints, rng: np.random.Generator) -> None:
        """Give each group the id that most of its members had, and new ids to the rest."""
        id_of = np.zeros(groups.max() + 1, np.int64)
        large = np.bincount(groups) >= max(LEAST_CLUSTER, LEAST_SHARE * len(groups))
        claims = Counter(zip(groups.tolist(), self._first_ids.tolist(), strict=True))
        for (number, old), _ in claims.most_common():
            if old and large[number] and not id_of[number] and old not in id_of:
                id_of[number] = old
        unnamed = large & (id_of == 0)
        id_of[unnamed] = rng.integers(1, ID_LIMIT, np.count_nonzero(unnamed))
        self._ids, self._ungrouped = id_of[groups], 0
        renamed = unnamed[groups] | (self._first_ids == 0)
        self._first_ids = np.where(renamed, self._ids, self._first_ids)
        alive = set(self._first_ids.tolist())
        self._sighted = [cluster for cluster in self._sighted if cluster in alive]

    def _sightings(self, buffer: Buffer, cluster: Ints, pool: Floats) -> list[Sighting]:
        """Report each large cluster once, with the buffer's rows that are nearest its centre."""
        sightings = []
        for new in sorted(set(cluster.tolist()) - {0, *self._sighted}):
            if np.count_nonzero(self._ids[-self._unexplained :] == new) >= LEAST_SIGHTING:
                members, rows = pool[self._ids == new], np.flatnonzero(cluster == new)
                central = closeness(members.mean(axis=0)[None], buffer.reading.positions[rows])[0]
                examples = rows[np.argsort(-central)[:EXAMPLES]]
                sightings.append(Sighting(new, examples.tolist(), len(members)))
        self._sighted = [*self._sighted, *(sighting.cluster for sighting in sightings)]
        return [each for each in sightings if not self._answered(buffer.model, each.cluster)]

    def _answered(self, model: "Model", cluster: int) -> bool:
        """Labels have come for the cluster already, as they do when a known class drifts."""
        members = fingerprints(self._points[self._ids == cluster])
        return int(np.isin(members, fingerprints(model.examples.points[-POOL:])).sum()) >= ANSWERED
