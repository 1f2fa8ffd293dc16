"""Parquet and Arrow IPC (Feather), with one column per feature or a list column of vectors."""

import functools
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from a2ing.errors import UserError
from a2ing.files.block import Block, rows_per_block
from a2ing.files.source import Layout, Source

_LISTS = (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray)


def read(source: Source, expected: Layout) -> Iterator[Block]:
    start, size = 0, source.path.stat().st_size
    is_parquet = source.file_format == "parquet"
    try:
        with source.path.open("rb") as file:
            for batch in filter(len, _parquet_batches(file) if is_parquet else _ipc_batches(file)):
                names, places = batch.schema.names, range(start, start + len(batch))
                column = functools.cache(lambda n, batch=batch: _cells(batch.column(n)))
                yield Block(names, len(names), column, places, file.tell() / size, unit="row")
                start = places.stop
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"cannot read it as {source.file_format}: {error}") from error


def _parquet_batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    parquet = pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
    if parquet.metadata.num_rows:
        group = parquet.metadata.row_group(0)
        cells = sum(group.column(column).num_values for column in range(group.num_columns))
        rows = rows_per_block(cells // max(group.num_rows, 1))
        yield from parquet.iter_batches(rows, use_threads=False)


def _ipc_batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    # After its first eight bytes, the file format is the stream format.
    file.seek(8 if file.read(6) == b"ARROW1" else 0)
    for batch in pa.ipc.open_stream(file):
        step = rows_per_block(batch.nbytes // 4 // max(len(batch), 1))
        yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _cells(column: pa.Array) -> Any:
    """An array of numbers, or a matrix of vectors, where the column is one. Else a list."""
    kind = column.type
    if pa.types.is_temporal(kind):  # Python's own types cannot hold nanoseconds
        return column.cast(pa.string()).to_pylist()
    if column.null_count:
        return column.to_pylist()
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.from_dlpack(column)
    if isinstance(column, _LISTS) and len(column.value_lengths().unique()) == 1:
        items = _cells(column.flatten())
        if isinstance(items, np.ndarray) and items.ndim == 1 and len(items):
            return items.reshape(len(column), -1)
    return column.to_pylist()
