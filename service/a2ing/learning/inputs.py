"""The door: checks what callers pass, and turns it into the points that methods work on.

*Vectors* are the caller's rows as float32, sparse if they are wider than `MAX_WIDTH`.
*Points* are always dense: wide vectors are folded, and the cosine metric sets unit length.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy  # its parts load on first use, which commands that learn nothing are spared

from a2ing.errors import UserError
from a2ing.learning.arrays import Floats, Ints, blocks, stored, stored_indices
from a2ing.storage import Tree

MAX_MAGNITUDE = 1e15
MAX_WIDTH = 4096

Matrix = Any  # anything that NumPy reads as a 2-D array, or a SciPy sparse matrix
Vectors = Any  # a float32 ndarray or csr_array

_LIMIT = np.float32(MAX_MAGNITUDE)


def check_vectors(X: Matrix, dimension: int | None) -> Vectors:
    """Refuse what cannot be learned from. Sparse input stays sparse, for the caller to slice."""
    if not isinstance(X, np.ndarray) and scipy.sparse.issparse(X):
        if X.ndim != 2 or X.dtype.kind not in "biuf":
            raise UserError("a sparse X must be a 2-D matrix of real numbers")
        with np.errstate(over="ignore"):
            vectors = scipy.sparse.csr_array(X, dtype=np.float32, copy=True)
        vectors.sum_duplicates()
        values = vectors.data
    else:
        vectors = values = _as_dense(X, dimension)
    if dimension not in (None, vectors.shape[1]):
        raise UserError(f"rows have {vectors.shape[1]} features, but the model takes {dimension}")
    # The sum of squares is the quickest proof that all is well.
    if not (
        np.vdot(values, values) < MAX_MAGNITUDE**2 or max(values.max(), -values.min()) <= _LIMIT
    ):
        raise UserError(_describe_bad_value(vectors))
    return vectors


def as_stored(vectors: Vectors) -> Vectors:
    """Give one form to equal vectors, however they came: sparse if wide, dense if not."""
    if vectors.shape[1] > MAX_WIDTH:
        compressed = scipy.sparse.csr_array(vectors, copy=True)
        compressed.eliminate_zeros()
        return compressed
    return vectors if isinstance(vectors, np.ndarray) else vectors.toarray()


def no_vectors(dimension: int) -> Vectors:
    if dimension > MAX_WIDTH:
        return scipy.sparse.csr_array((0, dimension), dtype=np.float32)
    return np.empty((0, dimension), np.float32)


def stack(parts: list[Vectors]) -> Vectors:
    """Put stored vectors end to end."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return scipy.sparse.vstack(parts, format="csr")


def vectors_state(vectors: Vectors) -> Tree:
    if isinstance(vectors, np.ndarray):
        return {"vectors": vectors}
    return {
        "values": vectors.data,
        "columns": vectors.indices.astype(np.int32),
        "starts": vectors.indptr.astype(np.int64),
    }


def restore_vectors(tree: Tree, dimension: int) -> Vectors:
    if dimension <= MAX_WIDTH:
        return check_vectors(stored(tree, "vectors", np.float32, None, dimension), dimension)
    values = stored(tree, "values", np.float32, None)
    columns = stored(tree, "columns", np.int32, len(values))
    starts = stored_indices(tree, "starts", len(values) + 1, None)
    vectors = scipy.sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, dimension))
    vectors.check_format()
    return check_vectors(vectors, dimension)


def as_points(vectors: Vectors, metric: str) -> Floats:
    if vectors.shape[1] > MAX_WIDTH:
        vectors = _fold(scipy.sparse.csr_array(vectors)).toarray()
        vectors.clip(-_LIMIT, _LIMIT, out=vectors)
    points: Floats = vectors if isinstance(vectors, np.ndarray) else vectors.toarray()
    return unit_length(points) if metric == "cosine" else points


def unit_length(points: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    unit: Floats = points / np.maximum(lengths, np.float32(1e-20))
    return unit


def fingerprints(vectors: Vectors) -> Ints:
    """Hash each row to an integer in [0, 2**63), the same for its sparse and dense forms."""
    if isinstance(vectors, np.ndarray):
        if len(vectors) > 2000:  # the working copy is twice as large
            return np.concatenate([fingerprints(vectors[part]) for part in blocks(len(vectors))])
        sums = _bits(vectors) @ _column_hashes(vectors.shape[1])
    else:
        running = np.zeros(vectors.nnz + 1, np.uint64)
        np.cumsum(_bits(vectors.data) * _hash(vectors.indices), out=running[1:])
        sums = np.diff(running[vectors.indptr])
    hashes: Ints = (sums >> np.uint64(1)).view(np.int64)
    return hashes


def check_keys(keys: Any) -> Ints:
    array = np.asarray(keys)
    if array.size == 0:
        return np.empty(0, np.int64)
    if array.ndim != 1 or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= 2**63:
        raise UserError("keys must be a list of integers from 0 to 2**63 - 1")
    return array.astype(np.int64)


def _as_dense(X: Matrix, dimension: int | None) -> Floats:
    try:
        array = np.asarray(X)
        if array.dtype == object and array.ndim == 1:  # a column whose cells are vectors
            array = np.asarray(array.tolist())
        if array.dtype.kind in "US" or isinstance(array.flat[0] if array.size else 0, dict):
            raise TypeError("for texts or named fields, choose an `encoder`")
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found values of type {array.dtype}")
        if array.dtype != np.float32:
            with np.errstate(over="ignore"):
                array = array.astype(np.float32)
    except (ValueError, TypeError, OverflowError) as error:
        raise UserError(f"X must hold rows of real numbers, all of one length ({error})") from error
    if array.shape == (0,):
        return array.reshape(0, dimension or 1)
    if array.ndim != 2 or array.shape[1] == 0:
        raise UserError(
            f"X must have one row of features per record, but its shape is {array.shape}; "
            "pass a single record as [record]"
        )
    return np.ascontiguousarray(array)


def _describe_bad_value(vectors: Vectors) -> str:
    entries = scipy.sparse.coo_array(vectors)
    first = np.argmin(np.abs(entries.data) <= _LIMIT)
    return (
        f"row {entries.row[first]}, feature {entries.col[first]} is {entries.data[first]:g}; "
        f"values must be finite and at most {MAX_MAGNITUDE:g} in magnitude"
    )


def _fold(vectors: Vectors) -> Vectors:
    """Add up the columns that hash alike, which keeps sparse rows about as far apart."""
    buckets = (_hash(vectors.indices) >> np.uint64(32)) % np.uint64(MAX_WIDTH)
    parts = (vectors.data, buckets.astype(np.int32), vectors.indptr)
    return scipy.sparse.csr_array(parts, shape=(vectors.shape[0], MAX_WIDTH))


def _bits(values: Floats) -> Ints:
    # Adding zero turns -0.0 into 0.0.
    bits = (values + np.float32(0)).view(np.uint32)
    # Round numbers end in zero bits, which would waste as many of the hash's.
    mixed: Ints = bits ^ (bits >> np.uint32(16)) ^ (bits >> np.uint32(24))
    return mixed.astype(np.uint64)


def _hash(columns: Ints) -> Ints:
    """An odd 64-bit number per column (SplitMix64's finaliser)."""
    mixed = (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    hashes: Ints = (mixed ^ (mixed >> np.uint64(31))) | np.uint64(1)
    return hashes


@lru_cache(maxsize=4)
def _column_hashes(width: int) -> Ints:
    return _hash(np.arange(width))
