"""Find a delimited file's separator, header and decimal mark, from where its numbers are.

General sniffers do not know that the table is numeric. They give up on space-aligned columns,
and take a short first row for a title or an apostrophe for a quote, which loses records.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from a2ing.errors import UserError
from a2ing.files.cells import is_missing, is_number, is_numeric, is_vector
from a2ing.files.columns import LABEL_NAMES, fold
from a2ing.files.formats.text import MAX_LINE_LENGTH, Lines
from a2ing.files.source import Source

# Python counts this control character as white space, so a row of empty cells is blank.
CELL_BREAK = "\x1f"

# Commas and spaces come last, because they also occur inside numbers and text.
_DELIMITERS = "\t;|, "
_SAMPLE_LINES = 50
_SAMPLE_COLUMNS = 100
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    decimal: str
    names: Row | None
    width: int
    first_line: int


def records(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, str]]:
    """Give each record's first line number and its unquoted cells, joined by CELL_BREAK."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    lines = iter(lines)
    for number, line in lines:
        if delimiter == " ":
            line = line.strip() + "\n"
        if '"' in line:
            rest = itertools.chain([line], (text for _, text in lines))
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                yield number, CELL_BREAK.join(next(reader))
            except csv.Error as error:
                raise UserError(f"line {number} has a misplaced or open quote ({error})") from error
        elif delimiter == " ":
            yield number, CELL_BREAK.join(line.split())
        else:
            yield number, line.removesuffix("\n").replace(delimiter, CELL_BREAK)


def detect_dialect(source: Source) -> Dialect | None:
    """None if the file has no rows."""
    with closing(Lines(source)) as lines:
        filled = (line for line in lines if not line[1].isspace())
        head = list(itertools.islice(filled, _SAMPLE_LINES))
    delimiter = source.delimiter or next(
        (candidate for candidate in _DELIMITERS if _splits_evenly(_sample(head, candidate))), ","
    )
    with closing(Lines(source)) as lines:
        filled = (record for record in records(lines, delimiter) if record[1].strip())
        sample = {number: _cells(text) for number, text in itertools.islice(filled, _SAMPLE_LINES)}
    if not sample:
        return None

    numbers, rows = list(sample), list(sample.values())
    width = _usual_width(rows)
    titles = len(list(itertools.takewhile(lambda row: _is_title(row, width), rows[:-1])))
    comments = all(row[0].startswith("#") for row in rows[:titles])
    # A misshapen first row is a title only above a header: above data, it may be a record.
    start = titles if comments or _is_header(rows[titles:], source) else 0
    decimal = source.decimal or _decimal_mark(rows[start:])
    if not _is_header(rows[start:], source):
        return Dialect(delimiter, decimal, None, width, numbers[start])
    if start + 1 == len(rows):
        return None
    names = [rows[start][0].removeprefix("# "), *rows[start][1:]]
    return Dialect(delimiter, decimal, names, len(names), numbers[start + 1])


def _cells(record: str) -> Row:
    return [cell.strip() for cell in record.split(CELL_BREAK)]


def _sample(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(UserError):
        rows.extend(_cells(text) for _, text in records(lines, delimiter) if text.strip())
    return rows


def _is_data(cell: str) -> bool:
    return is_numeric(cell) or is_vector(cell)


def _usual_width(rows: list[Row]) -> int:
    data = [row for row in rows if any(map(_is_data, row))] or rows
    return Counter(map(len, reversed(data))).most_common(1)[0][0]


def _splits_evenly(rows: list[Row]) -> bool:
    if not rows or (width := _usual_width(rows)) == 1:
        return False
    even = [row for row in rows if len(row) == width]
    return 3 * len(even) >= len(rows) and any(map(_is_data, even[-1] + even[len(even) // 2]))


def _is_title(row: Row, width: int) -> bool:
    return not is_number(row[0]) and (len(row) != width or (width > 2 and not any(row[1:])))


def _is_header(rows: list[Row], source: Source) -> bool:
    if source.header is not None:
        return source.header
    first, body = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    if not any(map(_is_data, first)):
        return not all(is_missing(cell) for cell in first[1:-1] or first)

    # Some names are numbers: pandas writes 0, 1, 2, ..., and spectra have wavelengths.
    named = (source.label_column, source.id_column, *source.meta_columns, *source.ignore_columns)
    known = {"id", *LABEL_NAMES, *(fold(name) for name in named if name)} - {"first", "last"}
    for column, cell in enumerate(first):
        below = [row[column] for row in body]
        if fold(cell) in known and not _is_data(cell) and below and cell not in below:
            return True
    numbers = [cell for cell in first if _is_data(cell)]
    if len(numbers) > 1 and numbers == [str(count) for count in range(len(numbers))]:
        if len(numbers) >= 8:
            return True
        raise UserError(
            "the first row counts 0, 1, ..., so it may be column names or a record; "
            "give --header or --no-header"
        )
    # Such as "400nm" or "x, y, 3d" over plain numbers.
    above_numbers = [
        cell
        for column, cell in enumerate(first[:_SAMPLE_COLUMNS])
        if body and is_number(body[-1][column].replace(",", "."))
    ]
    return len(above_numbers) > 1 and all(
        re.search(r"[^\W\deE]", cell) and not is_missing(cell) for cell in above_numbers
    )


def _decimal_mark(rows: list[Row]) -> str:
    """A comma only where it cannot be a thousands separator. Otherwise such cells are refused."""
    cells = [cell for row in rows for cell in row[:_SAMPLE_COLUMNS] if "," in cell or "." in cell]
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    evident = any(not _THOUSANDS_COMMA.fullmatch(cell) for cell in commas)
    return "," if evident and len(commas) > sum(map(is_number, cells)) else "."
