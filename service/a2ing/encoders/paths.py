"""Dotted paths into nested records."""

from collections.abc import Mapping
from typing import Any


def look_up(record: Mapping[Any, Any], path: str, absent: Any = None) -> Any:
    """The value at `path`. A name may itself hold dots, as in a flattened table,
    and a number picks an item of a list.

    >>> look_up({"http": {"status.code": 200}}, "http.status.code")
    200
    """
    if path in record:
        return record[path]
    dot = path.find(".")
    while dot >= 0:
        inner = record.get(path[:dot])
        if isinstance(inner, list):
            inner = _item_of(inner, path[dot + 1 :].partition(".")[0])
        if isinstance(inner, Mapping):
            value = look_up(inner, path[dot + 1 :], absent)
            if value is not absent:
                return value
        dot = path.find(".", dot + 1)
    return absent


def _item_of(items: list[Any], step: str) -> dict[str, Any]:
    return {step: items[int(step)]} if step.isdecimal() and int(step) < len(items) else {}
