"""Delimited text. Cells stay text until their column's role is known, so labels are not altered."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import show
from a2ing.files.formats.head import Head, Row, read_head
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


def read(source: Source, expected: Layout) -> Iterator[Block]:
    delimiter = source.delimiter or _detect_delimiter(source, expected)
    with closing(Lines(source)) as lines:
        rows = split_rows(lines, delimiter)
        if not (sample := list(itertools.islice(rows, _SAMPLE_ROWS))):
            return
        head = read_head([[cell.strip() for cell in row] for _, row in sample], source)
        if source.delimiter is None:
            _refuse_rival(delimiter, [row for _, row in sample[head.titles :]])
        records = itertools.chain(sample[head.titles + bool(head.names) :], rows)
        yield from to_blocks(records, head, lines)


def to_blocks(records: Iterable[tuple[int, Row]], head: Head, lines: Lines) -> Iterator[Block]:
    for numbers, rows in chunks(records, "".join):
        for number, row in zip(numbers, rows, strict=True):
            if len(row) != head.width:
                others = "the header has" if head.names else "the other rows have"
                hint = "; check --skip-rows and --delimiter" if number <= 3 else ""
                raise UserError(
                    f"line {number} has {len(row)} field(s), but {others} {head.width}: "
                    f"{show(row)}{hint}"
                )
        column = np.array(rows, object).T.__getitem__
        yield Block(head.names, head.width, column, numbers, lines.done, decimal=head.decimal)


def split_rows(
    lines: Lines, delimiter: str, comment: str | tuple[()] = (), **dialect: Any
) -> Iterator[tuple[int, Row]]:
    """The rows that are not empty, each with the number of its first line."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    texts = ("" if text.startswith(comment) else text for _, text in lines)
    if delimiter == " ":
        texts = (text.strip().expandtabs(1) + "\n" for text in texts)
    number = lines.number + 1
    try:
        for row in csv.reader(
            texts, delimiter=delimiter, skipinitialspace=True, strict=True, **dialect
        ):
            if any(map(str.strip, row)):
                yield number, row
            number = lines.number + 1
    except csv.Error as error:
        raise UserError(
            f"line {number} has a misplaced or open quote ({error}), or the --delimiter is not "
            f"{delimiter!r}"
        ) from error


def _detect_delimiter(source: Source, expected: Layout) -> str:
    import clevercsv  # slow to import, and not needed with --delimiter

    sample = ""
    with closing(Lines(source)) as lines:
        filled = (text for _, text in lines if not text.isspace())
        uncommented = itertools.dropwhile(lambda text: text.startswith(("# ", "% ")), filled)
        for count, text in enumerate(itertools.islice(uncommented, _SAMPLE_ROWS), 1):
            sample += text
            if count >= 5 and len(sample) > _SAMPLE_LENGTH:
                break
    sample = _ENCLOSED.sub("0", _NOISE.sub("", sample))
    candidates = _DELIMITERS.rstrip(" ") if expected.reads_text else _DELIMITERS
    dialect = clevercsv.Detector().detect(sample or "0", list(candidates))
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
