"""Turn class scores into probabilities, and tell how many of the labels are wrong."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints
from a2ing.storage import Tree

SHARPNESSES = np.geomspace(1.5, 24, 13, dtype=np.float32)
NOISES = np.array([0.002, 0.01, 0.03, 0.06, 0.1, 0.15, 0.25], np.float32)
USUAL_SHARPNESS = 7.0
NOISE_PRIOR = 20  # as if this many more labels had been seen to be right


class Calibration(NamedTuple):
    """A label is drawn from a softmax of the scores, or else, with chance `noise`, at random."""

    sharpness: float = USUAL_SHARPNESS
    noise: float = float(NOISES[0])

    @classmethod
    def restore(cls, tree: Tree) -> Calibration:
        calibration = cls(float(tree["sharpness"]), float(tree["noise"]))
        if not (0 < calibration.sharpness <= SHARPNESSES[-1] and 0 < calibration.noise < 1):
            raise ValueError("the calibration is out of range")
        return calibration

    def probabilities(self, scores: Floats) -> Floats:
        return self.softmax(scores, scores.max(axis=1))[0]

    def softmax(self, scores: Floats, highest: Floats) -> tuple[Floats, Floats]:
        """Return the probabilities and each row's largest one, given its highest score."""
        odds = scores - highest[:, None]
        odds *= self.sharpness
        np.exp(odds, out=odds)
        confidence = np.reciprocal(np.einsum("ij->i", odds))
        odds *= confidence[:, None]
        return odds, confidence

    def doubts(self, scores: Floats, classes: Ints) -> Floats:
        """The chance that each label was drawn at random, given held-out scores."""
        own = self.probabilities(scores)[np.arange(len(classes)), classes]
        stray = np.float32(self.noise / scores.shape[1])
        doubts: Floats = stray / (stray + np.float32(1 - self.noise) * own)
        return doubts


def calibrate(scores: Floats, classes: Ints) -> tuple[Calibration, float]:
    """Return the calibration that best explains held-out scores, and its loss in nats."""
    rows, highest = np.arange(len(classes)), scores.max(axis=1)
    trials = map(Calibration, SHARPNESSES.tolist())
    own = np.stack([trial.softmax(scores, highest)[0][rows, classes] for trial in trials])
    noises = NOISES[:, None, None]
    losses = -np.log((1 - noises) * own + noises / scores.shape[1]).sum(axis=2)
    losses += 2 * np.log(SHARPNESSES / USUAL_SHARPNESS) ** 2 + NOISE_PRIOR * NOISES[:, None]
    noise, sharpness = np.unravel_index(losses.argmin(), losses.shape)
    return Calibration(float(SHARPNESSES[sharpness]), float(NOISES[noise])), float(losses.min())
