"""The odds that a record is novel, given the strange records around it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from a2ing.learning.arrays import Floats, closeness
from a2ing.learning.novelty.baseline import ODD_SHARE, ODD_Z

COMPANIONS = 8


class Clues(NamedTuple):
    """What bears on one record's novelty. Its log odds are a weighted sum of these."""

    strangeness: Floats | float
    strange_company: Floats | float
    any_company: Floats | float
    odd_share: Floats | float
    odd_strangeness: Floats | float
    nodes_per_record: Floats | float
    constant: Floats | float


WEIGHTS = Clues(1.32, 0.91, 0.75, 1.31, -1.12, 0.96, 1.59)


def log_odds(clues: Clues) -> Floats:
    return np.asarray(sum(w * clue for w, clue in zip(WEIGHTS, clues, strict=True)), np.float32)


def gather(positions: Floats, gaps: Floats, z: Floats, count: int, node_count: int) -> Clues:
    """Describe the last `count` records of a context.

    `gaps` are squared distances to the nearest node, and `z` is standardised strangeness.
    """
    size = len(positions)
    apart = -closeness(positions[-count:], positions)
    apart[np.arange(count), np.arange(size - count, size)] = np.inf
    nearest = np.argpartition(apart, min(COMPANIONS, size) - 1, axis=1)[:, :COMPANIONS]
    # A neighbour is company if the two are nearer to each other than to the nodes.
    ratios = np.take_along_axis(apart, nearest, axis=1) ** 2 / (gaps[-count:, None] * gaps[nearest])
    ties = np.exp(-ratios)
    odd = z[z > ODD_Z]
    return Clues(
        strangeness=np.clip(z[-count:], -1, 4),
        strange_company=np.log(0.02 + (ties * special.expit(2 * z[nearest] - 2)).sum(axis=1)),
        any_company=ties.sum(axis=1),
        odd_share=np.log((len(odd) + 20 * ODD_SHARE) / (size + 20)),
        odd_strangeness=(np.minimum(odd, 6).sum() + 5 * 2) / (len(odd) + 5),
        nodes_per_record=np.log(node_count / (size + 10)),
        constant=1.0,
    )
