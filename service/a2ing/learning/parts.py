"""The parts of a stream, which judge one buffer at a time and never change the model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints
from a2ing.learning.classifier import Reading
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model


@dataclass
class Buffer:
    """Up to `buffer_size` records, as read by a model that knows at least one class."""

    model: "Model"
    points: Floats  # may be the caller's array: copy what is kept
    reading: Reading
    rng: np.random.Generator


class Novelty(NamedTuple):
    novel: Bools
    score: Floats  # from 0 to 1, and above 0.5 where novel
    alarm: bool = False  # the stream holds more strange rows than chance allows
    sure: float = 0.5  # rows that score above this are clustered during an alarm


class Allowance(NamedTuple):
    """What the budget and the free slots leave for one buffer."""

    asks: int  # at most this many requests
    known_asks: int  # of which at most this many for rows that are not novel
    credit: float  # saved, this buffer's share included
    rate: float  # the label budget
    unconfirmed: Floats  # points that this stream asked about, not yet pending in the model


class Choice(NamedTuple):
    rows: Ints = NO_ROWS
    reasons: Ints = NO_ROWS  # results.NOVEL, UNCERTAIN or RANDOM
    self_labelled: Ints = NO_ROWS


class Part:
    """A mark is a shallow copy of each part: so rebind attributes, and never write into them."""

    def __init__(self, model: "Model", buffer_size: int) -> None:
        self.buffer_size = buffer_size

    def forget(self, points: Floats) -> None:
        """These points were retracted, and must leave the state."""

    def state(self) -> Tree:
        return {}

    def restore(self, tree: Tree) -> None:
        """Invert `state`. Raises ValueError if it is malformed."""


class Detector(Part, ABC):
    @abstractmethod
    def detect(self, buffer: Buffer) -> Novelty: ...


class Asker(Part, ABC):
    @abstractmethod
    def choose(self, buffer: Buffer, novelty: Novelty, allowance: Allowance) -> Choice: ...
