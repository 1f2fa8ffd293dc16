"""The meaning of single cells: numbers, ids and labels."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
# Also amounts that are not readable as they stand, such as $5, (2), 1,300.5 and 12 kg.
_AMOUNT = re.compile(r"\W{0,3}\d[\d.,'\s]*(e[+-]?\d+)?\D{0,4}", re.IGNORECASE)
_MISSING = re.compile(
    r"|\?|-|\.|\\N|<?n/?a>?|null|none|[+-]?(nan|inf|infinity)|#[\w/]+[!?]|#n/a", re.I
)
_DATE = re.compile(
    r"\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})\b|\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?:\d\d"
    r"|(\w{1,4}\W+){0,2}(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d",
    re.IGNORECASE,
)
# An address or a version, unlike the thousands of 1.300.000.
_DOTTED_CODE = re.compile(r"(?!\d+(\.\d{3}){2}$)\D{0,3}\d+(\.\d+){2,}")
_LONGEST_DATE = 36
_WHOLE = re.compile(r"-?(0|[1-9]\d*)(\.0+)?|-?\d\.\d+e\+\d\d")
_TRUTH = {"true": 1.0, "false": 0.0}
_SWAP_POINT_AND_COMMA = str.maketrans(",.", ".,")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and _MISSING.fullmatch(cell.strip()) is not None)


def is_date(cell: Any) -> bool:
    """Or a time of day."""
    text = cell.strip() if isinstance(cell, str) else ""
    return len(text) <= _LONGEST_DATE and _DATE.match(text) is not None


def is_numeric(cell: Any) -> bool:
    """Whether the cell is meant as a number. Generous, so a bad one is refused, not dropped."""
    if isinstance(cell, str):
        text = cell.strip()
        if _AMOUNT.fullmatch(text):
            return not is_date(text) and not _DOTTED_CODE.fullmatch(text)
        return text.lower() in _TRUTH
    return isinstance(cell, int | float | Decimal)


def to_number(cell: Any, decimal: str = ".") -> float:
    if decimal == "." or not isinstance(cell, str):
        try:
            return float(cell)
        except ValueError, TypeError:
            pass
    if is_blank(cell):
        raise ValueError("the value is missing")
    if isinstance(cell, str):
        text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
        if text in _TRUTH:
            return _TRUTH[text]
        if decimal == ",":
            text = text.translate(_SWAP_POINT_AND_COMMA)
        with suppress(ValueError):
            return float(text)
        if "," in text and is_numeric(text):
            raise ValueError(
                f"{show(cell)} is not a number with the decimal mark {decimal!r}; "
                "set --decimal, and save numbers without thousands separators"
            )
    raise ValueError(f"{show(cell)} is not a number")


def to_text(cell: Any) -> str | None:
    """An id or a label as text, or None where there is none."""
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, bytes):
        return to_text(cell.decode())
    if cell is None or cell != cell:
        return None
    if isinstance(cell, list | dict):
        raise ValueError(f"{show(cell)} is not a single value")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def are_whole_numbers(texts: Sequence[str]) -> bool:
    return all(_WHOLE.fullmatch(text) for text in texts)


def without_fraction(text: str) -> str:
    """Undo what pandas (7.0) and numpy.savetxt (7.0e+00) do to the class 7."""
    if _WHOLE.fullmatch(text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text


def show(cell: Any) -> str:
    """Quote a cell for a message: short, and with no control characters."""
    text = repr(cell.strip() if isinstance(cell, str) else cell)
    return text if len(text) <= 50 else text[:47] + "..."
