"""Named fields as a vector: numbers, booleans, categories and texts."""

import csv
import hashlib
import io
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from a2ing.encoders.base import Encoder, Floats, check_text, names_of
from a2ing.encoders.paths import look_up
from a2ing.encoders.words import WordsEncoder
from a2ing.errors import UserError

MAX_DIMENSION = 25_000
_CATEGORY_WIDTH = 64
_TEXT = WordsEncoder(512)
_ABSENT = object()
_BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


class Field(NamedTuple):
    path: str
    kind: str = "number"


def parse_fields(spec: str | Iterable[str]) -> list[Field]:
    """Read `duration,bytes.sent,protocol:category`. An item with a comma is quoted, as in CSV."""
    if isinstance(spec, str):
        lines = csv.reader(io.StringIO(spec), skipinitialspace=True)
        spec = [item for line in lines for item in line]
    fields = []
    for item in filter(None, map(str.strip, spec)):
        path, kind = item.rsplit(":", 1) if ":" in item else (item, "number")
        if kind.strip() not in _KINDS or not path.strip():
            raise UserError(
                f"cannot read the field {item!r}: write PATH or PATH:KIND, where KIND is one of "
                f"{', '.join(_KINDS)}"
            )
        fields.append(Field(path.strip(), kind.strip()))
    if not fields:
        raise UserError(
            "the encoder `fields` needs their list (A2ING_FIELDS, --fields), such as "
            "duration,bytes.sent,protocol:category"
        )
    field, count = Counter(fields).most_common(1)[0]
    if count > 1:
        raise UserError(f"the field {field.path!r} is listed twice")
    return fields


def format_fields(fields: Iterable[Field]) -> str:
    """The text that `parse_fields` reads back."""
    line = io.StringIO()
    csv.writer(line).writerow(
        path if kind == "number" and ":" not in path else f"{path}:{kind}" for path, kind in fields
    )
    return line.getvalue().removesuffix("\r\n")


class FieldsEncoder(Encoder):
    name = "fields"
    digest = "fields-1"
    dimension: int

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = format_fields(fields)
        self.paths = [field.path for field in fields]
        self._kinds = [_KINDS[field.kind] for field in fields]
        self._readers = [(field.path, _KINDS[field.kind].read) for field in fields]
        self.dimension = sum(kind.width for kind in self._kinds)
        if self.dimension > MAX_DIMENSION:
            raise UserError(
                f"these {len(fields)} fields need {self.dimension} features; "
                f"the limit is {MAX_DIMENSION}"
            )

    def check_table(self, columns: Collection[str]) -> None:
        for path in self.paths:
            if path not in columns and not any(path.startswith(f"{each}.") for each in columns):
                raise UserError(f"the table has no column `{path}`, only {names_of(columns)}")

    def parse(self, record: Any) -> list[Any]:
        if not isinstance(record, Mapping):
            raise UserError(f"expected a record of named fields, not {record!r:.40}")
        values = []
        absent = 0
        for path, read in self._readers:
            value = record.get(path, _ABSENT)
            if value is _ABSENT and (value := look_up(record, path, _ABSENT)) is _ABSENT:
                absent += 1
                value = None
            try:
                values.append(read(value))
            except (ValueError, TypeError, OverflowError) as error:
                raise UserError(f"the field `{path}` holds {value!r:.40}: {error}") from None
        if absent == len(values):
            raise UserError(
                f"the record has none of the fields {names_of(self.paths)}, "
                f"only {names_of(record)}; see A2ING_FIELDS"
            )
        return values

    def encode_parsed(self, parsed: Sequence[list[Any]]) -> Floats:
        vectors = np.empty((len(parsed), self.dimension), np.float32)
        start = 0
        for kind, column in zip(self._kinds, zip(*parsed, strict=True), strict=False):
            vectors[:, start : start + kind.width] = kind.encode(column)
            start += kind.width
        return vectors


def _read_number(value: Any) -> float:
    """NaN stands for a missing value."""
    if type(value) is int or type(value) is float or isinstance(value, Real | Decimal | np.bool_):
        number = float(value)
    elif value is None:
        return math.nan
    elif isinstance(value, str):
        text = value.strip().lower()
        try:
            number = _BOOLEANS[text] if text in _BOOLEANS else float(text or "nan")
        except ValueError:
            raise ValueError(
                "not a number; if it is a category, list it as PATH:category"
            ) from None
    else:
        raise ValueError("not a number")
    if math.isinf(number):
        raise ValueError("numbers must be finite")
    return number


def _encode_numbers(column: Sequence[float]) -> Floats:
    """The value, and whether it is missing.

    With no statistics of the stream to scale by, a number becomes its square root up to about 100
    and grows as its logarithm beyond. So a count of bytes does not drown the other fields, and a
    bounded measurement keeps the detail that a plain logarithm would squeeze out.
    """
    numbers = np.array(column)
    missing = np.isnan(numbers)
    numbers[missing] = 0
    sizes = 10 * np.arcsinh(np.sqrt(np.abs(numbers)) / 10)
    return np.stack([np.sign(numbers) * sizes, missing], axis=1, dtype=np.float32)


def _read_categories(value: Any) -> tuple[str, ...]:
    """A list is a set of categories, such as tags."""
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(sorted(set(map(_category, value)))) or ("",)
    return (_category(value),)


def _category(value: Any) -> str:
    """One name for a value, whether it came typed, as in JSON, or as text, as in CSV."""
    if isinstance(value, str):
        text = check_text(value).strip()
        return text.lower() if text in ("True", "False", "TRUE", "FALSE") else text
    if value is None or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Real | Decimal):
        return str(whole if (whole := int(value)) == value else value)  # type: ignore[arg-type]
    if isinstance(value, date | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, UUID):
        return str(value)
    raise ValueError("a category is a text, a number or a boolean, or a list of those")


def _encode_categories(column: Sequence[tuple[str, ...]]) -> Floats:
    return np.frombuffer(b"".join(map(_code, column)), np.float32).reshape(len(column), -1)


@lru_cache(maxsize=4096)
def _code(categories: tuple[str, ...]) -> bytes:
    """A few hashed places for each category, so that any two differ, seen before or not."""
    code = np.zeros(_CATEGORY_WIDTH, np.float32)
    for category in categories:
        for byte in hashlib.blake2b(category.encode(), digest_size=3).digest():
            code[byte % _CATEGORY_WIDTH] += 1
    code /= np.linalg.norm(code)
    return code.tobytes()


def _read_text(value: Any) -> str:
    return check_text(value) if isinstance(value, str) else _category(value)


class _Kind(NamedTuple):
    width: int
    read: Callable[[Any], Any]
    encode: Callable[[Any], Floats]


_KINDS = {
    "number": _Kind(2, _read_number, _encode_numbers),
    "boolean": _Kind(2, _read_number, _encode_numbers),
    "category": _Kind(_CATEGORY_WIDTH, _read_categories, _encode_categories),
    "text": _Kind(_TEXT.dimension, _read_text, _TEXT.encode_parsed),
}
