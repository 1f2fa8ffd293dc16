"""JSON Lines: the service's own messages, flat objects of numbers, or bare lists."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import msgspec

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import show
from a2ing.files.columns import fold
from a2ing.files.formats.text import Lines, chunks
from a2ing.files.source import Layout, Source

# These may first appear far into a file.
_OPTIONAL_FIELDS = ("id", "meta")


@dataclass
class ObjectBlock(Block):
    rows: list[dict[str, Any]]
    keys: list[str]

    def values(self, column: int, limit: int | None = None) -> list[Any]:
        key = self.keys[column]
        return [row.get(key) for row in self.rows[:limit]]


def read(source: Source, expected: Layout) -> Iterator[Block]:
    keys: list[str] = []
    with closing(Lines(source)) as lines:
        for numbers, texts in chunks(lines):
            rows = list(map(_decode, numbers, texts))
            if not keys:
                keys = list({key: None for row in rows for key in row})
                # Past the width, they are found by name and do not displace "last".
                absent = [name for name in _OPTIONAL_FIELDS if name not in map(fold, keys)]
                width, keys = len(keys), keys + absent
            yield ObjectBlock(keys, width, numbers, lines.done, rows, keys)


def _decode(number: int, text: str) -> dict[str, Any]:
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        hint = "NaN and Infinity are not JSON" if "NaN" in text or "Infinity" in text else error
        raise UserError(
            f"line {number} is not one whole JSON record, as JSON Lines requires ({hint}): "
            f"{show(text)}"
        ) from error
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value[:1]):
        return {"vector": value}
    raise UserError(f"line {number} is not one record; JSON Lines has one object on each line")
