"""Weka's and MOA's ARFF: names under `@attribute`, then CSV under `@data`."""

import re
from collections.abc import Iterator
from contextlib import closing

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.formats.csv import split_rows, to_blocks
from a2ing.files.formats.head import Head, Row
from a2ing.files.formats.text import Lines
from a2ing.files.source import Layout, Source

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.IGNORECASE)


def read(source: Source, expected: Layout) -> Iterator[Block]:
    names = []
    with closing(Lines(source)) as lines:
        for _, line in lines:
            if line.strip().lower() == "@data":
                break
            names += [name.strip("'\"") for name in _ATTRIBUTE.findall(line)[:1]]
        rows = split_rows(lines, ",", quotechar="'", escapechar="\\", comment="%")
        records = ((number, _cells(row, len(names))) for number, row in rows)
        yield from to_blocks(records, Head(0, names, len(names), "."), lines)


def _cells(row: Row, width: int) -> Row:
    if row[0].startswith("{"):
        raise UserError("sparse ARFF is not read; save it as svmlight, or dense")
    # MOA ends each row with a comma.
    cells = row[:width] if row[width:] == [""] else row
    return ["" if cell.strip() == "?" else cell.strip().strip('"') for cell in cells]
