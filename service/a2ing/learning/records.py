"""From whatever a caller passes to checked vectors, and to the keys that labels get by default."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from a2ing import encoders
from a2ing.errors import UserError
from a2ing.learning.arrays import Ints
from a2ing.learning.inputs import Matrix, Vectors, check_vectors
from a2ing.learning.model.examples import MAX_LABELS, Examples
from a2ing.learning.settings import ModelSettings


class Vectoriser:
    """`columns` are the names of the first table that the model took, in their order."""

    def __init__(self, settings: ModelSettings, columns: list[str] | None = None) -> None:
        self.settings, self.columns = settings, columns

    @cached_property
    def encoder(self) -> encoders.Encoder:
        """Loaded on first use: a sentence model is large, and many readers never need it."""
        settings = self.settings
        return encoders.load(
            settings.encoder, settings.fields, settings.dimension, settings.encoder_digest
        )

    def vectors(self, X: Matrix) -> Vectors:
        if self.settings.encoder != "vector" and not _is_matrix(X):
            X = self.encoder.encode(X)
        elif (names := column_names(X)) and self.columns and names != self.columns:
            if sorted(names) != sorted(self.columns) or len(set(names)) < len(names):
                raise UserError(_describe_difference(names, self.columns))
            X = np.asarray(X)[:, [names.index(name) for name in self.columns]]
        return check_vectors(X, self.settings.dimension)


def column_names(X: Any) -> list[str] | None:
    """A table's column names, unless they are only numbers that stand for positions."""
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))
    return [str(name) for name in names] if any(isinstance(name, str) for name in names) else None


def default_keys(prints: Ints, examples: Examples) -> tuple[Ints, Ints]:
    """Return keys for the rows of one call, and the held keys that these replace.

    A key is the vector's hash. Equal vectors in one call are all evidence, so they count on from
    it. Together they replace all that an earlier call said of that vector.
    """
    seen: Counter[int] = Counter()
    keys = prints.copy()
    for row, key in enumerate(prints.tolist()):
        keys[row] += seen[key]
        seen[key] += 1
    steps = examples.keys - examples.prints
    earlier = np.flatnonzero((steps > 0) & (steps < MAX_LABELS))
    earlier = earlier[np.isin(examples.prints[earlier], prints)]
    return keys, np.setdiff1d(examples.keys[earlier], keys)


def _is_matrix(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.dtype.kind in "biuf"
    return bool(scipy.sparse.issparse(X))


def _describe_difference(names: list[str], columns: list[str]) -> str:
    lacking = [name for name in columns if name not in names]
    surplus = [name for name in names if name not in columns]
    return (
        "the table's columns are not those that the model learned from: "
        f"it lacks {lacking[:5] or 'none'} and adds {surplus[:5] or 'none'}"
    )
