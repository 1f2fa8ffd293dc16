"""Read columns as the records of the `fields` encoder, and tell a new model's fields."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from a2ing import encoders
from a2ing.encoders import Field
from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import is_blank, is_missing, is_numeric, to_number

_MOST_CATEGORIES = 50
_SAMPLE_ROWS = 2000


def infer_fields(block: Block, columns: list[int]) -> str:
    """The text of A2ING_FIELDS. A column without a name goes by its position."""
    return encoders.format_fields(
        Field((block.names[column] if block.names else "") or str(column), _kind(block, column))
        for column in columns
    )


def read_records(block: Block, columns: list[int], listed: str) -> list[dict[str, Any]]:
    fields, check = encoders.parse_fields(listed), encoders.load("fields", listed).parse
    if len(fields) != len(columns):
        raise UserError(f"--feature-columns lists {len(columns)} for the {len(fields)} fields")

    def read(cell: Any, field: Field) -> Any:
        if field.kind in ("number", "boolean") and not isinstance(cell, bool):
            if (number := _number(cell, block.decimal)) is not None or _is_gap(cell):
                return number
            if is_numeric(cell):
                return to_number(cell, block.decimal)  # which says what is wrong with it
        elif isinstance(cell, str):
            return cell.strip() or None
        check({field.path: cell})
        return cell

    def read_column(column: int, field: Field) -> list[Any]:
        known = cache(partial(read, field=field))  # most columns repeat a few values
        return block.convert(column, lambda c: known(c) if type(c) is str else read(c, field))

    cells = [*map(read_column, columns, fields, strict=True)]
    if block.open_ended and all(cell is None for column in cells for cell in column):
        raise UserError(f"its records have none of the model's fields, {listed}")
    paths = [field.path for field in fields]
    return [dict(zip(paths, row, strict=True)) for row in zip(*cells, strict=True)]


def numbers_of(records: list[dict[str, Any]]) -> NDArray[np.float64]:
    """A column for each field, with 0 for whatever is not a number."""
    rows = ([v if type(v) in (int, float) else 0 for v in record.values()] for record in records)
    return np.array(list(rows), np.float64)


def _kind(block: Block, column: int) -> str:
    cells = [cell for cell in block.values(column, _SAMPLE_ROWS) if not is_blank(cell)]
    if all(_number(cell, block.decimal) is not None or _is_gap(cell) for cell in cells):
        return "number"
    texts = {cell for cell in cells if isinstance(cell, str)}
    if len({*map(str, cells)}) <= min(_MOST_CATEGORIES, len(cells) / 2):
        return "category"
    # A bad number is refused later, rather than making a category of every other.
    if 2 * sum(map(is_numeric, cells)) >= len(cells):
        return "number"
    return "text" if sum(text.count(" ") for text in texts) > 2 * len(texts) else "category"


def _is_gap(cell: Any) -> bool:
    return is_missing(cell) or (isinstance(cell, float) and not math.isfinite(cell))


def _number(cell: Any, decimal: str) -> float | None:
    try:
        number = to_number(cell, decimal)
    except ValueError, OverflowError:
        return None
    if not math.isfinite(number):
        return None
    # So that a record is the same whether its file wrote 7 or 7.0.
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
