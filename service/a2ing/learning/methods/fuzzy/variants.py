"""The three methods: `fcm`, `kernel-fcm` and `rotation-forest`."""

from typing import Any, ClassVar

import numpy as np

from a2ing.learning.arrays import Floats, Ints
from a2ing.learning.methods.fuzzy import cmeans
from a2ing.learning.methods.fuzzy.classifier import CentroidClassifier
from a2ing.learning.methods.fuzzy.options import offer
from a2ing.learning.methods.fuzzy.rotation import Rotations
from a2ing.learning.methods.fuzzy.views import Views

# A narrow kernel tells more clusters apart, but would pin each centroid to a single row.
COUNTING_GAMMA = 4.0
CLUSTERING_GAMMA = 1.0


class FcmClassifier(CentroidClassifier):
    OPTIONS: ClassVar[dict[str, Any]] = offer("distance", "clusters")

    def _count(self, rows: Floats) -> int:
        # In many dimensions a mean of several rows is a better prototype than any one of them.
        count, width = rows.shape
        return self._options.clusters or round(np.clip(24 / width**0.5, 1, 4) * count**0.5)


class KernelFcmClassifier(CentroidClassifier):
    OPTIONS: ClassVar[dict[str, Any]] = offer()

    def _count(self, rows: Floats) -> int:
        spaced = rows[:: -(-len(rows) // self._sample_size)]
        return cmeans.count_clusters(self.embed(spaced), COUNTING_GAMMA)

    def _pull(self, squared: Floats) -> Floats:
        return cmeans.kernel_weights(squared, self._options.fuzzifier, CLUSTERING_GAMMA)


class RotationForest(FcmClassifier):
    OPTIONS: ClassVar[dict[str, Any]] = FcmClassifier.OPTIONS | {"members": 0}

    def _views_for(self, points: Floats, classes: Ints, rng: np.random.Generator) -> Views:
        space, seed = super()._views_for(points, classes, rng).space, self.settings.seed
        return Views(space, Rotations.fit(space.embed(points), classes, self._members, seed, rng))
