"""Avro: any record in, by its writer's schema; the outputs out."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from fastavro import _read_py

from a2ing.messages.avro_schemas import JSON_FIELDS, NAMESPACE, OUTPUTS, avro_schema
from a2ing.messages.avro_vectors import with_vector_as_bytes
from a2ing.messages.schemas import VectorPlace
from a2ing.settings import Topics

_OUTPUT_NAMES = {f"{NAMESPACE}.{message.__name__}" for message in OUTPUTS.values()}


def reader_for(text: str, imports: dict[str, str], vector: VectorPlace) -> Callable[[bytes], Any]:
    """`vector` is the path and the length of an array that may be given as float32 bytes."""
    imported: dict[str, Any] = {}
    for each in imports.values():
        fastavro.parse_schema(json.loads(each), imported)
    named = dict(imported)
    schema: Any = fastavro.parse_schema(json.loads(text), named)

    def read(payload: bytes) -> Any:
        return fastavro.schemaless_reader(BytesIO(payload), schema, None)

    if _is_recursive(schema, named, ()):
        # The compiled reader has no limit on depth, so a deep value would crash the process.
        return lambda payload: _read_py.schemaless_reader(BytesIO(payload), schema, None)
    if isinstance(schema, dict) and schema.get("name") in _OUTPUT_NAMES:
        return lambda payload: _from_output(read(payload))
    return with_vector_as_bytes(read, json.loads(text), imported, *vector) if vector else read


def _is_recursive(schema: Any, named: dict[str, Any], inside: tuple[str, ...]) -> bool:
    """Also refuses an array whose items take no bytes: a few bytes could claim trillions."""
    if isinstance(schema, str):
        if schema in inside or schema not in named:
            return schema in inside
        schema = named[schema]
    if isinstance(schema, list):
        parts = schema
    elif "fields" in schema:
        parts, inside = [field["type"] for field in schema["fields"]], (*inside, schema["name"])
    else:
        parts = [schema[key] for key in ("items", "values") if key in schema]
        if "items" in schema and _takes_no_bytes(schema["items"], named):
            raise ValueError("it has an array whose items are always empty")
    return sum(_is_recursive(part, named, inside) for part in parts) > 0


def _takes_no_bytes(schema: Any, named: dict[str, Any]) -> bool:
    schema = named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
    if isinstance(schema, list):
        return False
    if "fields" in schema:
        return all(_takes_no_bytes(field["type"], named) for field in schema["fields"])
    return bool(schema["type"] == "null" or schema.get("size") == 0)


class AvroWriter:
    """Registers each output's schema when it first writes one, under the subject TOPIC-value."""

    def __init__(self, register: Callable[[str, str], bytes], topics: Topics) -> None:
        self._register = register
        self._topics: dict[type, str] = {
            message: getattr(topics, role.replace("-", "_")) for role, message in OUTPUTS.items()
        }
        self._registered: dict[type, tuple[bytes, Any]] = {}

    def encode(self, message: Any) -> bytes:
        kind = type(message)
        if kind not in self._registered:
            described = avro_schema(kind)
            prefix = self._register(f"{self._topics[kind]}-value", json.dumps(described))
            self._registered[kind] = prefix, fastavro.parse_schema(described)
        prefix, schema = self._registered[kind]
        payload = BytesIO()
        fastavro.schemaless_writer(payload, schema, _as_output(message))
        return prefix + payload.getvalue()


def _as_output(message: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.structs.asdict(message)
    for name, value in fields.items():
        if value is not None and name in JSON_FIELDS:
            fields[name] = msgspec.json.encode(value).decode()
        elif isinstance(value, msgspec.Struct):
            fields[name] = _as_output(value)
        elif type(value) is list and value and isinstance(value[0], msgspec.Struct):
            fields[name] = list(map(_as_output, value))
    return fields


def _from_output(fields: dict[str, Any]) -> dict[str, Any]:
    for each in (fields, *fields.get("examples", ())):
        for name in JSON_FIELDS:
            if each.get(name) is not None:
                each[name] = msgspec.json.decode(each[name])
    return fields
