"""What the first rows of a table are: titles, column names or records."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from a2ing.errors import UserError
from a2ing.files.cells import is_missing, is_number, is_numeric, show
from a2ing.files.columns import LABEL_NAMES, TEXT_NAMES, fold
from a2ing.files.source import Source
from a2ing.files.vectors import is_vector

_SAMPLE_COLUMNS = 100
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = list[str]


@dataclass(frozen=True)
class Head:
    """`titles` counts the rows above the names, or above the records if there are no names."""

    titles: int
    names: Row | None
    width: int
    decimal: str


def read_head(rows: list[Row], source: Source) -> Head:
    data = [row for row in rows if any(map(_is_data, row))] or rows
    width = Counter(map(len, reversed(data))).most_common(1)[0][0]
    rows = [*rows]
    if (
        start := next(n for n, row in enumerate(rows) if len(row) == width)
    ) and source.header is not False:
        rows[start - 1] = _completed_header(rows[start - 1], rows[start:])
    # In a table of two columns, a lone first cell may be a record, unless names follow it.
    narrow = width <= 2 and not any({*map(fold, row)} & _known_names(source) for row in rows[1:5])
    titles = len(list(itertools.takewhile(lambda row: _is_title(row, width, narrow), rows[:-1])))
    remarks = all(row[0].startswith("#") or not any(row[1:]) for row in rows[:titles])
    # Above data, a misshapen row of several cells may be a record, or a header that does not fit.
    if not remarks and not _is_header(rows[titles:], source):
        titles = 0
    rows = rows[titles:]
    decimal = source.decimal or _decimal_mark(rows)
    if not _is_header(rows, source):
        return Head(titles, None, width, decimal)
    return Head(titles, [rows[0][0].removeprefix("# "), *rows[0][1:]], len(rows[0]), decimal)


def _completed_header(names: Row, body: list[Row]) -> Row:
    """R does not name its row names, and some programs end only the records with a separator."""
    if len(names) != len(body[0]) - 1 or len(names) < 2 or not all(names):
        return names
    if any(map(_is_data, names)) or not any(map(_is_data, body[0])):
        return names
    if not any(row[-1] for row in body):
        return [*names, ""]
    return ["", *names] if len({row[0] for row in body}) == len(body) > 1 else names


def _is_plain(cell: str) -> bool:
    return is_number(cell.replace(",", ".")) or is_vector(cell)


def _is_data(cell: str) -> bool:
    return is_numeric(cell) or is_vector(cell)


def _known_names(source: Source) -> set[str]:
    given = {fold(name) for name in source.named_columns if not is_number(name)}
    return {"id", *LABEL_NAMES, *TEXT_NAMES, *given} - {"first", "last"}


def _is_title(row: Row, width: int, narrow: bool) -> bool:
    return not is_number(row[0]) and (
        len(row) != width or (width > 1 and not narrow and not any(row[1:]))
    )


def _is_header(rows: list[Row], source: Source) -> bool:
    if source.header is not None:
        return source.header
    first, body = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    pairs = zip(first[:_SAMPLE_COLUMNS], body[-1] if body else [], strict=False)
    above_numbers = [cell for cell, below in pairs if _is_plain(below)]
    if not any(map(_is_data, first)) and (above_numbers or not body):
        return not (above_numbers and all(map(is_missing, above_numbers)))

    known = _known_names(source)
    for column, cell in enumerate(first):
        if fold(cell) not in known:
            continue
        below = [row[column] for row in body]
        if below and cell not in below:
            return True
    if not (numbers := [cell for cell in first if _is_data(cell)]):
        return _is_header_of_texts(first, body)

    # Some names are numbers: pandas writes 0, 1, 2, ..., and spectra have wavelengths.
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


def _is_header_of_texts(first: Row, body: list[Row]) -> bool:
    if any(_is_data(cell) for row in body for cell in row[:_SAMPLE_COLUMNS]):
        return True
    if any(cell and cell == row[column] for row in body for column, cell in enumerate(first)):
        return False
    raise UserError(
        f"the first row, {show(first)}, may be column names or a record; "
        "give --header or --no-header"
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
