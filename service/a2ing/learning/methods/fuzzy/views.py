"""Where distances are measured: one space for all, and a rotation of it for each member."""

from dataclasses import dataclass

import numpy as np

from a2ing.learning.arrays import Floats, Ints, closeness
from a2ing.learning.methods.fuzzy.rotation import Rotations
from a2ing.learning.model.space import Space
from a2ing.storage import Tree


@dataclass(frozen=True)
class Views:
    space: Space
    rotations: Rotations | None = None

    @classmethod
    def blank(cls, width: int) -> Views:
        return cls(Space.around(np.zeros((1, width), np.float32)))

    def embed(self, points: Floats) -> Floats:
        """Map shared rows, or each member's own, to members x rows x features."""
        positions = self.space.embed(points.reshape(-1, points.shape[-1]))
        return (
            self.rotations.apply(positions.reshape(points.shape))
            if self.rotations
            else positions[None]
        )

    def queries(self, points: Floats) -> Floats:
        """Embed rows, and extend them for `squared_euclidean`."""
        return _extend(self.embed(points), length_at=-2)

    def targets(self, points: Floats) -> Floats:
        """The same for centroids."""
        targets = _extend(self.embed(points), length_at=-1)
        targets[..., :-2] *= -2
        return targets

    def state(self) -> Tree:
        rotations = self.rotations.state() if self.rotations else None
        return {"space": self.space.state(), "rotations": rotations}

    @classmethod
    def restore(cls, tree: Tree, members: int, width: int) -> Views:
        rotations = None
        if members > 1 or tree["rotations"] is not None:
            rotations = Rotations.restore(tree["rotations"], members, width)
        return cls(Space.restore(tree["space"], width), rotations)


def squared_euclidean(queries: Floats, targets: Floats) -> Floats:
    """Members x rows x centroids. Rounding may leave a distance just below 0."""
    squared: Floats = queries @ targets.swapaxes(1, 2)
    return squared


def _extend(positions: Floats, length_at: int) -> Floats:
    """Add two features: the squared length at `length_at`, and 1."""
    members, rows, width = positions.shape
    # Rotated positions lie feature by feature in memory; transposing would cost more than rotating.
    extended = np.empty_like(positions, shape=(members, rows, width + 2))
    extended[..., :-2], extended[..., -2:] = positions, 1
    extended[..., length_at] = np.einsum("mrf,mrf->mr", positions, positions)
    return extended


def choose_space(points: Floats, classes: Ints) -> Space:
    """Give the features equal spread if that clearly helps each row's nearest neighbour."""
    spaces = [Space.around(points, standardise=standardise) for standardise in (False, True)]
    right = []
    for space in spaces:
        positions = space.embed(points)
        close = closeness(positions, positions)
        np.fill_diagonal(close, -np.inf)
        right.append(classes[close.argmax(axis=1)] == classes)
    # A sign test on the rows where the two disagree.
    gain, disagreements = right[1].sum() - right[0].sum(), (right[0] != right[1]).sum()
    return spaces[bool(gain > 1.5 * np.sqrt(disagreements))]
