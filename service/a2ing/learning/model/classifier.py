"""What a method's classifier must do. Everything else is shared by all methods."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from a2ing.learning.arrays import Bools, Floats, Ints
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.graph import Graph
from a2ing.learning.settings import ModelSettings
from a2ing.storage import Tree


class Reading(NamedTuple):
    """A classifier's view of some rows."""

    positions: Floats  # the rows in the classifier's space
    gap: Floats  # the squared distance to the nearest labelled centre
    probabilities: Floats  # rows x classes
    best: Ints
    confidence: Floats
    margin: Floats  # the best class's lead, from 0 to about 1
    support: Floats  # the labels' vote for the best class: about 1 among them, and lower away

    def only(self, rows: Ints | Bools) -> Reading:
        return Reading(*(column[rows] for column in self))  # type: ignore[arg-type]

    @classmethod
    def join(cls, parts: list[Reading]) -> Reading:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def top_two(scores: Floats) -> tuple[Ints, Floats, Floats]:
    """Return each row's best column, its score, and the second best score (0 if there is none)."""
    ordered = scores.copy()
    ordered.sort()
    second = ordered[:, -2] if scores.shape[1] > 1 else np.zeros(len(scores), scores.dtype)
    return scores.argmax(axis=1), ordered[:, -1], second


class Scorer(Protocol):
    def embed(self, points: Floats) -> Floats:
        """Map points to positions: float32, around the origin, and safe to square."""

    def read(self, points: Floats) -> Reading: ...


class Classifier(ABC):
    """Learns from the model's examples and graph, and changes neither.

    Its state must be a deterministic function of the calls to it. Only `learn`, `relearn`,
    `state` and `restore` are called while there is no example.
    """

    OPTIONS: ClassVar[dict[str, Any]] = {}  # the method's options, with their defaults

    def __init__(self, settings: ModelSettings, examples: Examples, graph: Graph) -> None:
        """Raises UserError if an option has a bad value."""
        self.settings, self.examples, self.graph = settings, examples, graph

    @abstractmethod
    def learn(self, first: int) -> None:
        """Learn the examples from row `first` on, which are new, as some classes may be."""

    @abstractmethod
    def relearn(self, kept: Bools, changed: Ints) -> None:
        """Only the `kept` examples remain, the keys `changed` were corrected or retracted, and
        the classes have new numbers."""

    def self_teach(self, points: Floats, classes: Ints) -> None:  # noqa: B027
        """Learn from the classifier's own predictions, if the method does."""

    def outdate(self, classes: list[int], key: int, before: int) -> None:  # noqa: B027
        """The answer `key` shows that these classes have drifted since the example `before`."""

    @property
    def outdated(self) -> Bools:
        """Marks the examples that are distrusted for that."""
        return np.zeros(len(self.examples), bool)

    def adapt_space(self) -> None:  # noqa: B027
        """Fit the space to the graph too, if the method does and the graph has grown."""

    def spread_labels(self) -> None:  # noqa: B027
        """Let the unlabelled nodes vote, if the method does."""

    def outvotes(self, first: int) -> bool:
        """Whether the unlabelled nodes overrule one of the examples from row `first` on."""
        return False

    @property
    @abstractmethod
    def scorer(self) -> Scorer:
        """Valid until the next change."""

    def frozen(self) -> Scorer:
        """A scorer that later changes leave alone."""
        return self.scorer

    @property
    @abstractmethod
    def space(self) -> object:
        """Is replaced by another object whenever positions change."""

    @abstractmethod
    def held_out(self, rows: Ints) -> Reading:
        """Read these examples as if each had not been learned, so far as the method can tell."""

    @abstractmethod
    def doubts(self) -> tuple[Floats, Ints]:
        """Return how doubtful each example's label is, from 0 to 1, and its likeliest class."""

    @property
    @abstractmethod
    def centre_count(self) -> int:
        """How many labelled points a prediction is compared with."""

    @property
    def radius(self) -> float:
        """How far a labelled node's cover reaches: to the nearest, for nine nodes in ten."""
        rows = np.arange(len(self.examples))[-500:]
        return float(np.quantile(self.held_out(rows).gap, 0.9, method="lower") ** 0.5)

    def drawing(self) -> tuple[Floats, Ints, Ints]:
        """Return the labelled nodes as points, their classes, and the edges as pairs of them."""
        nodes = self.graph.nodes
        rows = np.flatnonzero(nodes.labelled)[-self.settings.max_nodes :]
        numbers = np.full(len(nodes) + 1, -1)
        numbers[rows] = np.arange(len(rows))
        ends = numbers[nodes.neighbours[rows, :2]]
        edges = np.column_stack([np.arange(len(rows)).repeat(2), ends.ravel()])
        edges = np.unique(np.sort(edges[edges[:, 1] >= 0], axis=1), axis=0)
        return self.graph.points(rows), self.examples.classes[nodes.examples[rows]], edges

    @abstractmethod
    def state(self) -> Tree: ...

    @abstractmethod
    def restore(self, tree: Tree) -> None:
        """Invert `state`, once the examples are restored. Raises ValueError if it is malformed."""

    @abstractmethod
    def adopt(self, tree: Tree) -> None:
        """Like `restore`, for what the classifier stored in format 1."""
