"""Takes a vector out of an Avro record in one piece, many times faster than number by number.

An array that was written as one block is its length, its little-endian numbers and a zero. For a
known length that is a run of fixed size, so the writer's schema can be read with a `fixed` in the
array's place. If the run starts and ends as it should, both schemas read the same bytes alike.
"""

import copy
from collections.abc import Callable
from io import BytesIO
from typing import Any

import fastavro
import numpy as np

_WIDTHS = {"float": 4, "double": 8}


def with_vector_as_bytes(
    read: Callable[[bytes], Any], schema: Any, named: dict[str, Any], path: str, length: int
) -> Callable[[bytes], Any]:
    """Like `read`, but an array of `length` numbers at `path` is given as float32 bytes."""
    *parents, name = path.split(".")
    patched = array = copy.deepcopy(schema)
    for step in (*parents, name):
        fields = array.get("fields", ()) if isinstance(array, dict) else ()
        array = next((_not_null(each["type"]) for each in fields if each["name"] == step), None)
    if not (isinstance(array, dict) and (width := _WIDTHS.get(str(array.get("items"))))):
        return read
    counted = BytesIO()
    fastavro.schemaless_writer(counted, "long", length)
    start = counted.getvalue()
    array.clear()
    array.update(type="fixed", name="a2ing.PackedVector", size=len(start) + width * length + 1)
    patched = fastavro.parse_schema(patched, named)

    def read_packed(payload: bytes) -> Any:
        try:
            record: Any = fastavro.schemaless_reader(BytesIO(payload), patched, None)
            parent = record
            for step in parents:
                parent = parent[step]
            run = parent[name]
            if not run.startswith(start) or run[-1]:
                return read(payload)
        except Exception:  # another length, several blocks, a null, or damage
            return read(payload)
        parent[name] = run[len(start) : -1]
        if width == 8:
            with np.errstate(over="ignore"):
                parent[name] = np.frombuffer(parent[name], "<f8").astype("<f4").tobytes()
        return record

    return read_packed


def _not_null(schema: Any) -> Any:
    others = [each for each in schema if each != "null"] if isinstance(schema, list) else [schema]
    return others[0] if len(others) == 1 else None
