"""The map from points to positions, in which Euclidean distance tells the classes apart."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from a2ing.learning.arrays import Bools, Floats, squared_norms, stored
from a2ing.learning.inputs import unit_length
from a2ing.storage import Tree

MAX_ROOTS = 2
SPREAD = 0.75  # the mean squared length of a position, before the bandwidth is tuned
FAR = 400.0  # beyond this squared length, distance grows only with its logarithm
ROUNDING_NOISE = 1e-6  # a feature that varies by less than this share of its size is constant
_TINY = 1e-18


@dataclass(frozen=True)
class Space:
    """Reshape each feature, centre and scale it, then mix the features."""

    origin: Floats
    roots: int  # square roots taken of the distance from the origin: they tame counts and skew
    unit: bool  # whether rows are then set to unit length
    centre: Floats
    scales: Floats
    mixing: Floats | None = None

    @classmethod
    def around(
        cls, points: Floats, roots: int = 0, unit: bool = False, standardise: bool = False
    ) -> Space:
        """Fit a space in which `points` lie around the origin, with the usual spread."""
        ones = np.ones(points.shape[1], np.float32)
        origin = points.min(axis=0) if roots or unit else np.zeros_like(ones)
        space = cls(origin, roots, unit, ones, ones)
        shaped = space._shape(points)
        centre = shaped.mean(axis=0, dtype=np.float64).astype(np.float32)
        shaped = shaped - centre
        variances = np.einsum("ij,ij->j", shaped, shaped) / np.float64(len(points))
        magnitudes = np.abs(points).max(axis=0).astype(np.float64)
        constant = np.ptp(points, axis=0) <= np.maximum(ROUNDING_NOISE * magnitudes, _TINY)
        # The range keeps a feature that is nearly always the same from being blown up.
        sizes = np.maximum(np.sqrt(variances), np.ptp(shaped, axis=0) / 6) * ~constant
        largest = max(sizes.max(), _TINY)
        sizes = np.where(sizes > _TINY, sizes, largest) if standardise else largest * ones
        if not constant.all():
            # A constant feature has no spread to be measured by, so it is measured by its size.
            sizes = np.maximum(sizes, constant * magnitudes ** (0.5**roots) * (not unit))
        scales = largest / sizes.astype(np.float64)
        # If the points are all the same, every other point is far away.
        scales *= np.sqrt(SPREAD / max(variances @ scales**2, _TINY**2))
        return replace(space, centre=centre, scales=_bounded(scales))

    def stretched(self, factors: Floats | float) -> Space:
        return replace(self, scales=_bounded(self.scales.astype(np.float64) * factors))

    def recalls_more_than(self, points: Floats) -> bool:
        """Whether the origin holds a value of some point that is not among these."""
        return bool((self.roots or self.unit) and (self.origin < points.min(axis=0)).any())

    def embed(self, points: Floats) -> Floats:
        positions: Floats = self._shape(points) - self.centre
        if self.mixing is None:
            positions *= self.scales
        else:
            positions = positions.dot(self._scaled_mixing)
        if not np.vdot(positions, positions) <= FAR and squared_norms(positions).max() > FAR:
            # Draw far rows in, in order, to where float32 still resolves their distances.
            excess = np.sqrt(np.maximum(squared_norms(positions.astype(np.float64)) / FAR, 1))
            positions *= ((1 + np.log(excess)) / excess)[:, None]
        return positions

    def state(self) -> Tree:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, tree: Tree, width: int) -> Space:
        origin, centre, scales = (
            stored(tree, name, np.float32, width) for name in ("origin", "centre", "scales")
        )
        if tree["roots"] not in range(MAX_ROOTS + 1):
            raise ValueError("the number of roots is out of range")
        mixed = tree["mixing"] is not None
        mixing = stored(tree, "mixing", np.float32, width, None) if mixed else None
        return cls(origin, int(tree["roots"]), bool(tree["unit"]), centre, scales, mixing)

    @cached_property
    def _scaled_mixing(self) -> Floats:
        assert self.mixing is not None
        return self.scales[:, None] * self.mixing

    def _shape(self, points: Floats) -> Floats:
        if not (self.roots or self.unit):
            return points
        shaped = points - self.origin
        if self.roots:
            sizes = np.abs(shaped)
            for _ in range(self.roots):
                np.sqrt(sizes, out=sizes)
            np.copysign(sizes, shaped, out=shaped)
        return unit_length(shaped) if self.unit else shaped


def ordinary(points: Floats, share: float = 0.9) -> Bools:
    """Mark the rows that do not lie far beyond this `share` of them, and so set every scale."""
    lengths = squared_norms(points - np.median(points[:: 1 + len(points) // 64], axis=0))
    kept: Bools = lengths <= 100 * np.float64(np.quantile(lengths, share, method="lower"))
    return kept if lengths[kept].any() else np.ones(len(points), bool)


def _bounded(scales: Floats) -> Floats:
    bounded: Floats = np.minimum(scales, 1 / _TINY).astype(np.float32)
    return bounded
