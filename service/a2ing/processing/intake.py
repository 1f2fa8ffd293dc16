"""Records of the features topic become checked rows, or dead letters."""

from collections.abc import Sequence
from dataclasses import dataclass

from a2ing.errors import UserError
from a2ing.messages.formats import Header
from a2ing.messages.inputs import Input, InputReader
from a2ing.messages.schemas import MAX_KEY_AND_HEADER_BYTES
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
Row = tuple[Record, Input, bytes | None, list[Header] | None]


@dataclass
class Admitted:
    rows: list[Row]  # record, message, key, tracing headers
    vectors: list[Vector]
    matrix: Matrix


def admit_features(records: Sequence[Record], reader: InputReader, outbox: Outbox) -> Admitted:
    rows: list[Row] = []
    contents = []
    parse = reader.parse
    for record in records:
        try:
            key, headers = record.key(), headers_of(record)
            item, content = parse(record.value(), headers)
            if headers:
                headers = [each for each in headers if each[0].lower().startswith(_TRACING_HEADERS)]
            if headers or (key and len(key) > MAX_KEY_AND_HEADER_BYTES):
                _check_envelope(key, headers or [])
        except UserError as error:
            outbox.refuse(record, "features", error)
            continue
        if item.id is None:
            item.id = f"{record.topic()}:{record.partition()}:{record.offset()}"
        rows.append((record, item, key, headers))
        contents.append(content)

    packed, matrix, errors = reader.encode([row[1] for row in rows], contents)
    if errors:
        for row, cause in errors.items():
            outbox.refuse(rows[row][0], "features", cause)
        kept = [row for row in range(len(rows)) if row not in errors]
        return Admitted([rows[row] for row in kept], [packed[row] for row in kept], matrix[kept])
    return Admitted(rows, packed, matrix)


def _check_envelope(key: bytes | None, headers: list[Header]) -> None:
    size = len(key or b"")
    for name, value in headers:
        size += len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD
    if size > MAX_KEY_AND_HEADER_BYTES:
        raise UserError(
            f"key and tracing headers have {size} bytes; the limit is {MAX_KEY_AND_HEADER_BYTES}"
        )
