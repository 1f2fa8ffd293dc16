"""Cells that hold a whole vector: a list, sparse `{indices, values}`, or either as text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from a2ing.files.cells import is_blank, is_number, is_numeric, show, to_number
from a2ing.messages.vectors import MAX_DIMENSION

# A 2-D float32 array, or a scipy.sparse.csr_array.
type Matrix = Any

# What Python and R print around the numbers, as in array([np.float32(1)], dtype=object).
_CALL = re.compile(r"\b(\w+\.)?(array|tensor|list|c|\w+Vector|float\d*|u?int\d*)\(|,\s*\w+=[^)]*")
_BRACKETS = str.maketrans(dict.fromkeys("[](){}'\"", " "))
_NEXT_LIST = re.compile(r"\][\s,]*\[")
_LONG_LIST = 8


class ParsedVector(NamedTuple):
    length: int
    values: NDArray[np.float32]
    indices: list[int] | None = None


def is_vector(cell: Any) -> bool:
    """Whether the cell is meant as a vector. Generous, so a bad one is refused, not dropped."""
    if isinstance(cell, dict):
        return {"indices", "values"} <= cell.keys()
    if isinstance(cell, list):
        return bool(cell) and (is_numeric(cell[0]) or isinstance(cell[0], list))
    if not isinstance(cell, str) or not (text := cell.strip()[:1000]):
        return False
    items = [item.strip() for item in _items(text)[:_LONG_LIST]]
    numbers = [item for item in items if is_number(item.replace(",", ".")) or item == "..."]
    if text[0] == "[" or text.endswith("])"):
        return bool(numbers)
    if text[0] in "({" or _CALL.match(text):
        return len(numbers) > 1 or ('"indices"' in text or '"values"' in text)
    # Without brackets, a few whole numbers are more likely an amount, a date or a code.
    decimals = sum("." in item or "," in item for item in numbers)
    return numbers == items and (decimals > 1 or len(items) == _LONG_LIST)


def parse_vector(cell: Any, dimension: int | None, decimal: str = ".") -> ParsedVector:
    if is_blank(cell):
        raise ValueError("the vector is missing")
    if isinstance(cell, str):
        cell = _parse_text(cell)
    # Spark ML's vectors are all structs: a dense one has no indices, and a sparse one a size.
    if isinstance(cell, dict) and cell.get("indices", ()) is None:
        cell = cell.get("values")
    if not isinstance(cell, dict):
        values = _numbers(cell, decimal)
        return ParsedVector(len(values), values)
    if type(cell.get("size")) is int and 0 < cell["size"] <= MAX_DIMENSION:
        dimension = cell["size"]
    if dimension is None:
        raise ValueError("a sparse vector does not tell its length; give --dimension")
    indices, values = cell.get("indices"), _numbers(cell.get("values"), decimal)
    if not isinstance(indices, list) or len(indices) != len(values):
        raise ValueError("a sparse vector needs as many indices as values")
    if not all(type(index) is int and 0 <= index < dimension for index in indices):
        raise ValueError(f"sparse indices must be whole numbers from 0 to {dimension - 1}")
    if len(set(indices)) < len(indices):
        raise ValueError("a sparse index is repeated")
    return ParsedVector(dimension, values, indices)


def stack_vectors(rows: Sequence[ParsedVector]) -> Matrix:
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


def stack_matrices(parts: Sequence[Matrix]) -> Matrix:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    import scipy.sparse

    return scipy.sparse.vstack([*map(scipy.sparse.csr_array, parts)], "csr")


def _parse_text(text: str) -> Any:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text)
    if "..." in text:
        raise ValueError("the vector was shortened with ... when it was saved; save it as a list")
    if _NEXT_LIST.search(text) or text.count("[") != text.count("]"):
        raise ValueError(f"{show(text)} is not one whole list of numbers")
    return _items(text)


def _items(text: str) -> list[str]:
    bare = (_CALL.sub("", text) if "(" in text else text).translate(_BRACKETS).strip(", \n")
    return bare.split(next((separator for separator in ";|," if separator in bare), None))


def _numbers(cell: Any, decimal: str) -> NDArray[np.float32]:
    # A model that encodes one text at a time gives a batch of one.
    while isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list):
        cell = cell[0]
    if not isinstance(cell, list):
        raise ValueError(f"{show(cell)} is not a list of numbers")
    with suppress(ValueError, TypeError):
        if (values := np.array(cell, np.float32)).ndim == 1:
            return values
    return np.array([to_number(value, decimal) for value in cell], np.float32)
