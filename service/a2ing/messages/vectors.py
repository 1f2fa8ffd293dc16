"""Vectors between their forms: on the wire, packed for storage, and stacked for the learner."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from a2ing.errors import UserError
from a2ing.learning import MAX_MAGNITUDE
from a2ing.messages.schemas import SparseVector, WireVector

MAX_DIMENSION = 2**24
# The most for which a label request, in JSON, still fits Kafka's default message size.
MAX_VALUES = 25_000

# Little-endian float32 values, or int32 indices with such values.
Vector = bytes | tuple[bytes, bytes]
Matrix = Any  # a float32 array, or a CSR matrix


def pack(vector: WireVector, dimension: int) -> Vector:
    """Check a vector's shape. Its values are checked many at a time, by `value_errors`."""
    if isinstance(vector, SparseVector):
        return _pack_sparse(vector, dimension)
    if dimension > MAX_VALUES:
        raise UserError(f"a vector of more than {MAX_VALUES} features must be sparse")
    if isinstance(vector, bytes):
        if len(vector) != 4 * dimension:
            raise UserError(
                f"the vector has {len(vector)} bytes, but dimension {dimension} needs "
                f"{4 * dimension} (little-endian float32)"
            )
        return vector
    if len(vector) != dimension:
        raise UserError(f"the vector has length {len(vector)}, but the dimension is {dimension}")
    return _pack_values(vector)


def checked(vector: WireVector, dimension: int) -> Vector:
    """Check one vector's shape and values."""
    packed = pack(vector, dimension)
    for cause in value_errors(stack([packed], dimension), [vector]).values():
        raise UserError(cause)
    return packed


def _pack_values(values: list[float]) -> bytes:
    try:
        return struct.pack(f"<{len(values)}f", *values)
    except OverflowError:
        raise UserError(_TOO_LARGE) from None


def _pack_sparse(vector: SparseVector, dimension: int) -> Vector:
    indices, values = vector.indices, vector.values
    if len(indices) != len(values):
        raise UserError(f"the sparse vector has {len(indices)} indices but {len(values)} values")
    if len(indices) > MAX_VALUES:
        raise UserError(f"the sparse vector has {len(indices)} values; the limit is {MAX_VALUES}")
    if indices and not 0 <= min(indices) <= max(indices) < dimension:
        raise UserError(f"a sparse index is outside 0 to {dimension - 1}")
    if len(set(indices)) < len(indices):
        raise UserError("a sparse index is repeated")
    return struct.pack(f"<{len(indices)}i", *indices), _pack_values(values)


_TOO_LARGE = f"the vector holds a value whose magnitude is above the limit of {MAX_MAGNITUDE:g}"
# Magnitudes as bit patterns, which sort as the numbers do, with infinity and NaN above them.
_LARGEST = np.float32(MAX_MAGNITUDE).view(np.uint32)
# A round number ends in a zero byte, which in the wrong byte order makes it smaller than this.
_VANISHING = np.uint32(2**24)
_WRONG_BYTE_ORDER = (
    "the vector's bytes seem to be big-endian, which is Java's default byte order; "
    "send little-endian float32, as with ByteBuffer.order(ByteOrder.LITTLE_ENDIAN)"
)


