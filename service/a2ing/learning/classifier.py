"""What a method's classifier must do. Everything else is shared by all methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from a2ing.learning.arrays import Floats, Ints, row_maxima, squared_norms
from a2ing.learning.examples import Examples
from a2ing.learning.settings import Settings
from a2ing.storage import Tree


class Nodes(NamedTuple):
    """The labelled points that stand for the known classes, in the classifier's own space."""

    positions: Floats
    classes: Ints


@dataclass
class Reading:
    """A classifier's view of one buffer."""

    positions: Floats  # the rows, embedded
    # Rows x nodes: minus the squared distance. The nearest node's alone is enough, unless the
    # method uses the paper's detector or the `held_out` below.
    closeness: Floats
    probabilities: Floats  # rows x classes
    best: Ints
    confidence: Floats
    margin: Floats  # the best class's lead, from 0 to about 1: the lower, the more worth asking
    support: Floats  # the best class's vote: about 1 among its nodes, and lower away from them
    nearest: Floats = field(init=False)  # the closeness of each row's nearest node

    def __post_init__(self) -> None:
        self.nearest = row_maxima(self.closeness)

    @classmethod
    def from_votes(cls, positions: Floats, closeness: Floats, probabilities: Floats) -> "Reading":
        best, first, second = top_two(probabilities)
        return cls(positions, closeness, probabilities, best, first, first - second, first)


def top_two(scores: Floats) -> tuple[Ints, Floats, Floats]:
    """Return each row's best column, its score, and the second best score (0 if there is none)."""
    ordered = scores.copy()
    ordered.sort()
    second = ordered[:, -2] if scores.shape[1] > 1 else np.zeros(len(scores), scores.dtype)
    return scores.argmax(axis=1), ordered[:, -1], second


class Classifier(ABC):
    """Learns from `examples`, which the model fills and the classifier thins to `max_nodes`.

    Its state must be a deterministic function of the calls to `learn`, `relearn` and
    `self_teach`. `read`, `embed`, `nodes` and `drawing` are called only while there is an example.
    """

    OPTIONS: ClassVar[dict[str, Any]] = {}  # the method's options, with their defaults

    def __init__(self, settings: Settings, examples: Examples) -> None:
        """Raises UserError if an option has a bad value."""
        self.settings = settings
        self.examples = examples

    @abstractmethod
    def learn(self, first: int) -> None:
        """Learn the examples from row `first` on, which are new, as some classes may be.

        Then `examples.keep` at most `max_nodes` rows, with one or more of every class.
        """

    @abstractmethod
    def relearn(self) -> None:
        """Start again from the examples: some (or all) are gone, and classes are renumbered."""

    def self_teach(self, points: Floats, classes: Ints) -> None:  # noqa: B027
        """Learn from the classifier's own predictions, if the method does."""

    def outdate(self, classes: list[int]) -> None:  # noqa: B027
        """Stop believing the examples of these classes, if the method can: they have drifted."""

    @abstractmethod
    def embed(self, points: Floats) -> Floats:
        """Map points to the space of `nodes`: float32, around the origin, safe to square."""

    @abstractmethod
    def read(self, points: Floats) -> Reading: ...

    @property
    @abstractmethod
    def nodes(self) -> Nodes: ...

    @property
    @abstractmethod
    def radius(self) -> float:
        """How far a node's cover reaches."""

    @abstractmethod
    def drawing(self) -> tuple[Floats, Ints]:
        """Return the nodes as points (not embedded), and the edges as pairs of nodes."""

    def held_out(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return these examples' squared distance to the nearest node, and their `support`.

        Both as if the example had not been learned, so far as the method can tell.
        """
        reading = self.read(self.examples.points[rows])
        squared = -reading.closeness
        # A node at no distance is the example itself.
        itself = squared <= 1e-5 * squared_norms(reading.positions)[:, None]
        return np.where(itself, np.inf, squared).min(axis=1), reading.support

    def doubts(self) -> tuple[Floats, Ints]:
        """Return how doubtful each example's label is, from 0 to 1, and its likeliest class."""
        classes = self.examples.classes
        reading = self.read(self.examples.points)
        own = reading.probabilities[np.arange(len(classes)), classes]
        return reading.confidence - own, reading.best

    @abstractmethod
    def state(self) -> Tree: ...

    @abstractmethod
    def restore(self, tree: Tree) -> None:
        """Invert `state`, once the examples are restored. Raises ValueError if it is malformed."""
