"""Read back what `a2ing labels` wrote, as a plain file of labelled records."""

import dataclasses
import functools
from contextlib import suppress
from typing import Any

import msgspec

from a2ing.files.block import Block
from a2ing.files.source import Source
from a2ing.learning import JUNK

_FIRST_NAMES = ["id", "label", "junk", "by", "at", "replaced", "key", "request_id", "meta"]
_LABEL, _JUNK, BY, _META = map(_FIRST_NAMES.index, ("label", "junk", "by", "meta"))


def is_exported(block: Block) -> bool:
    return list(block.names or ())[: len(_FIRST_NAMES)] == _FIRST_NAMES


def with_known_roles(source: Source) -> Source:
    return dataclasses.replace(
        source,
        label_column=source.label_column or "label",
        ignore_columns=(*source.ignore_columns, *_FIRST_NAMES[_JUNK:_META]),
        exact_labels=True,
    )


def column_of_field(path: str) -> str:
    return f"record.{path}" if path.partition(".")[0] in _FIRST_NAMES else path


def as_stored(block: Block) -> Block:
    """Undo what the format required: apostrophes before formulas, and `meta` as JSON text."""
    is_csv = block.unit.endswith("line") and not block.open_ended

    def column(position: int) -> Any:
        cells = block.column(position)
        if is_csv:
            cells = [cell.removeprefix("'") for cell in cells]
        if position == _LABEL:
            marks = (str(mark).lower() == "true" for mark in block.values(_JUNK))
            return [JUNK if junk else cell for junk, cell in zip(marks, cells, strict=True)]
        return [*map(_from_json, cells)] if position == _META and not block.open_ended else cells

    return dataclasses.replace(block, column=functools.cache(column))


def _from_json(cell: Any) -> Any:
    with suppress(msgspec.DecodeError, TypeError, RecursionError):
        return msgspec.json.decode(cell)
    return cell
