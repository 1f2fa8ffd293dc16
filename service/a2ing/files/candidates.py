"""The columns that evidently hold the label or the features. What is in doubt is refused."""

import re

import numpy as np

from a2ing.errors import UserError
from a2ing.files.cells import is_date, is_numeric, show
from a2ing.files.columns import LABEL_NAMES, TEXT_NAMES, Columns, list_titles
from a2ing.files.source import Layout
from a2ing.files.vectors import is_vector, parse_vector

_VECTOR_NAMES = ("vector", "embedding", "embeddings")
_USUAL_NAMES = (*_VECTOR_NAMES, "features", "x")
_IDENTIFIER = re.compile(
    r"(?i:#|(.*[_ .-])?(id|uuid)|id[_ .-].*|idx|index|@?timestamp|unnamed: \d+|__index_level_\d+__"
    r"|level_0|row[_ .]?(names?|num|number|no|id|index|idx)|(s|sr|sl)[_ .]+no\.?)|.*[a-z]I[dD]"
)
# Dates written as 20240131, and seconds and milliseconds since 1970.
_TIME_RANGES = ((19_900_101, 20_600_101), (1e9, 2.2e9), (1e12, 2.2e12))
# A spreadsheet's count of days looks like any amount, so the name must agree.
_DAY_RANGE = (30_000, 60_000)
_TIME_NAME = re.compile(r"date|day|time|_at$|_on$")
_ENOUGH_ROWS = 10
_BY_CHANCE = 0.01


def label_column(columns: Columns) -> int:
    found = [
        column
        for column in range(columns.width)
        if (_is_label(columns, column) if columns.names else not holds_numbers(columns, column))
    ]
    if len(found) != 1:
        raise UserError("say which column holds the labels with --label-column")
    return found[0]


def text_column(columns: Columns, free: list[int]) -> int:
    texts = [
        column
        for column in _possible_features(columns, free)
        if any(isinstance(cell, str) and not is_date(cell) for cell in columns.present(column))
        and not holds_numbers(columns, column)
    ]
    usual = [column for column in texts if columns.folded(column) in TEXT_NAMES]
    found = [column for column in free if columns.folded(column) == "text"] or usual or texts
    if len(found) != 1:
        titles = list_titles(columns.block, found or range(columns.width))
        raise UserError(f"say which column holds the text with --text-column; there are {titles}")
    return found[0]


def vector_columns(columns: Columns, free: list[int], expected: Layout) -> list[int]:
    found = [column for column in free if holds_vectors(columns, column)]
    usual = [column for column in found if _last_name(columns, column) in _USUAL_NAMES]
    if len(usual or found) > 1:
        titles = list_titles(columns.block, found)
        raise UserError(f"the columns {titles} hold vectors; pick one with --feature-columns")
    if found and not usual and expected.dimension is None:
        numbers = [c for c in _possible_features(columns, free) if holds_numbers(columns, c)]
        [first] = columns.block.convert(found[0], lambda cell: parse_vector(cell, None), limit=1)
        if first.length <= len({*numbers} - {*found}):
            raise UserError(
                f"the features may be the short lists in {columns.block.title(found[0])}, or "
                f"{list_titles(columns.block, numbers)}; give --feature-columns or --ignore-column"
            )
    return usual or found


def number_columns(columns: Columns, free: list[int], expected: Layout) -> list[int]:
    block, candidates = columns.block, _possible_features(columns, free)
    features = [column for column in candidates if holds_numbers(columns, column)]
    if not features:
        raise UserError(
            f"found no feature among the columns ({list_titles(block, free)}); features are "
            "numbers, so check --delimiter and --feature-columns. Text needs --encoder words or "
            "a sentence model, and categories need --encoder fields"
        )
    for column in filter(columns.is_empty, features):
        raise UserError(f"column {block.title(column)} is empty; leave it out with --ignore-column")
    # Where the dimension is known, a column too many or too few shows in the count.
    if expected.dimension is None:
        for column in () if columns.names else sorted({*candidates} - {*features}):
            raise UserError(
                f"column {column} (counting from 0) holds text, such as "
                f"{show(columns.sample(column)[0])}; name it with --label-column, --id-column, "
                "--meta-column or --ignore-column, or use --encoder fields"
            )
        _refuse_serial_numbers(columns, features)
    return features


