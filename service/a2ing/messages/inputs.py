"""Features and examples, in any format and for any encoder, as an id, a vector and a `meta`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct

from a2ing.encoders import Encoder, reads
from a2ing.encoders.base import names_of
from a2ing.encoders.fields import FieldsEncoder
from a2ing.encoders.paths import look_up
from a2ing.errors import UserError
from a2ing.messages import examples, formats, vectors
from a2ing.messages.formats import MSGPACK, Headers
from a2ing.messages.kept_fields import KeptFields
from a2ing.messages.meta import check_meta
from a2ing.messages.plain import DECODING_ERRORS
from a2ing.messages.schemas import MAX_RECORD_BYTES, Label, RecordId, WireVector
from a2ing.messages.vectors import Matrix, Vector
from a2ing.settings import Settings

# As A2ING_TEXT_FIELD: the value is not a map, but the text itself.
WHOLE_VALUE = "."
_ABSENT = object()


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
        paths = encoder.paths if isinstance(encoder, FieldsEncoder) else []
        self._kept_fields = KeptFields(paths, settings.id_field)
        self._named = {"text": settings.text_field, "vector": settings.vector_field}
        self._example_paths = set(paths) - examples.LABEL_FIELDS
        if self._reads in self._named:
            self._example_paths = {self._reads, self._named[self._reads]}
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
        found: list[tuple[int, Label, dict[Any, Any]]] = []
        for row, (value, headers) in enumerate(values):
            try:
                data = _as_map(self.format.parse(value, headers))
                message, example = examples.split(data, self._example_paths)
            except UserError as error:
                results.append(error)
                continue
            results.append(LabelInput(message, None))
            if example is not None:
                found.append((row, message, example))
        encoded = self.objects(example for _, _, example in found)
        for (row, message, _), each in zip(found, encoded, strict=True):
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
            if self._reads == "text" and value and b" " <= value[:1] < b"{":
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
        if formats.schema_id_of(value, headers):
            return self.format.parse(value, headers)
        return value.decode(errors="replace")

    def _parse_example(self, data: Any) -> Parsed:
        """As on the features topic, but the default names work too."""
        data, paths = dict(_as_map(data)), self._named | {"id": self._settings.id_field}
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
            shown, record = self._kept_fields.of(data)
        return _InputWithRecord(b"", id, shown if meta is None else meta, record), content

    def _required(self, data: dict[Any, Any], path: str) -> Any:
        value = look_up(data, path, _ABSENT)
        if value is _ABSENT:
            raise UserError(
                f"the record has no `{path}`, only {names_of(data)}; the encoder is "
                f"{self._encoder.name}. See A2ING_{self._reads.upper()}_FIELD and A2ING_ENCODER"
            )
        return value


def _as_map(data: Any) -> dict[Any, Any]:
    return data if type(data) is dict else formats.convert(data, dict)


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
