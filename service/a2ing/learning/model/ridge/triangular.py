"""Cholesky factors, by calls that let other threads run.

SciPy's LAPACK holds the interpreter's lock, and so would stop predictions for as long as it works.
It is given only small blocks here, and NumPy does the rest.
"""

import numpy as np
import scipy

from a2ing.learning.arrays import Bools, Floats, blocks

_BLOCK = 128


def cholesky(matrix: Floats) -> Floats:
    """The lower factor, adding to the diagonal if rounding has made that necessary."""
    extra = 0.01
    while extra <= len(matrix) * 1e3:
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            matrix = matrix + extra * np.eye(len(matrix), dtype=matrix.dtype)
            extra *= 10
    raise ValueError("the kernel matrix is not finite")


def inverse_factor(matrix: Floats) -> Floats:
    """The inverse of the lower factor."""
    if len(matrix) <= _BLOCK:
        return _inverse(cholesky(matrix))
    half, inverse = len(matrix) // 2, np.zeros_like(matrix)
    inverse[:half, :half] = inverse_factor(matrix[:half, :half])
    extend_inverse(inverse, matrix[half:, :half], matrix[half:, half:])
    return inverse


def extend_inverse(inverse: Floats, across: Floats, among: Floats) -> None:
    """Fill in the last rows of an inverse factor, given the matrix's rows for them."""
    held = across.shape[1]
    factor, rows = inverse[:held, :held], inverse[held:]
    explained = across @ factor.T
    rows[:, held:] = inverse_factor(among - explained @ explained.T)
    rows[:, :held] = -(rows[:, held:] @ explained) @ factor


def solve(lower: Floats, columns: Floats | Bools) -> Floats:
    """Forward substitution."""
    solved = columns.astype(lower.dtype, order="C")
    for part in blocks(len(lower), _BLOCK):
        rest = solved[part] - lower[part, : part.start] @ solved[: part.start]
        solved[part] = _inverse(lower[part, part]) @ rest
    return solved


def solve_transposed(lower: Floats, columns: Floats) -> Floats:
    """Back substitution."""
    solved = columns.astype(lower.dtype, order="C")
    for part in reversed(blocks(len(lower), _BLOCK)):
        rest = solved[part] - lower[part.stop :, part].T @ solved[part.stop :]
        solved[part] = _inverse(lower[part, part]).T @ rest
    return solved


def _inverse(lower: Floats) -> Floats:
    (invert,) = scipy.linalg.get_lapack_funcs(["trtri"], [lower])
    inverse: Floats = invert(lower, lower=True)[0]
    return inverse
