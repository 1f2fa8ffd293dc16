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

# The comma comes last, and so loses ties, because it also occurs inside numbers.
_DELIMITERS = "\t;|,"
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
    delimiter = source.delimiter or _delimiter(head)
    with closing(Lines(source)) as lines:
        filled = (record for record in records(lines, delimiter) if record[1].strip())
        sample = {number: _cells(text) for number, text in itertools.islice(filled, _SAMPLE_LINES)}
    if not sample:
        return None

    numbers, rows = list(sample), list(sample.values())
    width = _usual_width(rows)
    titles = len(list(itertools.takewhile(lambda row: _is_title(row, width), rows[:-1])))
    remarks = all(row[0].startswith("#") or not any(row[1:]) for row in rows[:titles])
    # Above data, a misshapen row of several cells may be a record, or a header that does not fit.
    start = titles if remarks or _is_header(rows[titles:], source) else 0
    decimal = source.decimal or _decimal_mark(rows[start:])
    if not _is_header(rows[start:], source):
        return Dialect(delimiter, decimal, None, width, numbers[start])
    if start + 1 == len(rows):
        return None
    names = [rows[start][0].removeprefix("# "), *rows[start][1:]]
    return Dialect(delimiter, decimal, names, len(names), numbers[start + 1])


def _cells(record: str) -> Row:
    return [cell.strip() for cell in record.split(CELL_BREAK)]


def _is_plain(cell: str) -> bool:
    return is_number(cell.replace(",", ".")) or is_vector(cell)


def _is_data(cell: str) -> bool:
    return is_numeric(cell) or is_vector(cell)


def _usual_width(rows: list[Row]) -> int:
    data = [row for row in rows if any(map(_is_data, row))] or rows
    return Counter(map(len, reversed(data))).most_common(1)[0][0]


def _delimiter(lines: list[tuple[int, str]]) -> str:
    """The one that splits the rows evenly and frees the most numbers."""
    freed = {}
    for delimiter in _DELIMITERS + " ":
        rows: list[Row] = []
        with suppress(UserError):
            rows.extend(_cells(text) for _, text in records(lines, delimiter) if text.strip())
        if rows and (width := _usual_width(rows)) > 1:
            even = [row[:_SAMPLE_COLUMNS] for row in rows if len(row) == width]
            if 3 * len(even) >= len(rows):
                freed[delimiter] = sum(_is_plain(cell) for row in even for cell in row)
        # Text has spaces in it, so they separate only where nothing else does.
        if delimiter == _DELIMITERS[-1] and any(freed.values()):
            break
    return max(freed, key=freed.__getitem__, default=",")


def _is_title(row: Row, width: int) -> bool:
    return not is_number(row[0]) and (len(row) != width or (width > 2 and not any(row[1:])))


def _is_header(rows: list[Row], source: Source) -> bool:
    if source.header is not None:
        return source.header
    first, body = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    pairs = zip(first[:_SAMPLE_COLUMNS], body[-1] if body else [], strict=False)
    above_numbers = [cell for cell, below in pairs if _is_plain(below)]
    if not any(map(_is_data, first)):
        return not (above_numbers and all(map(is_missing, above_numbers)))

    # Some names are numbers: pandas writes 0, 1, 2, ..., and spectra have wavelengths.
    named = (source.label_column, source.id_column, *source.meta_columns, *source.ignore_columns)
    known = {"id", *LABEL_NAMES, *(fold(name) for name in named if name)} - {"first", "last"}
    for column, cell in enumerate(first):
        if fold(cell) not in known or _is_data(cell):
            continue
        below = [row[column] for row in body]
        if below and cell not in below:
            return True
    numbers = [cell for cell in first if _is_data(cell)]
    from_zero = len(numbers) > 1 and numbers == [str(count) for count in range(len(numbers))]
    unlike_a_record = _is_long_series(first) and not any(map(_is_long_series, body))
    if from_zero and unlike_a_record:
        return True
    if from_zero or unlike_a_record:
        raise UserError(
            f"the first row counts {numbers[0]}, {numbers[1]}, ..., so it may be column names or "
            "a record; give --header or --no-header"
        )
    # Such as "400nm" over plain numbers.
    return len(above_numbers) > 1 and all(
        re.search(r"[^\W\deE]", cell) and not is_missing(cell) for cell in above_numbers
    )


def _is_long_series(row: Row) -> bool:
    numbers = [float(cell) for cell in row[:_SAMPLE_COLUMNS] if is_number(cell)]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) >= 8 and len(steps) == 1 and steps.pop() > 0


def _decimal_mark(rows: list[Row]) -> str:
    """A comma only where it cannot be a thousands separator. Otherwise such cells are refused."""
    cells = [cell for row in rows for cell in row[:_SAMPLE_COLUMNS] if "," in cell or "." in cell]
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    evident = any(not _THOUSANDS_COMMA.fullmatch(cell) for cell in commas)
    return "," if evident and len(commas) > sum(map(is_number, cells)) else "."
