"""The door of the features topic: records become checked rows, or dead letters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from a2ing.errors import UserError
from a2ing.messages import vectors
from a2ing.messages.formats import Format, Header, format_of
from a2ing.messages.schemas import (
    MAX_KEY_AND_HEADER_BYTES,
    MAX_META_BYTES,
    MAX_META_DEPTH,
    Feature,
)
from a2ing.messages.vectors import Matrix, Vector
from a2ing.processing.records import Outbox, Record, headers_of

_TRACING_HEADERS = (
    "traceparent",
    "tracestate",
    "baggage",
    "b3",
    "x-b3-",
    "uber-trace-id",
    "x-datadog-",
    "x-amzn-trace-id",
    "x-request-id",
    "x-correlation-id",
    "correlation",
)
_HEADER_OVERHEAD = 10

# Plain tuples: building an object per record would cost as much as decoding it.
Row = tuple[Record, Feature, bytes | None, list[Header] | None]


@dataclass
class Batch:
    rows: list[Row]  # record, message, key, tracing headers
    vectors: list[Vector]
    matrix: Matrix


def admit(records: Sequence[Record], format: Format, dimension: int, outbox: Outbox) -> Batch:
    rows: list[Row] = []
    packed: list[Vector] = []
    decode, pack = format.decode, vectors.pack
    for record in records:
        try:
            key = record.key()
            if headers := headers_of(record):
                feature = format_of(headers, format).decode(record.value(), Feature)
                headers = [each for each in headers if each[0].lower().startswith(_TRACING_HEADERS)]
            else:
                feature = decode(record.value(), Feature)
            if headers or (key and len(key) > MAX_KEY_AND_HEADER_BYTES):
                _check_envelope(key, headers or [])
            if feature.meta is not None:
                check_meta(feature.meta, format)
            if feature.vector is None:
                raise UserError("the record has no `vector`")
            packed.append(pack(feature.vector, dimension))
        except UserError as error:
            outbox.refuse(record, "features", error)
            continue
        if feature.id is None:
            feature.id = f"{record.topic()}:{record.partition()}:{record.offset()}"
        rows.append((record, feature, key, headers))

    matrix = vectors.stack(packed, dimension)
    if errors := vectors.value_errors(matrix):
        for row, cause in errors.items():
            outbox.refuse(rows[row][0], "features", cause)
        kept = [row for row in range(len(rows)) if row not in errors]
        return Batch([rows[row] for row in kept], [packed[row] for row in kept], matrix[kept])
    return Batch(rows, packed, matrix)


def _check_envelope(key: bytes | None, headers: list[Header]) -> None:
    size = len(key or b"")
    for name, value in headers:
        size += len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD
    if size > MAX_KEY_AND_HEADER_BYTES:
        raise UserError(
            f"key and tracing headers have {size} bytes; the limit is {MAX_KEY_AND_HEADER_BYTES}"
        )


def check_meta(meta: Any, format: Format) -> None:
    try:
        size = len(format.encode(meta))
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError(f"meta cannot be written as {format.name}: {error}") from None
    if size > MAX_META_BYTES:
        raise UserError(f"meta has {size} bytes; the limit is {MAX_META_BYTES}")
    if type(meta) in _CONTAINERS and _deeper_than(MAX_META_DEPTH, meta):
        raise UserError(_TOO_DEEP)


_TOO_DEEP = f"meta is nested too deeply; the limit is {MAX_META_DEPTH} levels"
_CONTAINERS = frozenset((dict, list))


def _deeper_than(levels: int, container: Any) -> bool:
    if not levels:
        return True
    for value in container.values() if type(container) is dict else container:
        if type(value) in _CONTAINERS and _deeper_than(levels - 1, value):
            return True
    return False
