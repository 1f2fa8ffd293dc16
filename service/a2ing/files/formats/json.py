"""JSON Lines, and JSON arrays: the service's own messages, other objects, or bare lists."""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing
from types import SimpleNamespace
from typing import Any

import msgspec

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import show
from a2ing.files.formats.text import Lines, chunks
from a2ing.files.source import Layout, Source

_START_LENGTH = 1000
_NOT_JSON = re.compile(r"[:,\[]\s*-?(NaN|Infinity)")


def read(source: Source, expected: Layout) -> Iterator[Block]:
    with closing(Lines(source)) as lines:
        one_per_line = source.file_format == "jsonl"
        unit = "line" if one_per_line else "row"
        for numbers, texts in chunks(lines if one_per_line else _items(lines)):
            rows = [_record(text, unit, n) for n, text in zip(numbers, texts, strict=True)]
            if len(rows) == 1 and numbers[0] <= 1:
                _refuse_whole_table(rows[0])
            keys = list({key: None for row in rows for key in row})

            def column(position: int, rows: Any = rows, keys: Any = keys) -> list[Any]:
                key = keys[position]
                return [row.get(key) for row in rows]

            yield Block(keys, len(keys), column, numbers, lines.done, unit=unit, open_ended=True)


def _items(lines: Lines) -> Iterator[tuple[int, str]]:
    """The items of an array, or objects that each take several lines, written out as lines."""
    import ijson

    start = lines.read(_START_LENGTH)
    pieces = itertools.chain([start], iter(lambda: lines.read(2**16), ""))
    stream = SimpleNamespace(read=lambda size: next(pieces, "").encode() if size else b"")
    prefix = "item" if start.lstrip().startswith("[") else ""
    try:
        for number, item in enumerate(
            ijson.items(stream, prefix, use_float=True, multiple_values=True)
        ):
            yield number, msgspec.json.encode(item).decode()
    except (ijson.JSONError, RecursionError, UnicodeError) as error:
        raise UserError(f"it is not valid JSON: {' '.join(str(error).split())!r:.150}") from error


def _record(text: str, unit: str, number: int) -> dict[str, Any]:
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        hint = "NaN and Infinity are not JSON" if _NOT_JSON.search(text) else error
        raise UserError(
            f"line {number} is not one whole JSON record, as JSON Lines requires ({hint}): "
            f"{show(text)}"
        ) from error
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"text": value}
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value[:1]):
        return {"vector": value}
    raise UserError(f"{unit} {number} is not one record; JSON Lines has one object on each line")


def _refuse_whole_table(record: dict[str, Any]) -> None:
    for key, value in record.items():
        listed = isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict | list)
        numbered = isinstance(value, dict) and any(map(str.isdigit, [key, *value]))
        if key != "meta" and (listed or numbered):
            raise UserError(
                f"it is one JSON object, with rows under {show(key)}; save an array of records, "
                'as pandas does with orient="records"'
            )
