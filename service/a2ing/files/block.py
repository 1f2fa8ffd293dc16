"""Consecutive rows of a file, seen as a table. Each format supplies its own subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from a2ing.errors import UserError
from a2ing.files.cells import show, to_number
from a2ing.files.vectors import Matrix, parse_vector, stack_vectors

T = TypeVar("T")

# Blocks hold whole buffers of the learner, so that results do not depend on the format.
ROW_STEP = 200
_CELLS_PER_BLOCK = 500_000


def rows_per_block(cells_per_row: int) -> int:
    steps = _CELLS_PER_BLOCK // (ROW_STEP * max(cells_per_row, 1))
    return ROW_STEP * min(max(steps, 1), 100)


@dataclass
class Block(ABC):
    """`places` are the rows' line or row numbers; `done` is the share of the file read so far.

    `names` is None without a header. Names past `width` are optional columns, with no position.
    """

    names: Sequence[str] | None
    width: int
    places: Sequence[int]
    done: float
    unit: str = field(default="line", kw_only=True)
    decimal: str = field(default=".", kw_only=True)
    first_index: int | None = field(default=None, kw_only=True)

    @abstractmethod
    def values(self, column: int, limit: int | None = None) -> list[Any]:
        """A column's first cells, as Python values."""

    def cast_numbers(self, columns: Sequence[int]) -> NDArray[np.float32]:
        """Convert many columns at once, or raise to have the cells looked at one by one."""
        return np.array([self.values(column) for column in columns], np.float32).T

    def cast_vectors(self, column: int) -> Matrix:
        """Like `cast_numbers`, for a column whose cells are whole vectors."""
        return np.array(self.values(column), np.float32)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float32]:
        if (X := _attempt(lambda: self.cast_numbers(columns))) is None:
            cells = [self.convert(c, lambda cell: to_number(cell, self.decimal)) for c in columns]
            X = np.array(cells, np.float32).T
        return np.ascontiguousarray(X)

    def vectors(self, column: int, dimension: int | None) -> Matrix:
        if (X := _attempt(lambda: self.cast_vectors(column))) is not None:
            return X
        rows = self.convert(column, lambda cell: parse_vector(cell, dimension))
        for row, vector in enumerate(rows):
            if vector.length != (expected := dimension or rows[0].length):
                problem = f"the vector has {vector.length} values, not {expected}"
                raise self.error(row, column, problem)
        return stack_vectors(rows)

    def convert(self, column: int, function: Callable[[Any], T]) -> list[T]:
        """Apply `function` to each cell of a column, and say where it fails."""
        results: list[T] = []
        cells = self.values(column)
        try:
            for cell in cells:
                results.append(function(cell))
        except (ValueError, OverflowError) as error:
            raise self.error(len(results), column, str(error)) from error
        return results

    def title(self, column: int) -> str:
        return show(self.names[column]) if self.names and self.names[column] else str(column)

    def error(self, row: int, column: int, problem: str) -> UserError:
        return UserError(f"{self.unit} {self.places[row]}, column {self.title(column)}: {problem}")


def _attempt(cast: Callable[[], Matrix]) -> Matrix | None:
    try:
        X = cast()
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        return None
    return X if X.ndim == 2 else None
