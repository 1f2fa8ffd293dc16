"""The svmlight (libsvm) format: `label index:value ...`, read as a label and a sparse vector."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from a2ing.errors import UserError
from a2ing.files.block import Block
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
        yield Block(["label", "vector"], 2, [y, X].__getitem__, numbers, done, first_index=first)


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
        if dimension is not None and (lowest == 0 or highest >= dimension):
            break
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
        return _split(texts)
    except ValueError as error:
        if len(texts) == 1:
            raise UserError(f"line {numbers[0]} is not valid svmlight ({error})") from error
        # Halve the block until the bad line is alone.
        half = len(texts) // 2
        _parse(numbers[:half], texts[:half])
        _parse(numbers[half:], texts[half:])
        raise


def _split(texts: list[str]) -> tuple[Matrix, Any]:
    """Indices stay as written. Arrow is about twice as fast as scikit-learn's reader."""
    words = pc.ascii_split_whitespace(pc.replace_substring_regex(texts, r"\sqid:\S+", ""))
    y = pc.list_element(words, 0).cast(pa.float64()).to_numpy()
    rows = pc.list_slice(words, 1)
    pairs = pc.split_pattern(rows.flatten(), ":")
    if (pc.list_value_length(pairs).to_numpy() != 2).any():
        raise ValueError("after the label, each word must be index:value")
    indices = pc.list_element(pairs, 0).cast(pa.uint32()).to_numpy().astype(np.int64)
    values = pc.list_element(pairs, 1).cast(pa.float32()).to_numpy()
    shape = len(texts), int(indices.max(initial=0)) + 1
    X = scipy.sparse.csr_array((values, indices, rows.offsets.to_numpy()), shape, copy=True)
    X.sum_duplicates()
    if X.nnz < len(values):
        raise ValueError("an index is repeated")
    return X, y
