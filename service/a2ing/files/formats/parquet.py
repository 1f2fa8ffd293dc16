"""Parquet, with one column per feature or a list column of vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from a2ing.errors import UserError
from a2ing.files.block import Block, rows_per_block
from a2ing.files.source import Layout, Source
from a2ing.files.vectors import Matrix


@dataclass
class ArrowBlock(Block):
    batch: pa.RecordBatch

    def values(self, column: int, limit: int | None = None) -> list[Any]:
        cells = self.batch.column(column)[:limit]
        if pa.types.is_temporal(cells.type):  # Python's own types cannot hold nanoseconds
            cells = cells.cast(pa.string())
        values: list[Any] = cells.to_pylist()
        return values

    def cast_numbers(self, columns: Sequence[int]) -> NDArray[np.float32]:
        return np.stack([_floats(self.batch.column(column)) for column in columns], axis=1)

    def cast_vectors(self, column: int) -> Matrix:
        cells = self.batch.column(column)
        lists = cells.cast(pa.large_list(pa.float32()), safe=False)
        lengths = np.diff(lists.offsets.to_numpy())
        if lists.null_count or (lengths != lengths[0]).any():
            raise ValueError("vectors differ in length")
        return _floats(lists.flatten()).reshape(len(lists), -1)


def read(source: Source, expected: Layout) -> Iterator[Block]:
    try:
        with (
            source.path.open("rb") as raw,
            pq.ParquetFile(raw, buffer_size=2**16, pre_buffer=False) as file,
        ):
            names, total = file.schema_arrow.names, file.metadata.num_rows
            start = 0
            for batch in file.iter_batches(rows_per_block(_row_cells(file)), use_threads=False):
                end = start + len(batch)
                yield ArrowBlock(
                    names, len(names), range(start, end), end / total, batch, unit="row"
                )
                start = end
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"cannot read it as Parquet: {error}") from error


def _row_cells(file: pq.ParquetFile) -> int:
    if not file.metadata.num_rows:
        return 1
    group = file.metadata.row_group(0)
    cells: int = sum(group.column(column).num_values for column in range(group.num_columns))
    return cells // max(int(group.num_rows), 1)


def _floats(cells: pa.Array) -> NDArray[np.float32]:
    """A null becomes NaN."""
    floats: NDArray[np.float32] = cells.cast(pa.float32(), safe=False).to_numpy(False)
    return floats
