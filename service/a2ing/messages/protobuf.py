"""Protobuf messages as plain data, by their writer's schema and with no generated classes."""

import base64
import binascii
import functools
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

# Puts the types that a schema may import without a reference into the default pool.
import confluent_kafka.schema_registry.common.protobuf  # noqa: F401
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

_IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']((?:google|confluent)/[^"']+)""")
_MAIN = "a2ing-writer-schema.proto"
# proto3 cannot tell an empty text from none, and for these fields of ours it means none.
_UNSET_IF_EMPTY = frozenset(
    ("id", "request_id", "ref", "key", "by", "was", "label", "rename", "to", "vector")
)

Files = dict[str, Any]  # descriptors by file name, each after those that it imports


def reader_for(text: str, imports: dict[str, str]) -> Callable[[bytes], Any]:
    files: Files = {}
    for name, each in (imports | {_MAIN: text}).items():
        if name not in files:
            files[name] = _descriptor(each, files)
            files[name].name = name
    pool = descriptor_pool.DescriptorPool()
    for file in files.values():
        pool.Add(file)

    @functools.cache
    def class_at(*indexes: int) -> Any:
        names, choices = [files[_MAIN].package], files[_MAIN].message_type
        for index in indexes:
            if not 0 <= index < len(choices):
                raise ValueError("it has no message at the value's index")
            names.append(choices[index].name)
            choices = choices[index].nested_type
        descriptor = pool.FindMessageTypeByName(".".join(filter(None, names)))
        return message_factory.GetMessageClass(descriptor)

    def read(payload: bytes) -> Any:
        framing = SchemaId("PROTOBUF")
        rest = framing.from_bytes(BytesIO(bytes(5) + payload)).read()
        data = _as_data(class_at(*framing.message_indexes or ()).FromString(rest))
        if isinstance(data, dict):
            for name in data.keys() & _UNSET_IF_EMPTY:
                if data[name] in ("", b"", []):
                    del data[name]
        return data

    return read


def _descriptor(text: str, files: Files) -> Any:
    """A registry gives a compiled descriptor if it can, and otherwise the .proto text."""
    try:
        compiled = FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    except binascii.Error, ValueError:
        for name in _IMPORT.findall(text):
            _add_built_in(name, files)
        return _compile(text, files)
    for name in compiled.dependency:
        _add_built_in(name, files)
    return compiled


def _add_built_in(name: str, files: Files) -> None:
    if name not in files:
        file = descriptor_pool.Default().FindFileByName(name)
        for dependency in file.dependencies:
            _add_built_in(dependency.name, files)
        files[name] = FileDescriptorProto.FromString(file.serialized_pb)


def _compile(text: str, files: Files) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _MAIN).write_text(text, "utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=files.values()).SerializeToString())
        arguments = ["-I.", "--descriptor_set_in=in", "--descriptor_set_out=out", _MAIN]
        done = subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", *arguments],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            # protoc names the file in whatever it finds wrong with it.
            raise (ValueError if _MAIN in done.stderr else OSError)(done.stderr.strip())
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]


def _as_data(message: Any) -> Any:
    """Unlike Protobuf's JSON form, this keeps zeros, bytes, 64-bit integers and names."""
    descriptor = message.DESCRIPTOR
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return message.value
    if descriptor.full_name == "confluent.type.Decimal":
        return Decimal(int.from_bytes(message.value, signed=True)).scaleb(-message.scale)
    if descriptor.full_name in _AS_JSON:
        return json_format.MessageToDict(message)
    data: dict[str, Any] = {}
    for field in descriptor.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            entry = field.message_type.fields_by_name["value"]
            data[field.name] = {key: _value(entry, value[key]) for key in sorted(value)}
        elif not field.is_repeated:
            data[field.name] = _value(field, value)
        elif field.message_type or field.enum_type:
            data[field.name] = [_value(field, each) for each in value]
        else:
            data[field.name] = value[:]
    return data


_AS_JSON = {
    f"google.protobuf.{name}" for name in ("Timestamp", "Duration", "Struct", "Value", "ListValue")
}


def _value(field: Any, value: Any) -> Any:
    if field.message_type:
        return _as_data(value)
    if field.enum_type and (known := field.enum_type.values_by_number.get(value)):
        return known.name
    return value
