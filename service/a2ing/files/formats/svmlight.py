"""The svmlight (libsvm) format: `label index:value ...`, read as a label and a sparse vector."""

import io
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.formats.numpy import ArraysBlock
from a2ing.files.formats.text import Lines, chunks
from a2ing.files.source import Layout, Source
from a2ing.files.vectors import Matrix


def read(source: Source, expected: Layout) -> Iterator[Block]:
    first, dimension = _index_range(source, expected)
    for numbers, done, X, y in _chunks(source):
        indices = X.indices - first
        for at in np.flatnonzero((indices < 0) | (indices >= dimension)):
            line = numbers[np.searchsorted(X.indptr, at, "right") - 1]
            raise UserError(
                f"line {line} has the index {X.indices[at]}, but with {dimension} dimensions "
                f"indices run from {first} to {first + dimension - 1}; "
                "check --first-index and --dimension"
            )
        X = scipy.sparse.csr_array((X.data, indices, X.indptr), shape=(len(y), dimension))
        yield ArraysBlock(["label", "vector"], 2, numbers, done, [y, X], first_index=first)


def _index_range(source: Source, expected: Layout) -> tuple[int, int]:
    """The first index and the dimension. libsvm counts from 1, scikit-learn writes from 0."""
    first = expected.first_index if source.first_index is None else source.first_index
    dimension = expected.dimension
    if first is not None and dimension is not None:
        return first, dimension
    lowest, highest = 1, 0
    for _, _, X, _ in _chunks(source):
        lowest = int(X.indices.min(initial=lowest))
        highest = int(X.indices.max(initial=highest))
    if first is None:
        if lowest > 0 and dimension is not None and 0 < highest < dimension:
            raise UserError(
                f"its indices fit {dimension} dimensions whether they count from 0 "
                "(scikit-learn) or from 1 (libsvm); give --first-index"
            )
        first = lowest
    return first, dimension or max(highest + 1 - first, 1)


def _chunks(source: Source) -> Iterator[tuple[list[int], float, Matrix, Any]]:
    with closing(Lines(source)) as lines:
        uncommented = ((number, line.partition("#")[0].strip()) for number, line in lines)
        for numbers, texts in chunks(uncommented):
            yield numbers, lines.done, *_parse(numbers, texts)


def _parse(numbers: list[int], texts: list[str]) -> tuple[Matrix, Any]:
    try:
        file = io.BytesIO("\n".join(texts).encode())
        X, y = load_svmlight_file(file, dtype=np.float32, zero_based=True)
    except (ValueError, OverflowError) as error:
        if len(texts) == 1:
            raise UserError(f"line {numbers[0]} is not valid svmlight ({error})") from error
        # The parser does not say which line it was.
        half = len(texts) // 2
        _parse(numbers[:half], texts[:half])
        _parse(numbers[half:], texts[half:])
        raise
    return X, y
