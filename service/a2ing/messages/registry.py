"""A Schema Registry: values are read by their writer's schema, and outputs' schemas registered."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from a2ing.errors import Unavailable, UserError
from a2ing.messages import avro, protobuf
from a2ing.messages.plain import parse_json
from a2ing.messages.schemas import VectorPlace

Decode = Callable[[bytes], Any]

# The worker does the waiting and retrying, so that it stays in its group and reports the outage.
_DEFAULTS = {"timeout": "4", "max.retries": "0"}
_NUMBERS = ("timeout", "cache.", "max.retries", "retries.")
_NO_SUCH_SCHEMA = (40403, 40400)
_MAX_ID = 2**31 - 1
# An unusable schema is asked for again after this long, and not for every record.
_REFUSAL_SECONDS = 5
_MAX_REFUSALS = 1000


class Registry:
    def __init__(self, properties: dict[str, str]) -> None:
        try:
            self._client: Any = SchemaRegistryClient(
                {
                    name: float(value) if name.startswith(_NUMBERS) else value
                    for name, value in (_DEFAULTS | properties).items()
                }
            )
        except (ValueError, TypeError, OSError) as error:
            cause = str(error).replace(properties.get("url", "?"), "(not shown)")
            raise UserError(f"the settings A2ING_SCHEMA_REGISTRY_* are refused: {cause}") from None
        self._decoders: dict[tuple[bytes, VectorPlace], Decode] = {}
        self._refusals: dict[bytes, tuple[float, str]] = {}
        self._lock = threading.Lock()

    def decode(self, prefix: bytes, payload: bytes, vector: VectorPlace = None) -> Any:
        """`prefix` is a zero and an id of 4 bytes, or a one and a GUID."""
        decode = self._decoders.get((prefix, vector)) or self._decoder(prefix, vector)
        try:
            return decode(payload)
        except RecursionError:
            raise UserError("the record is nested too deeply") from None
        except Exception as error:  # damaged bytes raise nearly anything in these decoders
            cause = str(error) or type(error).__name__
            raise UserError(f"the value does not fit schema {_name(prefix)}: {cause}") from None

    def register(self, subject: str, avro_schema: str) -> bytes:
        """The prefix of values with this schema. A known one needs no write access."""
        schema = Schema(avro_schema, "AVRO")
        with _asking(f"register the schema of {subject}"):
            try:
                id = self._client.lookup_schema(subject, schema).schema_id
            except SchemaRegistryError as error:
                if error.http_status_code != 404:
                    raise
                id = self._client.register_schema(subject, schema)
            return b"\x00" + int(id).to_bytes(4)

    def _decoder(self, prefix: bytes, vector: VectorPlace) -> Decode:
        with self._lock:
            until, cause = self._refusals.get(prefix, (0.0, ""))
            if time.monotonic() < until:
                raise UserError(cause)
            try:
                self._decoders[prefix, vector] = self._build(prefix, vector)
            except UserError as error:
                if len(self._refusals) >= _MAX_REFUSALS:
                    self._refusals.clear()
                self._refusals[prefix] = time.monotonic() + _REFUSAL_SECONDS, str(error)
                raise
            return self._decoders[prefix, vector]

    def _build(self, prefix: bytes, vector: VectorPlace) -> Decode:
        with _asking(f"fetch schema {_name(prefix)}"):
            schema = self._fetch(prefix)
            if schema is not None and schema.schema_type == "JSON":
                return parse_json
            imports = self._imports(schema, {}) if schema else {}
        if schema is None:
            raise UserError(f"the Schema Registry has no schema {_name(prefix)}")
        try:
            if schema.schema_type == "PROTOBUF":
                return protobuf.reader_for(schema.schema_str or "", imports)
            return avro.reader_for(schema.schema_str or "", imports, vector)
        except OSError as error:  # of this machine, such as a full disk, and not of the schema
            raise Unavailable(f"cannot compile schema {_name(prefix)}: {error}") from error
        except Exception as error:
            raise UserError(f"cannot use schema {_name(prefix)}: {error}") from None

    def _fetch(self, prefix: bytes) -> Any:
        """The schema, or None if the registry says that it has none."""
        try:
            if prefix[0]:
                return self._client.get_schema_by_guid(_name(prefix), fmt="serialized")
            if (id := int.from_bytes(prefix)) <= _MAX_ID:
                return self._client.get_schema(id, fmt="serialized")
        except SchemaRegistryError as error:
            known_absent = error.error_code in _NO_SUCH_SCHEMA
            # Any other 404 is a wrong URL or a proxy's, unless the registry knows no GUIDs at all.
            if error.http_status_code != 404 or not (known_absent or prefix[0]):
                raise
            if not known_absent:
                self._fetch(_MAX_ID.to_bytes(5))  # raises if it does not answer about ids either
        return None

    def _imports(self, schema: Schema, found: dict[Any, str]) -> dict[str, str]:
        """The text of each schema that this one refers to, after those that it needs itself."""
        for each in schema.references or ():
            if each.name not in found:
                version = self._client.get_version(each.subject, each.version, True, "serialized")
                self._imports(version.schema, found)
                found[each.name] = version.schema.schema_str
        return found


@contextlib.contextmanager
def _asking(task: str) -> Iterator[None]:
    """Whatever goes wrong here, refused credentials included, is not the record's fault."""
    try:
        yield
    except Exception as error:  # the client passes on its HTTP library's errors
        cause = f"{error!s:.300}" or type(error).__name__
        if isinstance(error, SchemaRegistryError):  # its text has the status after a proxy's page
            cause = f"HTTP {error.http_status_code}, {error.error_message!s:.300}"
        raise Unavailable(f"cannot {task} in the Schema Registry: {cause}") from error


def _name(prefix: bytes) -> str:
    return str(UUID(bytes=prefix[1:]) if prefix[0] else int.from_bytes(prefix))
