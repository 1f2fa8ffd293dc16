"""What the evaluation needs of a model. `Learner` and the baselines all have this shape."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from a2ing.learning import Learner

Features = Any  # a 2-D array or a SciPy CSR matrix
Labels = NDArray[Any]
Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]

Progress = Callable[[int], None]
"""Called with the number of rows just finished."""


class Observation(Protocol):
    """It may also have a mask `sure` and a list of `sightings`, as a `Learner`'s has."""

    @property
    def label(self) -> Labels: ...
    @property
    def confidence(self) -> Floats: ...
    @property
    def novel(self) -> Flags: ...
    @property
    def ask(self) -> Flags: ...


class Model(Protocol):
    def observe(self, X: Features) -> Observation: ...
    def teach(self, X: Features, labels: Labels) -> object: ...
    def predict(self, X: Features) -> Labels: ...


def teach_rows(model: Model, X: Features, rows: Rows, labels: Labels) -> None:
    """A `Learner` gets a key for each row, or it would take an equal row for a correction."""
    if isinstance(model, Learner):
        model.teach(X[rows], labels, keys=rows)
    else:
        model.teach(X[rows], labels)


def no_progress(rows: int) -> None:
    pass


def batches(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
