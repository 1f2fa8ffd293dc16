"""Delimited text. Cells stay text until their column's role is known, so labels are not altered."""

import csv
import itertools
import re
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
from a2ing.files.formats.head import Row, read_head
from a2ing.files.formats.text import MAX_LINE_LENGTH, Lines, chunks
from a2ing.files.source import Layout, Source

# From the least to the most likely to occur inside a cell.
_DELIMITERS = "\t;|, "
# Kept from the detector. It would count cells in padding, vectors and quoted text, take an
# apostrophe for a quote, and fail on NUL.
_NOISE = re.compile(r"^ +| (?=[ \n])|['\0]", re.MULTILINE)
_ENCLOSED = re.compile(r'\[[^][]*]|"[^"]*"')
_SAMPLE_ROWS = 50
_SAMPLE_LENGTH = 20_000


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
    delimiter = source.delimiter or _detect_delimiter(source)
    with closing(Lines(source)) as lines:
        rows = _rows(lines, delimiter)
        if not (sample := list(itertools.islice(rows, _SAMPLE_ROWS))):
            return
        head = read_head([[cell.strip() for cell in row] for _, row in sample], source)
        if source.delimiter is None:
            _refuse_rival(delimiter, [row for _, row in sample[head.titles :]])
        records = itertools.chain(sample[head.titles + bool(head.names) :], rows)
        for numbers, block in chunks(records, "".join):
            for number, row in zip(numbers, block, strict=True):
                if len(row) != head.width:
                    others = "the header has" if head.names else "the other rows have"
                    hint = "; check --skip-rows and --delimiter" if number <= 3 else ""
                    raise UserError(
                        f"line {number} has {len(row)} field(s), but {others} {head.width}: "
                        f"{show(delimiter.join(row))}{hint}"
                    )
            cells = pa.array(block, pa.large_list(pa.large_string())).flatten()
            yield TextBlock(
                head.names, head.width, numbers, lines.done, cells, decimal=head.decimal
            )


def _rows(lines: Lines, delimiter: str) -> Iterator[tuple[int, Row]]:
    """The rows that are not empty, each with the number of its first line."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    aligned = delimiter == " "
    texts = (text.strip().expandtabs(1) + "\n" if aligned else text for _, text in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = lines.first
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield number, row
            number = lines.first + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"line {number} has a misplaced or open quote ({error}), or the --delimiter is not "
            f"{delimiter!r}"
        ) from error


def _detect_delimiter(source: Source) -> str:
    import clevercsv  # slow to import, and not needed with --delimiter

    sample = ""
    with closing(Lines(source)) as lines:
        filled = (text for _, text in lines if not text.isspace())
        for count, text in enumerate(itertools.islice(filled, _SAMPLE_ROWS), 1):
            sample += text
            if count >= 5 and len(sample) > _SAMPLE_LENGTH:
                break
    sample = _ENCLOSED.sub("0", _NOISE.sub("", sample))
    dialect = clevercsv.Detector().detect(sample, list(_DELIMITERS))
    if dialect is None:
        raise UserError("cannot tell what separates the cells; give --delimiter")
    return dialect.delimiter or ","


def _refuse_rival(delimiter: str, rows: list[Row]) -> None:
    """`1,5;cat` and `size 10,3` split evenly in two ways."""
    for rival in _DELIMITERS.partition(delimiter)[0]:
        if all(rival in "".join(row) for row in rows):
            raise UserError(
                f"either {rival!r} or {delimiter!r} may separate the cells; give --delimiter"
            )
