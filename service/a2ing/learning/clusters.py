"""Discovery: group novel records, and notice when a group looks like a class."""

from typing import TYPE_CHECKING

import numpy as np

from a2ing.learning.arrays import Floats, Ints
from a2ing.learning.parts import Buffer, Novelty, Part
from a2ing.learning.results import Sighting
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model


class Clusters(Part):
    """The stream's side: gives cluster ids to novel rows, and proposes sightings."""

    def assign(self, buffer: Buffer, novelty: Novelty) -> tuple[Ints, list[Sighting]]:
        return np.zeros(len(buffer.points), np.int64), []


class SuspectedClasses:
    """The model's side: the sightings that every replica knows of."""

    def __init__(self, width: int) -> None:
        self._clusters: list[int] = []

    def note(self, model: "Model", cluster: int, points: Floats) -> bool:
        """Return True if this is a new suspected class."""
        if cluster in self._clusters:
            return False
        self._clusters = [*self._clusters[-99:], cluster]
        return True

    def note_answers(self, model: "Model", points: Floats) -> None:
        """These points have just been labelled."""

    def forget(self, points: Floats) -> None:
        """These points were retracted, and must leave the state."""

    def state(self) -> Tree:
        return {"clusters": list(self._clusters)}

    def restore(self, tree: Tree) -> None:
        self._clusters = [int(cluster) for cluster in tree["clusters"]]
