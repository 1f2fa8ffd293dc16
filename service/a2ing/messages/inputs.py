"""Features and examples, in any format and for any encoder, as an id, a vector and a `meta`."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

import msgspec
import structlog
from msgspec import Struct

from a2ing.encoders import Encoder, reads
from a2ing.encoders.base import check_text, names_of
from a2ing.encoders.fields import FieldsEncoder
from a2ing.encoders.paths import look_up
from a2ing.errors import UserError
from a2ing.messages import formats, vectors
from a2ing.messages.formats import JSON, MSGPACK, Headers
from a2ing.messages.meta import check_meta
from a2ing.messages.plain import DECODING_ERRORS
from a2ing.messages.schemas import MAX_RECORD_BYTES, Label, RecordId, WireVector
from a2ing.messages.vectors import Matrix, Vector
from a2ing.settings import Settings

log = structlog.get_logger()

# As A2ING_TEXT_FIELD: the value is not a map, but the text itself.
WHOLE_VALUE = "."
_ABSENT = object()
_RECORDS_BEFORE_WARNING = 1000
# An example's record stands beside these. The other fields of `Label` may be the record's own.
_BESIDE_EXAMPLE = frozenset(("label", "junk", "by", "was", "restores", "request_id", "record"))
_OF_EXAMPLE = frozenset(("id", "vector", "text", "meta"))
_LABEL_FIELDS = frozenset(Label.__struct_fields__)


class Input(Struct, gc=False):
    """One record. With the default names, a vector message decodes straight into this."""

    vector: WireVector
    id: RecordId | None = None
    meta: Any = None
    # The text, or the fields as they came, from which the vector can be made again.
    record: ClassVar[Any] = None


class _InputWithRecord(Input, gc=False):
    record: Any = None  # type: ignore[misc]


# A record, and what is left to make its row of the matrix from.
Parsed = tuple[Input, Any]


class Encoded(NamedTuple):
    id: str | int | None
    vector: Vector
    meta: Any
    record: Any


class LabelInput(NamedTuple):
    """`example` is None if the message names a request or a ref, renames, or holds no record."""

    message: Label
    example: Encoded | None


class InputReader:
    """Each call that takes several records gives a result or a `UserError` for each, in order.

    Any call raises `Unavailable` while the Schema Registry does not answer.
    """

    def __init__(self, settings: Settings, encoder: Encoder) -> None:
        assert encoder.dimension is not None
        self.format = formats.format_for(settings)
        self.dimension = encoder.dimension
        self._settings = settings
        self._encoder = encoder
        self._reads = reads(encoder.name)
        self._paths = encoder.paths if isinstance(encoder, FieldsEncoder) else []
        self._never_seen, self._records_seen = self._paths, 0
        self._read_roots = {path.partition(".")[0] for path in self._paths}
        self._vector_place = (
            (settings.vector_field, self.dimension) if self._reads == "vector" else None
        )
        # The decoders that need no dict in between, by the first byte of a map.
        self._direct: dict[bytes, Callable[[bytes], Input]] = {}
        if (self._reads, settings.id_field, settings.vector_field) == ("vector", "id", "vector"):
            maps = (bytes([first]) for first in range(0x80, 0x90))
            self._direct = dict.fromkeys(maps, msgspec.msgpack.Decoder(Input).decode)
            self._direct[b"{"] = msgspec.json.Decoder(Input).decode

    def features(self, values: Iterable[tuple[bytes | None, Headers]]) -> list[Encoded | UserError]:
        """Records of the features topic, each a value and its headers."""
        return self._encode_each(self.parse, values)

    def labels(
        self, values: Iterable[tuple[bytes | None, Headers]]
    ) -> list[LabelInput | UserError]:
        """Records of the labels topic, each a value and its headers."""
        results: list[LabelInput | UserError] = []
        examples: list[tuple[int, Label, dict[Any, Any]]] = []
        for row, (value, headers) in enumerate(values):
            try:
                message, example = self._split_label(_as_map(self.format.parse(value, headers)))
            except UserError as error:
                results.append(error)
                continue
            results.append(LabelInput(message, None))
            if example is not None:
                examples.append((row, message, example))
        encoded = self.objects(example for _, _, example in examples)
        for (row, message, _), each in zip(examples, encoded, strict=True):
            results[row] = each if isinstance(each, UserError) else LabelInput(message, each)
        return results

    def objects(self, records: Iterable[Any]) -> list[Encoded | UserError]:
        """Records that are plain data already, as from an HTTP body."""
        return self._encode_each(self._parse_example, zip(map(formats.unwrapped, records)))

    def stored(self, records: Iterable[tuple[Any, Any]]) -> list[Encoded | UserError]:
        """Labelled records that another encoder read, each a `record` and a `meta`."""
        return self._encode_each(self._parse_stored, records)

    def parse(self, value: bytes | None, headers: Headers) -> Parsed:
        """Check one record of the features topic. `encode` finishes many of them at once."""
        if value and len(value) <= MAX_RECORD_BYTES and (decode := self._direct.get(value[:1])):
            try:
                item = decode(value)
            except DECODING_ERRORS:
                pass  # the general path reads more, and explains the rest
            else:
                if item.meta is not None:
                    check_meta(item.meta, self.format)
                return item, vectors.pack(item.vector, self.dimension)
        if self._reads == "text" and self._settings.text_field == WHOLE_VALUE:
            return self._parse_map({WHOLE_VALUE: self._whole_text(value, headers)})
        try:
            data = _as_map(self.format.parse(value, headers, self._vector_place))
        except UserError as error:
            if self._reads == "text" and value and value[:1] != b"{" and value[:1].isascii():
                raise UserError(f"{error}; for plain text set A2ING_TEXT_FIELD=.") from None
            raise
        return self._parse_map(data)

    def encode(
        self, items: Sequence[Input], contents: list[Any]
    ) -> tuple[list[Vector], Matrix, dict[int, str]]:
        """The vectors of parsed records, their matrix, and the rows that are bad after all."""
        if self._reads == "vector":
            matrix = vectors.stack(contents, self.dimension)
            return contents, matrix, vectors.value_errors(matrix, [item.vector for item in items])
        matrix = self._encoder.encode_parsed(contents)
        packed = vectors.unstack(matrix)
        for item, vector in zip(items, packed, strict=True):
            item.vector = vectors.to_wire(vector)
        return packed, matrix, {}

    def _encode_each(
        self, parse: Callable[..., Parsed], arguments: Iterable[tuple[Any, ...]]
    ) -> list[Encoded | UserError]:
        results: list[Any] = []
        rows, items, contents = [], [], []
        for row, each in enumerate(arguments):
            try:
                item, content = parse(*each)
            except UserError as error:
                results.append(error)
                continue
            results.append(None)
            rows.append(row)
            items.append(item)
            contents.append(content)
        packed, _, errors = self.encode(items, contents)
        for row, item, vector in zip(rows, items, packed, strict=True):
            results[row] = Encoded(item.id, vector, item.meta, item.record)
        for place, cause in errors.items():
            results[rows[place]] = UserError(cause)
        return results

    def _whole_text(self, value: bytes | None, headers: Headers) -> Any:
        value = formats.check_size(value)
        if self.format.registry and formats.schema_id_of(value, headers):
            return self.format.parse(value, headers)
        return value.decode(errors="replace")

    def _split_label(self, data: dict[Any, Any]) -> tuple[Label, dict[Any, Any] | None]:
        # Avro writes a field that is not set as null.
        given = {name: value for name, value in data.items() if value is not None}
        is_example = not given.keys() & {"request_id", "rename"} and self._holds_record(given)
        names = _BESIDE_EXAMPLE if is_example else _LABEL_FIELDS - _OF_EXAMPLE - {"record"}
        own = {name: data[name] for name in data.keys() & names}
        message = formats.convert(
            {name: own[name] for name in own if name in given or name in ("label", "was")}, Label
        )
        check_meta({name: own[name] for name in own.keys() - {"record"}}, JSON, "the message")
        if not is_example:
            return message, None
        example = {name: value for name, value in data.items() if name not in names}
        if message.record is not None:
            example = message.record | {name: given[name] for name in given.keys() & _OF_EXAMPLE}
        return message, example

    def _holds_record(self, given: dict[Any, Any]) -> bool:
        if self._reads == "fields":
            paths = set(self._paths) - _LABEL_FIELDS
        else:
            paths = {self._reads, getattr(self._settings, f"{self._reads}_field")}
        if "record" in given or any(look_up(given, path) is not None for path in paths):
            return True
        # With nothing else to name it, it is an example, and reading it says what it lacks.
        others = given.keys() - _BESIDE_EXAMPLE - {"id", "meta"}
        return bool(others) and not others & {"ref", "key"}

    def _parse_example(self, data: Any) -> Parsed:
        """As on the features topic, but the default names work too."""
        settings, data = self._settings, dict(_as_map(data))
        paths = {"id": settings.id_field, "text": settings.text_field}
        paths["vector"] = settings.vector_field
        for name in ("id", self._reads):
            if name in data and name in paths and look_up(data, paths[name]) is None:
                data[paths[name]] = data[name]
        return self._parse_map(data)

    def _parse_stored(self, record: Any, meta: Any) -> Parsed:
        """A record that came as a vector may have its text or its fields in its `meta`."""
        data: dict[Any, Any] = {}
        for source in (meta, record):
            if source is not None:
                data |= source if isinstance(source, dict) else {"text": source}
        if isinstance(record, str):
            data[self._settings.text_field] = record
        return self._parse_example(data | {"meta": meta, self._settings.id_field: None, "id": None})

    def _parse_map(self, data: dict[Any, Any]) -> Parsed:
        settings = self._settings
        id = _check_id(look_up(data, settings.id_field), settings.id_field)
        if (meta := data.get("meta")) is not None:
            check_meta(meta, self.format)
        if self._reads == "vector":
            vector = self._required(data, settings.vector_field)
            if type(vector) is not bytes:
                vector = formats.convert({"vector": vector}, Input).vector
            return Input(vector, id, meta), vectors.pack(vector, self.dimension)
        if self._reads == "text":
            text = self._required(data, settings.text_field)
            if not isinstance(text, str):
                raise UserError(f"`{settings.text_field}` must be a text, not {text!r:.40}")
            record = content = self._encoder.parse(text)
            shown = {"text": record}
        else:
            content = self._encoder.parse(data)
            shown, record = self._fields_of(data)
        return _InputWithRecord(b"", id, shown if meta is None else meta, record), content

    def _required(self, data: dict[Any, Any], path: str) -> Any:
        value = look_up(data, path, _ABSENT)
        if value is _ABSENT:
            raise UserError(
                f"the record has no `{path}`, only {names_of(data)}; the encoder is "
                f"{self._encoder.name}. See A2ING_{self._reads.upper()}_FIELD and A2ING_ENCODER"
            )
        return value

    def _fields_of(self, data: dict[Any, Any]) -> tuple[dict[str, Any], dict[Any, Any]]:
        """The fields that are read, to show; and all of them, so that a rebuild can read more."""
        read = {path: look_up(data, path) for path in self._paths}
        for path, value in read.items():
            if type(value) is str:
                read[path] = check_text(value)
        self._check_storable(read)
        if self._never_seen:
            self._note_seen(read)
        unread = {"id", "meta", self._settings.id_field} - self._read_roots
        record = {name: value for name, value in data.items() if name not in unread}
        with contextlib.suppress(UserError):
            self._check_storable(record)
            return read, record
        return read, read

    def _note_seen(self, read: dict[str, Any]) -> None:
        """A misspelt field is missing from every record, which no single record shows."""
        self._never_seen = [path for path in self._never_seen if read[path] is None]
        self._records_seen += 1
        if self._never_seen and self._records_seen == _RECORDS_BEFORE_WARNING:
            log.warning(
                "these fields are missing from every record so far; check A2ING_FIELDS",
                fields=self._never_seen,
                records=self._records_seen,
            )

    def _check_storable(self, fields: dict[Any, Any]) -> None:
        for format in (MSGPACK, JSON):
            check_meta(fields, format, "the record")


def _as_map(data: Any) -> dict[Any, Any]:
    if not isinstance(data, dict):
        formats.convert(data, dict)
    assert isinstance(data, dict)
    return data


def _check_id(id: Any, path: str) -> str | int | None:
    if id is None:
        return None
    try:
        # Through msgpack, which every id must survive to be stored.
        checked: str | int = _decode_id(MSGPACK.encode(str(id) if type(id) is UUID else id))
    except DECODING_ERRORS as error:
        raise UserError(f"{error} - at `$.{path}`; see A2ING_ID_FIELD") from None
    return checked


_decode_id = msgspec.msgpack.Decoder(RecordId).decode
