"""The labelled records that a model holds, oldest first."""

import numpy as np
import scipy

from a2ing.learning.arrays import Bools, Floats, Ints, Labels, stored, stored_indices
from a2ing.learning.inputs import MAX_WIDTH, Vectors, as_points, as_stored, check_vectors
from a2ing.learning.labels import normalise_label
from a2ing.storage import Tree


class Examples:
    """Row i has `keys[i]`, `vectors[i]`, `points[i]` and the label `names[classes[i]]`.

    Arrays are replaced, never written to, so they can be kept without a copy.
    """

    def __init__(self, dimension: int, metric: str) -> None:
        self._metric = metric
        self.keys: Ints = np.empty(0, np.int64)
        self.classes: Ints = np.empty(0, np.int64)
        self.names: Labels = np.empty(0, object)
        self.vectors: Vectors = as_stored(scipy.sparse.csr_array((0, dimension), dtype=np.float32))
        self.points: Floats = as_points(self.vectors, metric)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def labels(self) -> Labels:
        return self.names[self.classes]

    @property
    def counts(self) -> Ints:
        return np.bincount(self.classes, minlength=len(self.names))

    def numbers(self, labels: list[str]) -> Ints:
        """Return each label's class, or -1 if there is no such class."""
        number = {name: index for index, name in enumerate(self.names.tolist())}
        return np.array([number.get(label, -1) for label in labels], np.int64)

    def append(self, keys: Ints, vectors: Vectors, labels: list[str]) -> None:
        """Add rows. New classes take the next numbers, and the others keep theirs."""
        number = {name: index for index, name in enumerate(self.names.tolist())}
        classes = [number.setdefault(label, len(number)) for label in labels]
        self.names = np.array(list(number), object)
        self.classes = np.concatenate([self.classes, np.array(classes, np.int64)])
        self.keys = np.concatenate([self.keys, keys])
        shared = self.points is self.vectors
        if scipy.sparse.issparse(self.vectors):
            self.vectors = scipy.sparse.vstack([self.vectors, vectors], format="csr")
        else:
            self.vectors = np.concatenate([self.vectors, vectors])
        if shared:
            self.points = self.vectors
        else:
            self.points = np.concatenate([self.points, as_points(vectors, self._metric)])

    def keep(self, kept: Bools) -> None:
        """Drop the other rows. Class numbers stay as they are."""
        shared = self.points is self.vectors
        self.keys, self.classes = self.keys[kept], self.classes[kept]
        self.vectors = self.vectors[kept]
        self.points = self.vectors if shared else self.points[kept]

    def rename(self, old: str, new: str) -> None:
        is_old, is_new = self.names == old, self.names == new
        if is_new.any():
            self.classes = np.where(is_old[self.classes], is_new.argmax(), self.classes)
        else:
            self.names = np.where(is_old, np.array(new, object), self.names)

    def drop_empty_classes(self) -> None:
        used, self.classes = np.unique(self.classes, return_inverse=True)
        self.names = self.names[used]

    def state(self) -> Tree:
        tree: Tree = {"keys": self.keys, "classes": self.classes, "names": self.names.tolist()}
        if not scipy.sparse.issparse(self.vectors):
            return tree | {"vectors": self.vectors}
        return tree | {
            "values": self.vectors.data,
            "columns": self.vectors.indices.astype(np.int32),
            "starts": self.vectors.indptr.astype(np.int64),
        }

    def restore(self, tree: Tree) -> None:
        dimension = self.vectors.shape[1]
        self.keys = stored_indices(tree, "keys", 2**63, None)
        self.names = np.array([normalise_label(name) for name in tree["names"]], object)
        self.classes = stored_indices(tree, "classes", len(self.names), len(self))
        if dimension > MAX_WIDTH:
            values = stored(tree, "values", np.float32, None)
            columns = stored(tree, "columns", np.int32, len(values))
            starts = stored_indices(tree, "starts", len(values) + 1, len(self) + 1)
            vectors = scipy.sparse.csr_array(
                (values, columns, starts), shape=(len(self), dimension)
            )
            vectors.check_format()
        else:
            vectors = stored(tree, "vectors", np.float32, len(self), dimension)
        self.vectors = check_vectors(vectors, dimension)
        self.points = as_points(self.vectors, self._metric)