def value_errors(matrix: Matrix, as_sent: Sequence[WireVector]) -> dict[int, str]:
    """What is wrong with each row that the learner would refuse, or that has swapped bytes."""
    sparse = scipy.sparse.issparse(matrix)
    values = matrix.data if sparse else matrix.ravel()
    magnitudes = values.view(np.uint32) & np.uint32(2**31 - 1)
    largest = magnitudes.max(initial=0)
    magnitudes -= np.uint32(1)  # zero wraps around, out of the minimum's way
    if largest <= _LARGEST and magnitudes.min(initial=_VANISHING) >= _VANISHING:
        return {}

    def first_in_each_row(mask: Any) -> dict[int, float]:
        places = np.flatnonzero(mask)
        starts = matrix.indptr if sparse else np.arange(len(matrix)) * matrix.shape[1]
        rows, first = np.unique(np.searchsorted(starts, places, "right") - 1, return_index=True)
        return dict(zip(rows.tolist(), values[places[first]], strict=True))

    refused = first_in_each_row((magnitudes >= _LARGEST) & (magnitudes < 2**31))
    errors = {row: _value_error(value) for row, value in refused.items()}
    for row in refused | first_in_each_row(magnitudes < _VANISHING):
        if _seems_swapped(as_sent[row], row in refused):
            errors[row] = "; ".join(filter(None, (errors.get(row), _WRONG_BYTE_ORDER)))
    return dict(sorted(errors.items()))


def _seems_swapped(vector: WireVector, is_refused: bool) -> bool:
    """In the other byte order every value is plausible.

    A vector that is valid as it stands must also have no everyday value, which spares
    probabilities that underflow, and a vanishing one that becomes a round number.
    """
    if not isinstance(vector, bytes):
        return False
    sent, swapped = (np.abs(np.frombuffer(vector, order)) for order in ("<f4", ">f4"))
    with np.errstate(invalid="ignore"):
        if not np.all((swapped == 0) | ((swapped > 1e-12) & (swapped <= MAX_MAGNITUDE))):
            return False
    if is_refused:
        return True
    vanishing = swapped[(sent > 0) & (sent.view(np.uint32) < _VANISHING)]
    return not np.any((sent > 1e-3) & (sent < 1e3)) and bool(np.any(vanishing * 16 % 1 == 0))


def _value_error(value: float) -> str:
    if np.isfinite(value):
        return _TOO_LARGE
    return f"the vector holds {'NaN' if np.isnan(value) else 'infinity'}; values must be finite"


def stack(vectors: Sequence[Vector], dimension: int) -> Matrix:
    """One row per vector; sparse if any of them is."""
    if tuple not in set(map(type, vectors)):
        return np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dimension)  # type: ignore[arg-type]
    indices, values = zip(*map(_as_sparse, vectors), strict=True)
    starts = np.cumsum([0, *map(len, values)]) // 4
    parts = (
        np.frombuffer(bytearray().join(values), "<f4"),
        np.frombuffer(bytearray().join(indices), "<i4"),
    )
    matrix = scipy.sparse.csr_array((*parts, starts), shape=(len(vectors), dimension))
    matrix.sort_indices()
    return matrix


def unstack(matrix: Matrix) -> list[Vector]:
    if not scipy.sparse.issparse(matrix):
        return list(map(np.ndarray.tobytes, np.asarray(matrix, "<f4")))
    rows = matrix.tocsr()
    indices, values = rows.indices.astype("<i4"), rows.data.astype("<f4")
    spans = map(slice, rows.indptr[:-1], rows.indptr[1:], strict=True)
    return [(indices[span].tobytes(), values[span].tobytes()) for span in spans]


def to_wire(vector: Vector) -> WireVector:
    if isinstance(vector, bytes):
        return vector
    indices, values = vector
    return SparseVector(
        np.frombuffer(indices, "<i4").tolist(), np.frombuffer(values, "<f4").tolist()
    )


def fits(vector: Vector, dimension: int) -> bool:
    if isinstance(vector, bytes):
        return len(vector) == 4 * dimension
    return bool(np.frombuffer(vector[0], "<i4").max(initial=0) < dimension)


def size(vector: Vector) -> int:
    return len(vector) if isinstance(vector, bytes) else 2 * len(vector[0])


def _as_sparse(vector: Vector) -> tuple[bytes, bytes]:
    if isinstance(vector, tuple):
        return vector
    values = np.frombuffer(vector, "<f4")
    indices = np.flatnonzero(values)
    return indices.astype("<i4").tobytes(), values[indices].tobytes()
