"""Cells that hold a whole vector: a list of numbers, or sparse `{indices, values}`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from a2ing.files.cells import is_blank, show, to_number

# A 2-D float32 array, or a scipy.sparse.csr_array.
Matrix: TypeAlias = Any


class Vector(NamedTuple):
    length: int
    values: NDArray[np.float32]
    indices: list[int] | None = None


def parse_vector(cell: Any, dimension: int | None) -> Vector:
    if is_blank(cell):
        raise ValueError("the vector is missing")
    if isinstance(cell, str):
        try:
            cell = msgspec.json.decode(cell)
        except msgspec.DecodeError:
            raise ValueError(f"{show(cell)} is not a JSON list of numbers") from None
    if not isinstance(cell, dict):
        values = _numbers(cell)
        return Vector(len(values), values)
    if dimension is None:
        raise ValueError("a sparse vector does not tell its length; give --dimension")
    indices, values = cell.get("indices"), _numbers(cell.get("values"))
    if not isinstance(indices, list) or len(indices) != len(values):
        raise ValueError("a sparse vector needs as many indices as values")
    if not all(type(index) is int and 0 <= index < dimension for index in indices):
        raise ValueError(f"sparse indices must be whole numbers from 0 to {dimension - 1}")
    if len(set(indices)) < len(indices):
        raise ValueError("a sparse index is repeated")
    return Vector(dimension, values, indices)


def stack_vectors(rows: Sequence[Vector]) -> Matrix:
    """Sparse if any row is."""
    if all(row.indices is None for row in rows):
        return np.stack([row.values for row in rows])
    import scipy.sparse

    length = rows[0].length
    indices = [np.arange(length) if row.indices is None else row.indices for row in rows]
    parts = (
        np.concatenate([row.values for row in rows]),
        np.concatenate(indices).astype(np.int64),
        np.cumsum([0, *map(len, indices)]),
    )
    return scipy.sparse.csr_array(parts, shape=(len(rows), length))


def _numbers(cell: Any) -> NDArray[np.float32]:
    try:
        return np.array(msgspec.convert(cell, list[float]), np.float32)
    except msgspec.ValidationError:
        if not isinstance(cell, list):
            raise ValueError(f"{show(cell)} is not a list of numbers") from None
        return np.array([to_number(value) for value in cell], np.float32)
