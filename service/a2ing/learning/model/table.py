"""Immutable tables, whose columns are arrays with one entry per row."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from a2ing.learning.arrays import Bools, Ints, stored
from a2ing.storage import Tree


@dataclass(frozen=True, eq=False)
class Table:
    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def state(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def only(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, **{name: column[rows] for name, column in self.state().items()})

    def plus(self, other: Self) -> Self:
        return replace(
            self,
            **{
                name: np.concatenate([column, getattr(other, name)], dtype=column.dtype)
                for name, column in self.state().items()
            },
        )

    def updated(self, rows: Ints | Bools, **values: Any) -> Self:
        columns = {name: getattr(self, name).copy() for name in values}
        for name, column in columns.items():
            column[rows] = values[name]
        return replace(self, **columns)

    def restored(self, tree: Tree) -> Self:
        """Read a table with columns of the same types and widths as this one's."""
        size = len(tree[fields(self)[0].name])
        return replace(
            self,
            **{
                name: stored(tree, name, column.dtype.type, size, *column.shape[1:])
                for name, column in self.state().items()
            },
        )
