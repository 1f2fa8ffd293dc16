"""The byte format of everything stored: saved models, checkpoints, journal and archive records.

Magic, format version, CRC-32 of the body, then one msgpack value with raw arrays inside it.
"""

import os
import struct
import tempfile
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from a2ing.errors import UnknownFormatVersion, UnreadableState

FORMAT_VERSION = 1

Tree = dict[str, Any]

_MAGIC = b"A2NG"
_HEADER = struct.Struct("<4sHI")
_ARRAY = 1
_NUMERIC_KINDS = "biuf"


def pack(tree: Tree) -> bytes:
    """Serialise nested dicts with text keys, lists, scalars, bytes and numeric arrays."""
    body: bytes = msgpack.packb(tree, default=_pack_numpy)
    return _HEADER.pack(_MAGIC, FORMAT_VERSION, _checksum(FORMAT_VERSION, body)) + body


def unpack(data: bytes) -> Tree:
    """Invert `pack`. The arrays that come back are writable copies."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise UnreadableState("it was not written by a2ing")
    _, version, checksum = _HEADER.unpack_from(data)
    body = memoryview(data)[_HEADER.size :]
    if _checksum(version, body) != checksum:
        raise UnreadableState("it is damaged or cut short (its checksum does not match)")
    if version != FORMAT_VERSION:
        raise UnknownFormatVersion(
            f"found stored format version {version}, but this release reads version "
            f"{FORMAT_VERSION}; upgrade a2ing"
        )
    try:
        tree = msgpack.unpackb(body, ext_hook=_unpack_array, strict_map_key=False)
    except (ValueError, TypeError, SyntaxError) as error:
        raise UnreadableState(f"its content is malformed ({error})") from error
    if not isinstance(tree, dict):
        raise UnreadableState("its content is not a map")
    return tree


def write_file(path: str | os.PathLike[str], tree: Tree) -> None:
    """Replace `path` in one step, so that a crash never leaves half a model."""
    target = Path(path).resolve()
    data = pack(tree)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".a2ing-") as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def read_file(path: str | os.PathLike[str]) -> Tree:
    try:
        return unpack(Path(path).read_bytes())
    except UnreadableState as error:
        raise UnreadableState(f"cannot open the model {path}: {error}") from error


def _checksum(version: int, body: bytes | memoryview) -> int:
    # Covering the version tells a damaged header from a later release's data.
    return zlib.crc32(body, version)


def _pack_numpy(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMERIC_KINDS:
        fields = (value.dtype.str, value.shape, value.tobytes())
        return msgpack.ExtType(_ARRAY, msgpack.packb(fields))
    raise TypeError(f"cannot store a {type(value).__name__}")


def _unpack_array(code: int, data: bytes) -> object:
    name, shape, raw = msgpack.unpackb(data)
    dtype = np.dtype(name)
    if code != _ARRAY or dtype.kind not in _NUMERIC_KINDS:
        raise ValueError("unknown kind of array")
    return np.frombuffer(raw, dtype).reshape(shape).copy()