def field_columns(columns: Columns, free: list[int]) -> list[int]:
    def is_usable(column: int) -> bool:
        cells = columns.present(column)
        if not cells or all(map(is_date, cells)) or any(map(is_vector, cells)):
            return False
        return holds_numbers(columns, column) or not _is_key(columns, column)

    features = [*filter(is_usable, _possible_features(columns, free))]
    if not features:
        raise UserError(f"found no field among the columns ({list_titles(columns.block, free)})")
    _refuse_serial_numbers(columns, [c for c in features if holds_numbers(columns, c)])
    return features


def holds_numbers(columns: Columns, column: int) -> bool:
    present = columns.present(column)
    return 2 * sum(map(is_numeric, present)) >= len(present)


def holds_vectors(columns: Columns, column: int) -> bool:
    """A column that is named for them does, so that a form we cannot read is refused."""
    if _last_name(columns, column) in _VECTOR_NAMES and not holds_numbers(columns, column):
        return True
    return any(map(is_vector, columns.present(column)[:3]))


def _last_name(columns: Columns, column: int) -> str:
    return columns.folded(column).rpartition(".")[2]


def _is_label(columns: Columns, column: int) -> bool:
    name = columns.folded(column)
    # Beside a plain x, y is a coordinate.
    return name in LABEL_NAMES or (
        name == "y" and not any(holds_numbers(columns, x) for x in columns.by_name.get("x", []))
    )


def _possible_features(columns: Columns, free: list[int]) -> list[int]:
    """Those that are not named like a label or an identifier."""

    def is_identifier(column: int) -> bool:
        name = columns.names[column].strip()
        # pandas and R write their row numbers first, under no name.
        return _IDENTIFIER.fullmatch(name) is not None or (column == 0 and not name)

    return [c for c in free if not (columns.names and (_is_label(columns, c) or is_identifier(c)))]


def _is_key(columns: Columns, column: int) -> bool:
    """Single words that hardly ever repeat say nothing about the next record."""
    cells = [str(cell) for cell in columns.block.values(column) if cell]
    distinct = len({*cells}) > max(2 * _ENOUGH_ROWS, 0.9 * len(cells))
    return distinct and not any(" " in cell.strip() for cell in cells)


def _refuse_serial_numbers(columns: Columns, features: list[int]) -> None:
    if len(columns.block.places) < _ENOUGH_ROWS:
        return
    for column in features:
        if _is_serial(columns, column, column == features[0], _BY_CHANCE / len(features)):
            raise UserError(
                f"column {columns.block.title(column)} looks like an id or a time, not a feature; "
                "name it with --id-column or --ignore-column, or include it in --feature-columns"
            )


def _is_serial(columns: Columns, column: int, is_first: bool, by_chance: float) -> bool:
    try:
        if any(float(cell) % 1 for cell in columns.sample(column)):
            return False
        values = np.array(columns.block.column(column), np.float64)
    except ValueError, TypeError, OverflowError:
        return False
    low, high, distinct = values.min(), values.max(), len(np.unique(values))
    if not np.isfinite(values).all() or (values % 1).any():
        return False
    ranges = [*_TIME_RANGES, *[_DAY_RANGE] * bool(_TIME_NAME.search(columns.folded(column)))]
    if any(start <= low and high <= end for start, end in ranges):
        return True
    codes = not columns.names and np.median(values) >= 100_000 and distinct > 0.9 * len(values)
    if is_first and (codes or (np.diff(values[:200]) > 0).all()):
        return True
    # The birthday problem: so many measurements within this range would not all differ.
    drawn = np.arange(len(values))
    return distinct == len(values) and bool(np.prod(1 - drawn / (high - low + 1)) < by_chance)
