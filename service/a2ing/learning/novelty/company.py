"""The odds that a record is novel, given the strange records around it."""

from typing import NamedTuple

import numpy as np
import scipy

from a2ing.learning.arrays import Floats, closeness
from a2ing.learning.classifier import Classifier
from a2ing.learning.nearest import nearest
from a2ing.learning.novelty.baseline import ODD_SHARE, ODD_Z, Baseline
from a2ing.learning.novelty.context import Context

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


# Fitted by logistic regression: docs/novelty.md says on what.
WEIGHTS = Clues(
    strangeness=1.56,
    strange_company=0.75,
    any_company=0.76,
    odd_share=1.33,
    odd_strangeness=-1.18,  # the stranger the novel records are, the more it takes to be one
    nodes_per_record=0.79,  # the fewer nodes, the less it means to have company
    constant=1.19,
)


def log_odds(clues: Clues) -> Floats:
    return np.asarray(sum(w * clue for w, clue in zip(WEIGHTS, clues, strict=True)), np.float32)


def gather(context: Context, count: int, classifier: Classifier, baseline: Baseline) -> Clues:
    """Describe the context's last `count` records."""
    positions, z = classifier.embed(context.points), baseline.standardise(context.scores)
    gaps, size = context.gaps, len(positions)
    close = closeness(positions[-count:], positions)
    close[np.arange(count), np.arange(size - count, size)] = -np.inf
    others, close = nearest(close, min(COMPANIONS, size - 1))
    # A neighbour is company if the two are nearer to each other than to the nodes.
    reach = gaps[-count:, None] ** 0.25 * gaps[others] ** 0.75
    ties = np.exp(-((close / reach) ** 2))
    strange_ties = ties * scipy.special.expit(2 * (z[others] - 1))
    # Twenty imagined ordinary records steady the figures of a short context.
    odd = z[z > ODD_Z]
    return Clues(
        strangeness=np.clip(z[-count:], -1, 4),
        strange_company=np.log(0.02 + strange_ties.sum(axis=1)),
        any_company=ties.sum(axis=1),
        odd_share=np.log((len(odd) + 20 * ODD_SHARE) / (size + 20)),
        odd_strangeness=(np.minimum(odd, 6).sum() + 5 * 2) / (len(odd) + 5),
        nodes_per_record=np.log(len(classifier.nodes.classes) / (size + 10)),
        constant=1.0,
    )
