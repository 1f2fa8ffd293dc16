"""Checkpoints on their topic: chunks under the digest of their content, then a manifest.

A chunk that is on the topic already need not be written again, so a large model's labels are
stored once, and each checkpoint adds what has changed.
"""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import structlog
from confluent_kafka import Message
from msgspec import Struct, structs

from a2ing import storage
from a2ing.errors import UnreadableState
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader
from a2ing.processing.records import Outgoing
from a2ing.state import journal
from a2ing.storage import Buffer

_CHUNK_BYTES = 900_000
_CHUNKS_PER_READ = 8
_MANIFEST = b"/manifest"

log = structlog.get_logger()


class Part(Struct, frozen=True):
    """One of `storage.pack_parts`, as the keys of its chunks."""

    size: int
    chunks: tuple[bytes, ...]


class Manifest(Struct, frozen=True):
    """In format 1 there was one part, whose chunks were numbered under the manifest's name."""

    generation: int
    position: int
    digest: str
    size: int
    parts: tuple[Part, ...] = ()

    @property
    def rank(self) -> tuple[int, int]:
        """The newest checkpoint ranks highest, whenever and by whomever it was written."""
        return self.generation, self.position

    @property
    def chunks(self) -> list[bytes]:
        return [key for part in self.parts for key in part.chunks]


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    chunks: dict[bytes, Buffer]

    @classmethod
    def of(cls, generation: int, position: int, buffers: Sequence[Buffer]) -> Checkpoint:
        """Its chunks are views of the buffers."""
        parts = []
        chunks: dict[bytes, Buffer] = {}
        for buffer in (memoryview(each) for each in buffers):
            starts = range(0, len(buffer), _CHUNK_BYTES)
            pieces = [buffer[start : start + _CHUNK_BYTES] for start in starts]
            parts.append(Part(len(buffer), tuple(map(_chunk_key, pieces))))
            chunks.update(zip(parts[-1].chunks, pieces, strict=True))
        digest = _digest(b"".join(key for part in parts for key in part.chunks))
        size = sum(part.size for part in parts)
        return cls(Manifest(generation, position, digest, size, tuple(parts)), chunks)

    def copy(self, without: Container[bytes]) -> Checkpoint:
        """One that outlives the buffers, and lacks the chunks that are stored already."""
        chunks = {key: bytes(each) for key, each in self.chunks.items() if key not in without}
        return Checkpoint(self.manifest, dict(chunks))

    def records(self, topic: str) -> Iterator[Outgoing]:
        for key, chunk in self.chunks.items():
            yield Outgoing(topic, key, bytes(chunk))
        yield Outgoing(topic, uuid.uuid4().hex.encode() + _MANIFEST, journal.encode(self.manifest))


def _digest(data: Buffer) -> str:
    return hashlib.sha256(data).hexdigest()


def _chunk_key(chunk: Buffer) -> bytes:
    return b"chunk/" + _digest(chunk).encode()


class StoredChunk(NamedTuple):
    offset: int
    written_at: float


class Catalogue:
    """What the topic holds: its undamaged chunks, and the manifests that they complete."""

    def __init__(self) -> None:
        self.chunks: dict[bytes, StoredChunk] = {}
        self.manifests: dict[Manifest, dict[bytes, int]] = {}  # each with its chunks' offsets
        self.damaged: list[tuple[int, str]] = []  # the offsets of other manifests, and the causes
        self.next_offset = 0
        self._numbered: dict[bytes, tuple[list[bytes], hashlib._Hash]] = defaultdict(
            lambda: ([], hashlib.sha256())
        )

    def read(self, reader: Reader) -> None:
        """Go on to the topic's end."""
        for record in reader.read_to_end(_CHUNKS_PER_READ):
            key, value, offset = record.key() or b"", record.value() or b"", record.offset() or 0
            if key.endswith(_MANIFEST):
                self._note_manifest(record)
            elif not key.startswith(b"chunk/"):
                keys, digest = self._numbered[key.partition(b"/")[0]]
                keys.append(key)
                digest.update(value)
                self.chunks[key] = StoredChunk(offset, 0)
            elif key == _chunk_key(value):
                self.chunks[key] = StoredChunk(offset, record.timestamp()[1] / 1000)
        self.next_offset = reader.positions[0]

    def forget_before(self, offset: int) -> None:
        self.chunks = {key: each for key, each in self.chunks.items() if each.offset >= offset}
        self.damaged.clear()
        self.manifests = {
            manifest: places
            for manifest, places in self.manifests.items()
            if min(places.values()) >= offset
        }

    def newest(self, count: int) -> list[Manifest]:
        return sorted(self.manifests, key=lambda manifest: manifest.rank)[-count:]

    def _note_manifest(self, record: Message) -> None:
        try:
            manifest: Manifest = journal.from_tree(storage.unpack(record.value() or b""), Manifest)
            if not manifest.parts:
                manifest = self._with_numbered_chunks(manifest, record.key() or b"")
            if not (manifest.chunks and all(key in self.chunks for key in manifest.chunks)):
                raise UnreadableState("some of its chunks are missing or damaged")
        except UnreadableState as error:
            self.damaged.append((record.offset() or 0, str(error)))
        else:
            self.manifests[manifest] = {key: self.chunks[key].offset for key in manifest.chunks}

    def _with_numbered_chunks(self, manifest: Manifest, key: bytes) -> Manifest:
        keys, digest = self._numbered.pop(key.removesuffix(_MANIFEST), ([], None))
        if digest is None or digest.hexdigest() != manifest.digest:
            raise UnreadableState("its chunks do not match its digest")
        return structs.replace(manifest, parts=(Part(manifest.size, tuple(keys)),))


def newest(clients: Clients) -> tuple[Manifest, list[bytearray]] | None:
    """The newest checkpoint that is complete and undamaged, with its parts."""
    catalogue = Catalogue()
    with Reader(clients, clients.settings.topics.checkpoints) as reader:
        reader.rewind()
        catalogue.read(reader)
        manifests = catalogue.newest(1)
        for offset, cause in catalogue.damaged:
            # Truncation leaves older manifests without their first chunks, which is no damage.
            if not manifests or offset > max(catalogue.manifests[manifests[0]].values()):
                log.warning("passed over a damaged checkpoint", offset=offset, cause=cause)
        for manifest in manifests:
            return manifest, _fetch(reader, manifest, catalogue.manifests[manifest].values())
    return None


def _fetch(reader: Reader, manifest: Manifest, offsets: Iterable[int]) -> list[bytearray]:
    buffers = [bytearray(part.size) for part in manifest.parts]
    targets: dict[bytes, list[memoryview]] = defaultdict(list)
    for part, buffer in zip(manifest.parts, buffers, strict=True):
        for start, key in zip(range(0, part.size, _CHUNK_BYTES), part.chunks, strict=True):
            targets[key].append(memoryview(buffer)[start : start + _CHUNK_BYTES])
    wanted = set(offsets)
    reader.start({0: min(wanted)})
    for record in reader.read_to_end(_CHUNKS_PER_READ, {0: max(wanted) + 1}):
        if record.offset() in wanted:
            for target in targets[record.key() or b""]:
                target[:] = record.value() or b""
    return buffers
