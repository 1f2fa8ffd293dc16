"""Every label in force, oldest first."""

import numpy as np

from a2ing.learning.arrays import NO_ROWS, Bools, Floats, Ints, Labels, stored_indices
from a2ing.learning.inputs import (
    Vectors,
    as_points,
    fingerprints,
    no_vectors,
    restore_vectors,
    stack,
    vectors_state,
)
from a2ing.storage import Tree

MAX_LABELS = 200_000


class Examples:
    """Row i has `keys[i]`, `vectors[i]`, that vector's hash `prints[i]`, and a label.

    The label is `names[classes[i]]`. No row is ever written to, so arrays need no copying.
    """

    def __init__(self, dimension: int, metric: str) -> None:
        self.metric = metric
        self.keys: Ints = NO_ROWS
        self.prints: Ints = NO_ROWS
        self.classes: Ints = NO_ROWS
        self.names: Labels = np.empty(0, object)
        self.vectors: Vectors = no_vectors(dimension)
        self.width: int = self.points(NO_ROWS).shape[1]
        self._buffer = self.vectors  # with room to grow
        self._row_of: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def labels(self) -> Labels:
        return self.names[self.classes]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.classes, minlength=len(self.names))

    def points(self, rows: Ints | slice) -> Floats:
        return as_points(self.vectors[rows], self.metric)

    def rows(self, keys: Ints) -> Ints:
        """Return each key's row, or -1."""
        return np.array([self._row_of.get(key, -1) for key in keys.tolist()], np.int64)

    def numbers(self, labels: list[str]) -> Ints:
        """Return each label's class, or -1 if there is no such class."""
        number = {name: index for index, name in enumerate(self.names.tolist())}
        return np.array([number.get(label, -1) for label in labels], np.int64)

    def append(self, keys: Ints, vectors: Vectors, labels: list[str]) -> None:
        first, size = len(self), len(self) + len(keys)
        self._row_of.update(zip(keys.tolist(), range(first, size), strict=True))
        self.classes = np.concatenate([self.classes, self._enrol(labels)])
        self.keys = np.concatenate([self.keys, keys])
        self.prints = np.concatenate([self.prints, fingerprints(vectors)])
        if not isinstance(vectors, np.ndarray):
            self.vectors = stack([self.vectors, vectors])
            return
        if size > len(self._buffer):
            self._buffer = np.empty((size + size // 2, vectors.shape[1]), np.float32)
            self._buffer[:first] = self.vectors
        self._buffer[first:size] = vectors
        self.vectors = self._buffer[:size]

    def relabel(self, rows: Ints, labels: list[str]) -> None:
        self.classes = self.classes.copy()
        self.classes[rows] = self._enrol(labels)

    def keep(self, kept: Bools) -> None:
        """Drop the other rows. Class numbers stay as they are."""
        self.keys, self.prints = self.keys[kept], self.prints[kept]
        self.classes = self.classes[kept]
        self._hold(self.vectors[kept])

    def drop_empty_classes(self) -> Ints:
        """Returns each old class's new number, or -1."""
        used = self.counts > 0
        numbers = np.where(used, used.cumsum() - 1, -1)
        self.names, self.classes = self.names[used], numbers[self.classes]
        return numbers

    def state(self) -> Tree:
        tree = {"keys": self.keys, "classes": self.classes, "names": self.names.tolist()}
        return tree | vectors_state(self.vectors)

    def restore(self, tree: Tree) -> None:
        self.keys = stored_indices(tree, "keys", 2**63, None)
        self.names = np.array([str(name) for name in tree["names"]], object)
        self.classes = stored_indices(tree, "classes", len(self.names), len(self))
        self._hold(restore_vectors(tree, self.vectors.shape[1]))
        if self.vectors.shape[0] != len(self) or not self.counts.all():
            raise ValueError("the vectors or the classes do not match the keys")
        self.prints = fingerprints(self.vectors)

    def _hold(self, vectors: Vectors) -> None:
        self._buffer = self.vectors = vectors
        self._row_of = {key: row for row, key in enumerate(self.keys.tolist())}

    def _enrol(self, labels: list[str]) -> Ints:
        """New classes take the next numbers, and the others keep theirs."""
        number = {name: index for index, name in enumerate(self.names.tolist())}
        classes = [number.setdefault(label, len(number)) for label in labels]
        self.names = np.array(list(number), object)
        return np.array(classes, np.int64)
