"""What the parts of a stream pass to each other. They judge one buffer at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints
from a2ing.learning.inputs import Vectors
from a2ing.learning.model.classifier import Reading
from a2ing.learning.model.requests import OpenRequests
from a2ing.learning.model.snapshot import Fit, Snapshot


class Buffer(NamedTuple):
    """Up to `buffer_size` records, as read by a model that has a label."""

    snapshot: Snapshot
    fit: Fit
    vectors: Vectors
    points: Floats
    reading: Reading
    rng: np.random.Generator
    in_graph: bool = False  # all of them are nodes already


class Novelty(NamedTuple):
    novel: Bools
    score: Floats  # from 0 to 1, and above 0.5 where novel
    cluster: Ints


class Allowance(NamedTuple):
    """What the budget and the free slots leave for one buffer."""

    asks: int  # at most this many requests
    known_asks: int  # of which at most this many for rows that are not novel
    credit: float  # saved, this buffer's share included
    rate: float  # the label budget
    unconfirmed: OpenRequests  # made by this stream, and not yet known to the model
    recent_values: Floats
    least_value: float  # above 0 if a request must displace another


class Choice(NamedTuple):
    """The rows to ask about, the most valuable first."""

    rows: Ints = NO_ROWS
    reasons: Ints = NO_ROWS  # results.NOVEL, UNCERTAIN or RANDOM
    values: Floats = np.empty(0, np.float32)
    self_labelled: Ints = NO_ROWS
    all_values: Floats = np.empty(0, np.float32)  # of every row, if they were weighed


Detector = Callable[[Buffer], Novelty]
Asker = Callable[[Buffer, Novelty, Allowance], Choice]
