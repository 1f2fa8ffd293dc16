"""Delimited text. Cells stay text until their column's role is known, so labels are not altered."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import show
from a2ing.files.formats.dialect import CELL_BREAK, detect_dialect, records
from a2ing.files.formats.text import Lines, chunks
from a2ing.files.source import Layout, Source


@dataclass
class TextBlock(Block):
    cells: pa.Array  # row after row: a file with thousands of columns costs no more per cell

    def values(self, column: int, limit: int | None = None) -> list[Any]:
        positions = np.arange(column, len(self.cells), self.width)[:limit]
        values: list[str] = self.cells.take(positions).to_pylist()
        return values

    def error(self, row: int, column: int, problem: str) -> UserError:
        if row == 0 and not self.names:
            problem += "; if this row is not a record, give --header or --skip-rows"
        return super().error(row, column, problem)

    def cast_numbers(self, columns: Sequence[int]) -> NDArray[np.float32]:
        starts = np.arange(0, len(self.cells), self.width)
        text = pc.ascii_trim_whitespace(self.cells.take((starts[:, None] + columns).ravel()))
        if self.decimal == ",":
            text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        numbers: NDArray[np.float32] = text.cast(pa.float32()).to_numpy()
        return numbers.reshape(len(starts), len(columns))


def read(source: Source, expected: Layout) -> Iterator[Block]:
    if (dialect := detect_dialect(source)) is None:
        return
    with closing(Lines(source)) as lines:
        body = itertools.dropwhile(lambda line: line[0] < dialect.first_line, lines)
        for numbers, texts in chunks(records(body, dialect.delimiter)):
            rows = pc.split_pattern(pa.array(texts, pa.large_string()), CELL_BREAK)
            widths = pc.list_value_length(rows).to_numpy()
            for row in np.flatnonzero(widths != dialect.width):
                others = "the header has" if dialect.names else "the other rows have"
                hint = "; to pass over a title, use --skip-rows" if numbers[row] <= 3 else ""
                text = show(texts[row].replace(CELL_BREAK, dialect.delimiter))
                raise UserError(
                    f"line {numbers[row]} has {widths[row]} field(s), but {others} "
                    f"{dialect.width}: {text}{hint}"
                )
            yield TextBlock(
                dialect.names,
                dialect.width,
                numbers,
                lines.done,
                rows.flatten(),
                decimal=dialect.decimal,
            )
