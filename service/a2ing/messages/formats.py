"""How messages become bytes, and bytes messages.

Outputs are written in the deployment's format. An input's first byte says which it is in: a map
starts differently in msgpack, in JSON and behind a Schema Registry's prefix.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec

from a2ing.errors import UserError
from a2ing.messages.plain import DECODING_ERRORS
from a2ing.messages.plain import parse_plain as parse_plain
from a2ing.messages.schemas import MAX_RECORD_BYTES, VectorPlace
from a2ing.settings import Settings, Topics

if TYPE_CHECKING:
    from a2ing.messages.registry import Registry

Header = tuple[str, bytes | None]
Headers = Iterable[Header] | None

SCHEMA_ID_HEADER = "__value_schema_id"
_PREFIX_LENGTHS = {b"\x00": 5, b"\x01": 17}


@dataclass(frozen=True)
class Format:
    name: str
    encode: Callable[[Any], bytes]
    registry: Registry | None = None

    @property
    def header(self) -> Header:
        return "content-type", f"application/{self.name}".encode()

    @property
    def plain(self) -> Format:
        """The format in which commands write inputs, whose Avro schemas are their owners'."""
        return FORMATS.get(self.name, MSGPACK)

    def read[Message](self, value: bytes | None, headers: Headers, kind: type[Message]) -> Message:
        """A message in any format. Raises `Unavailable` while the registry does not answer."""
        return convert(self.parse(value, headers), kind)

    def parse(self, value: bytes | None, headers: Headers, vector: VectorPlace = None) -> Any:
        """A value in any format as plain data, without Kafka Connect's envelope."""
        value = check_size(value)
        if not (framing := schema_id_of(value, headers)):
            return unwrapped(parse_plain(value))
        if self.registry is None:
            raise UserError(
                "the value starts as a Schema Registry's do (Avro, Protobuf or JSON Schema); "
                "set A2ING_SCHEMA_REGISTRY_URL to read it"
            )
        return self.registry.decode(*framing, vector)


MSGPACK = Format("msgpack", msgspec.msgpack.Encoder().encode)
JSON = Format("json", msgspec.json.Encoder().encode)
FORMATS = {format.name: format for format in (MSGPACK, JSON)}


def format_for(settings: Settings) -> Format:
    """The deployment's format, with its registry if it has one."""
    if not settings.schema_registry:
        return FORMATS[settings.format]
    return _with_registry(settings.format, tuple(settings.schema_registry.items()), settings.topics)


@functools.cache  # one client, and one cache of schemas, for the whole process
def _with_registry(name: str, properties: tuple[tuple[str, str], ...], topics: Topics) -> Format:
    try:
        from a2ing.messages.avro import AvroWriter
        from a2ing.messages.registry import Registry
    except ImportError as error:
        raise UserError(
            f"a Schema Registry needs the extra `registry` ({error}); "
            "in a clone: pip install '.[registry]'"
        ) from None
    registry = Registry(dict(properties))
    if name == "avro":
        return Format(name, AvroWriter(registry.register, topics).encode, registry)
    return replace(FORMATS[name], registry=registry)


def check_size(value: bytes | None) -> bytes:
    if value is None:
        raise UserError("the record's value is null")
    if len(value) > MAX_RECORD_BYTES:
        raise UserError(f"the record has {len(value)} bytes; the limit is {MAX_RECORD_BYTES}")
    return value


def schema_id_of(value: bytes, headers: Headers) -> tuple[bytes, bytes] | None:
    """Where a registry's serializer wrote the value: what names its schema, and the rest."""
    for name, header in headers or ():
        if name == SCHEMA_ID_HEADER and header:
            value = header + value  # Protobuf's message indexes follow the id in either place
            break
    length = _PREFIX_LENGTHS.get(value[:1])
    return (value[:length], value[length:]) if length and len(value) >= length else None


def unwrapped(data: Any) -> Any:
    if type(data) is dict and len(data) == 2 and "payload" in data and "schema" in data:
        return data["payload"]
    return data


def convert[Message](data: Any, kind: type[Message]) -> Message:
    try:
        return msgspec.convert(data, kind)
    except DECODING_ERRORS as error:
        raise UserError(f"not a valid message: {error}") from None
