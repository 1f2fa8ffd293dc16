"""Consecutive rows of a file, in any format, seen as a table."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from a2ing.encoders.paths import look_up
from a2ing.errors import UserError
from a2ing.files.cells import is_missing, show, to_number
from a2ing.files.vectors import Matrix, parse_vector, stack_vectors

# Blocks hold whole buffers of the learner, so that results do not depend on the format.
ROW_STEP = 200
_CELLS_PER_BLOCK = 500_000
GAPS_NEED_FIELDS = "a model made with --encoder fields allows gaps"


def rows_per_block(cells_per_row: int) -> int:
    steps = _CELLS_PER_BLOCK // (ROW_STEP * max(cells_per_row, 1))
    return ROW_STEP * min(max(steps, 1), 100)


@dataclass
class Block:
    """`column(n)` is a sequence of cells or an array; a matrix is a column of vectors.

    `names` is None without a header, and names past `width` have no position. `places` are the
    rows' line or row numbers, and `done` is the share of the file read so far. With `open_ended`,
    as in JSON, a column that is absent counts as empty.
    """

    names: Sequence[str] | None
    width: int
    column: Callable[[int], Any]
    places: Sequence[int]
    done: float
    unit: str = field(default="line", kw_only=True)
    decimal: str = field(default=".", kw_only=True)
    first_index: int | None = field(default=None, kw_only=True)
    open_ended: bool = field(default=False, kw_only=True)

    def values(self, column: int, limit: int | None = None) -> list[Any]:
        """A column's first cells, as Python values."""
        cells = self.column(column)[:limit]
        if hasattr(cells, "tolil"):
            rows = cells.tolil()
            return [{"indices": i, "values": v} for i, v in zip(rows.rows, rows.data, strict=True)]
        return cells.tolist() if isinstance(cells, np.ndarray) else list(cells)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float32]:
        with suppress(ValueError, TypeError, OverflowError, AttributeError):
            raw = [*map(self.column, columns)]
            if self.decimal == ",":
                raw = [[cell.replace(".", "?").replace(",", ".") for cell in each] for each in raw]
            if (X := np.array(raw, np.float32)).ndim == 2:
                return np.ascontiguousarray(X.T)
        # Cell by cell, more is understood, and what is not gets its line.
        cells = [self.convert(column, self._number) for column in columns]
        return np.ascontiguousarray(np.array(cells, np.float32).T)

    def vectors(self, column: int, dimension: int | None) -> Matrix:
        cells = self.column(column)
        if getattr(cells, "ndim", 1) == 2 and cells.dtype.kind in "biuf":
            return cells.astype(np.float32, copy=False)
        rows = self.convert(column, lambda cell: parse_vector(cell, dimension, self.decimal))
        for row, vector in enumerate(rows):
            if vector.length != (expected := dimension or rows[0].length):
                problem = f"the vector has {vector.length} values, not {expected}"
                raise self.error(row, column, problem)
        return stack_vectors(rows)

    def convert[T](
        self, column: int, function: Callable[[Any], T], limit: int | None = None
    ) -> list[T]:
        """Apply `function` to each cell of a column, and say where it fails."""
        results: list[T] = []
        cells = self.values(column, limit)
        try:
            for cell in cells:
                results.append(function(cell))
        except (ValueError, OverflowError) as error:
            raise self.error(len(results), column, str(error)) from error
        return results

    def select(self, names: Sequence[str] | None, width: int) -> Self:
        """The same rows under these names, of which `a.b` may lie within the objects of `a`."""
        own = self.names or ()
        if not self.open_ended and (width != self.width or {*own} != {*(names or ())[:width]}):
            raise UserError(f"{self.unit} {self.places[0]}: the columns are not the first file's")
        if not names:
            return self
        positions = {name: position for position, name in enumerate(own)}

        def column(position: int) -> Any:
            in_place = position < len(own) and own[position] == names[position]
            return self.column(position) if in_place else self._named(names[position], positions)

        return dataclasses.replace(self, names=names, width=width, column=functools.cache(column))

    def _named(self, name: str, positions: dict[str, int]) -> Any:
        if name in positions:
            return self.column(positions[name])
        parent = next((other for other in positions if name.startswith(f"{other}.")), None)
        if parent is None:
            return [None] * len(self.places)
        path, cells = name.removeprefix(f"{parent}."), self.column(positions[parent])
        return [look_up(cell, path) if isinstance(cell, dict) else None for cell in cells]

    def _number(self, cell: Any) -> float:
        try:
            return to_number(cell, self.decimal)
        except ValueError as error:
            raise (
                ValueError(f"{error}; {GAPS_NEED_FIELDS}") if is_missing(cell) else error
            ) from None

    def title(self, column: int) -> str:
        return show(self.names[column]) if self.names and self.names[column] else str(column)

    def error(self, row: int, column: int, problem: str) -> UserError:
        if row == 0 and not self.names and self.unit.endswith("line"):
            problem += "; if this row is not a record, give --header or --skip-rows"
        return UserError(f"{self.unit} {self.places[row]}, column {self.title(column)}: {problem}")
