"""The byte format of everything stored: model files, checkpoints, journal and store records.

Magic, format version, CRC-32 of the body, then one msgpack value with raw arrays inside it. In
files and checkpoints the large arrays follow that value, so that they are never copied. A file
ends with its `records`, pairs of a label's key and bytes, which are written and read one by one.
"""

import contextlib
import functools
import itertools
import math
import os
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
import numpy as np

from a2ing import migration
from a2ing.errors import UnknownFormatVersion, UnreadableState

FORMAT_VERSION = 2

Tree = dict[str, Any]
Buffer = bytes | bytearray | memoryview

_MAGIC = b"A2NG"
_HEADER = struct.Struct("<4sHI")
_ARRAY, _LARGE_ARRAY = 1, 2
_LARGE_BYTES = 2**20
_NUMERIC_KINDS = "biuf"


def pack(tree: Tree) -> bytes:
    """Serialise nested dicts, lists, scalars, bytes and numeric arrays."""
    return _with_header(msgpack.packb(tree, default=_pack_numpy))


def unpack(data: bytes, migrate: Callable[[Tree], Tree] | None = None) -> Tree:
    """Invert `pack`. Arrays come back as writable copies. `migrate` is given a format 1 tree."""
    return unpack_parts([data], migrate)


def pack_parts(tree: Tree) -> list[Buffer]:
    """Like `pack`, but each large array is a part of its own: a view, not a copy."""
    large: list[Buffer] = []
    body = msgpack.packb(tree, default=functools.partial(_pack_numpy, large=large))
    return [_with_header(body), *large]


def unpack_parts(parts: Sequence[Buffer], migrate: Callable[[Tree], Tree] | None = None) -> Tree:
    """Invert `pack_parts`. The large arrays are views of their parts."""
    head, large = memoryview(parts[0]), iter(parts[1:])
    body = head[_HEADER.size :]
    version = _verify(head[: _HEADER.size], [body])
    return _parse(body, lambda _: next(large, b""), migrate if version == 1 else None)


def write_file(path: str | os.PathLike[str], tree: Tree) -> None:
    """Replace `path` in one step, so that a crash never leaves half a model."""
    target = Path(path).resolve()
    head, *large = pack_parts({name: part for name, part in tree.items() if name != "records"})
    records = map(msgpack.packb, tree.get("records", ()))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".a2ing-") as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            file.seek(_HEADER.size)
            checksum = FORMAT_VERSION
            for piece in itertools.chain([memoryview(head)[_HEADER.size :]], large, records):
                file.write(piece)
                checksum = zlib.crc32(piece, checksum)
            file.seek(0)
            file.write(_HEADER.pack(_MAGIC, FORMAT_VERSION, checksum))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def read_file(path: str | os.PathLike[str]) -> Tree:
    with open_file(path) as tree:
        if records := list(tree.pop("records", ())):
            tree["records"] = records
        return tree


@contextlib.contextmanager
def open_file(path: str | os.PathLike[str]) -> Iterator[Tree]:
    """Like `read_file`, but `records` can be gone through only once, and only inside."""
    with Path(path).open("rb") as file:
        try:
            tree = _read_tree(file)
        except UnreadableState as error:
            raise UnreadableState(f"cannot open the model {path}: {error}") from error
        yield {"records": _read_records(file)} | tree


def _read_tree(file: BinaryIO) -> Tree:
    version = _verify(file.read(_HEADER.size), iter(lambda: file.read(_LARGE_BYTES), b""))
    file_size = file.tell()

    def read_array(size: int) -> bytearray:
        buffer = bytearray(min(size, file_size - file.tell()))
        file.readinto(buffer)  # type: ignore[attr-defined]
        return buffer

    file.seek(_HEADER.size)
    with _malformed():
        values = msgpack.Unpacker(file, max_buffer_size=0)
        values.skip()
    file.seek(_HEADER.size)
    body = file.read(values.tell())
    return _parse(body, read_array, migration.model_file if version == 1 else None)


def _read_records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    with _malformed():
        for key, value in msgpack.Unpacker(file):
            if not (isinstance(key, int) and isinstance(value, bytes)):
                raise TypeError("a record is not a key with bytes")
            yield key, value


def _with_header(body: bytes) -> bytes:
    # Covering the version tells a damaged header from a later release's data.
    return _HEADER.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body, FORMAT_VERSION)) + body


def _verify(header: Buffer, body: Iterable[Buffer]) -> int:
    """Return the format version."""
    if len(header) < _HEADER.size or header[: len(_MAGIC)] != _MAGIC:
        raise UnreadableState("it was not written by a2ing")
    _, version, expected = _HEADER.unpack(header)
    checksum = version
    for piece in body:
        checksum = zlib.crc32(piece, checksum)
    if checksum != expected:
        raise UnreadableState("it is damaged or cut short (its checksum does not match)")
    if not 1 <= version <= FORMAT_VERSION:
        raise UnknownFormatVersion(
            f"found stored format version {version}, but this release reads versions 1 to "
            f"{FORMAT_VERSION}; upgrade a2ing"
        )
    return int(version)


def _parse(
    body: Buffer, next_array: Callable[[int], Buffer], migrate: Callable[[Tree], Tree] | None
) -> Tree:
    hook = functools.partial(_unpack_array, next_array=next_array)
    try:
        tree = msgpack.unpackb(body, ext_hook=hook, strict_map_key=False)
        if not isinstance(tree, dict):
            raise TypeError("it is not a map")
        return migrate(tree) if migrate else tree
    except _PARSE_ERRORS as error:
        raise UnreadableState(f"its content is malformed ({error})") from error


_PARSE_ERRORS = (ValueError, TypeError, SyntaxError, LookupError, OverflowError, msgpack.OutOfData)


@contextlib.contextmanager
def _malformed() -> Iterator[None]:
    try:
        yield
    except _PARSE_ERRORS as error:
        raise UnreadableState(f"its content is malformed ({error})") from error


def _pack_numpy(value: object, large: list[Buffer] | None = None) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not (isinstance(value, np.ndarray) and value.dtype.kind in _NUMERIC_KINDS):
        raise TypeError(f"cannot store a {type(value).__name__}")
    if large is None or value.nbytes < _LARGE_BYTES:
        code, raw = _ARRAY, value.tobytes()
    else:
        code, raw = _LARGE_ARRAY, b""
        large.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    return msgpack.ExtType(code, msgpack.packb((value.dtype.str, value.shape, raw)))


def _unpack_array(code: int, data: bytes, next_array: Callable[[int], Buffer]) -> object:
    name, shape, raw = msgpack.unpackb(data)
    dtype = np.dtype(name)
    if code not in (_ARRAY, _LARGE_ARRAY) or dtype.kind not in _NUMERIC_KINDS:
        raise ValueError("unknown kind of array")
    if code == _LARGE_ARRAY:
        raw = next_array(math.prod(map(int, shape)) * dtype.itemsize)
    return np.require(np.frombuffer(raw, dtype).reshape(shape), requirements="W")
