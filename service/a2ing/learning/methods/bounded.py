"""What the published classifiers share: they learn from a training set of at most `max_nodes`."""

import copy
from abc import abstractmethod

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, Labels, blocks, stored
from a2ing.learning.model.classifier import Classifier, Reading, Scorer
from a2ing.learning.model.examples import Examples
from a2ing.learning.model.graph import Graph
from a2ing.learning.settings import ModelSettings
from a2ing.storage import Tree

LESSON = 256  # examples learned at a time


class TrainingSet:
    """The examples that a classifier still learns from, with the model's class numbers."""

    def __init__(self, examples: Examples, rows: Ints = NO_ROWS) -> None:
        self.keys, self.classes = examples.keys[rows], examples.classes[rows]
        self.points: Floats = examples.points(rows)
        self.names: Labels = examples.names[: self.classes.max(initial=-1) + 1]

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.classes, minlength=len(self.names))

    def append(self, other: TrainingSet) -> None:
        self.keys = np.concatenate([self.keys, other.keys])
        self.classes = np.concatenate([self.classes, other.classes])
        self.points = np.concatenate([self.points, other.points])
        self.names = max(self.names, other.names, key=len)

    def keep(self, kept: Bools) -> None:
        self.keys, self.classes, self.points = (
            self.keys[kept],
            self.classes[kept],
            self.points[kept],
        )


class BoundedClassifier(Classifier):
    def __init__(self, settings: ModelSettings, examples: Examples, graph: Graph) -> None:
        super().__init__(settings, examples, graph)
        self.training = TrainingSet(examples)

    @abstractmethod
    def train(self, first: int) -> None:
        """Learn the training set from row `first` on, and then thin it to `max_nodes`."""

    @abstractmethod
    def retrain(self) -> None:
        """Start again from the training set: some or all of it is gone, or has other classes."""

    @abstractmethod
    def embed(self, points: Floats) -> Floats: ...

    @abstractmethod
    def read(self, points: Floats) -> Reading: ...

    @abstractmethod
    def own_state(self) -> Tree: ...

    @abstractmethod
    def restore_own(self, tree: Tree) -> None: ...

    def learn(self, first: int) -> None:
        self._feed(np.arange(first, len(self.examples)))

    def relearn(self, kept: Bools, changed: Ints) -> None:
        examples = self.examples
        rows = examples.rows(self.training.keys)
        rows = rows[rows >= 0]
        whole = len(np.unique(examples.classes[rows])) == len(examples.names)
        self.training = TrainingSet(examples, rows if whole else NO_ROWS)
        self.retrain()
        if not whole:
            # Classes must first come in the order of their numbers.
            firsts = np.unique(examples.classes, return_index=True)[1]
            self._feed(np.concatenate([firsts, np.delete(np.arange(len(examples)), firsts)]))

    @property
    def scorer(self) -> Scorer:
        return self

    def frozen(self) -> Scorer:
        shared: dict[int, object] = {id(self.examples): self.examples, id(self.graph): self.graph}
        return copy.deepcopy(self, shared | {id(self.training): copy.copy(self.training)})

    def state(self) -> Tree:
        return {"keys": self.training.keys, "own": self.own_state()}

    def restore(self, tree: Tree) -> None:
        rows = self.examples.rows(stored(tree, "keys", np.int64, None))
        self.training = TrainingSet(self.examples, rows)
        if (rows < 0).any() or np.count_nonzero(self.training.counts) < len(self.examples.names):
            raise ValueError("the training set does not match the examples")
        self.restore_own(tree["own"])

    def adopt(self, tree: Tree) -> None:
        self.restore({"keys": self.examples.keys, "own": tree})

    def _feed(self, rows: Ints) -> None:
        for part in blocks(len(rows), LESSON):
            first = len(self.training)
            self.training.append(TrainingSet(self.examples, rows[part]))
            self.train(first)
