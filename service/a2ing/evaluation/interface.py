"""What the evaluation needs of a model. `Learner` and the baselines all have this shape."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Features = Any  # a 2-D array or a SciPy CSR matrix
Labels = NDArray[Any]
Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]

Progress = Callable[[int], None]
"""Called with the number of rows just finished."""


class Observation(Protocol):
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


def no_progress(rows: int) -> None:
    pass


def batches(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
