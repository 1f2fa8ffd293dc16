"""Stored labels as a table, in JSON Lines, CSV or Parquet, written a row at a time."""

import csv
import io
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from a2ing.errors import UserError
from a2ing.learning import JUNK
from a2ing.messages import vectors
from a2ing.messages.schemas import SparseVector
from a2ing.state.changes import Answer
from a2ing.state.examples import unpack_content
from a2ing.state.explanation import iso_time
from a2ing.state.labels import StoredLabel

COLUMNS = ("id", "label", "junk", "by", "at", "replaced", "key", "request_id", "meta")
# A spreadsheet runs a cell that starts so. The apostrophe is here so that readers can strip one.
_ESCAPED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_PARQUET_BATCH_ROWS = 1000

Row = dict[str, Any]
# CSV and Parquet go through the rows twice, as the columns must be known first.
Rows = Callable[[], Iterable[Row]]


class SizedVector(SparseVector):
    size: int | None


def row_of(stored: StoredLabel, answer: Answer, dimension: Callable[[], int | None]) -> Row:
    """`dimension` is called only for a sparse vector, which does not tell its own."""
    record, meta = unpack_content(answer.content)
    row = {
        "id": stored.id,
        "label": None if stored.label == JUNK else stored.label,
        "junk": stored.label == JUNK,
        "by": stored.by,
        "at": iso_time(stored.at),
        "replaced": "(junk)" if stored.replaced == JUNK else stored.replaced,
        "key": str(stored.key),
        "request_id": stored.request_id,
        "meta": meta,
    }
    if isinstance(record, dict):
        if clashing := {name: record.pop(name) for name in COLUMNS if name in record}:
            record["record"] = clashing
        return row | record
    if record is not None:
        return row | {"text": record}
    vector = vectors.to_wire(answer.vector or b"")
    if isinstance(vector, SparseVector):
        return row | {"vector": SizedVector(vector.indices, vector.values, dimension())}
    return row | {"vector": np.frombuffer(vector, "<f4") if isinstance(vector, bytes) else vector}


def writer_for(path: Path) -> Callable[[Rows], None]:
    """Refuses now what would fail after all labels have been read."""
    writers = {".jsonl": write_json_lines, ".csv": _write_csv, ".parquet": _write_parquet}
    writers[".ndjson"] = write_json_lines
    if (write := writers.get(path.suffix.lower())) is None:
        raise UserError(f"cannot tell the format of {path}; end it in .jsonl, .csv or .parquet")
    if write is _write_parquet and not find_spec("pyarrow"):
        raise UserError("Parquet needs the extra `files`; in a clone: pip install '.[files]'")
    if not path.resolve().parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist")
    return partial(_replace, path.resolve(), write)


def _replace(path: Path, write: Callable[[Rows, BinaryIO], None], rows: Rows) -> None:
    """In one step, so that a failure never leaves a part that looks like the whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".a2ing-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            write(rows, file)
        draft.replace(path)


def write_json_lines(rows: Rows, file: BinaryIO) -> None:
    for row in rows():
        file.write(as_json(row) + b"\n")
    file.flush()


def _write_csv(rows: Rows, file: BinaryIO) -> None:
    names = list(_column_types(rows()))
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(map(_csv_cell, names))
        for row in map(_flat, rows()):
            writer.writerow([_csv_cell(row.get(name)) for name in names])


def _csv_cell(value: Any) -> str | None:
    if isinstance(value, str) and value.startswith(_ESCAPED_STARTS):
        return f"'{value}"
    return _text(value)


def _write_parquet(rows: Rows, file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    typed = {
        frozenset([bool]): pa.bool_(),
        frozenset([int]): pa.int64(),
        frozenset([float]): pa.float64(),
        frozenset([int, float]): pa.float64(),
        frozenset([np.ndarray]): pa.list_(pa.float32()),
    }
    found = _column_types(rows())
    found["id"], found["junk"] = {str}, {bool}
    schema = pa.schema(
        {name: typed.get(frozenset(each), pa.string()) for name, each in found.items()}
    )
    remaining = map(_flat, rows())
    with pq.ParquetWriter(file, schema) as writer:
        while batch := list(itertools.islice(remaining, _PARQUET_BATCH_ROWS)):
            columns = {}
            for column in schema:
                values = [row.get(column.name) for row in batch]
                if column.type == pa.string():
                    values = list(map(_text, values))
                elif column.type == pa.float64():
                    values = [None if value is None else float(value) for value in values]
                columns[column.name] = values
            writer.write_table(pa.table(columns, schema))


def _column_types(rows: Iterable[Row]) -> dict[str, set[type]]:
    types: dict[str, set[type]] = {name: set() for name in COLUMNS}
    for row in map(_flat, rows):
        for name, value in row.items():
            found = types.setdefault(name, set())
            if value is not None:
                too_large = type(value) is int and not -(2**63) <= value < 2**63
                found.add(str if too_large else type(value))
    return types


def _flat(row: Row) -> Row:
    """`meta` as JSON, and nested fields by their dotted paths."""
    meta = None if row["meta"] is None else as_json(row["meta"]).decode()
    return dict(_leaves(row | {"meta": meta}, ""))


def _leaves(fields: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value).decode()


def as_json(value: Any) -> bytes:
    try:
        return _ENCODER.encode(value)
    except TypeError:  # msgpack allows keys that JSON does not
        return _ENCODER.encode(_with_text_keys(value))


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(each) for key, each in value.items()}
    if isinstance(value, msgspec.msgpack.Ext):
        return bytes(value.data)
    return list(map(_with_text_keys, value)) if isinstance(value, list) else value


_ENCODER = msgspec.json.Encoder(enc_hook=np.ndarray.tolist)
