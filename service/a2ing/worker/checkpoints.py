"""Checkpoints on their topic: chunks under an immutable name, then a manifest."""

import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import structlog
from msgspec import Struct

from a2ing import storage
from a2ing.errors import UnreadableState
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader
from a2ing.processing.records import Outgoing
from a2ing.state import journal
from a2ing.state.shared import SharedState

_CHUNK_BYTES = 900_000
_MANIFEST = b"manifest"

log = structlog.get_logger()


class Manifest(Struct, frozen=True):
    generation: int
    position: int
    digest: str
    size: int

    @property
    def rank(self) -> tuple[int, int]:
        """The newest checkpoint ranks highest, whenever and by whomever it was written."""
        return self.generation, self.position


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    data: bytes

    @classmethod
    def of(cls, state: SharedState) -> "Checkpoint":
        data, ledger = state.pack(), state.ledger
        return cls(Manifest(ledger.generation, ledger.position, _digest(data), len(data)), data)

    def records(self, topic: str) -> Iterator[Outgoing]:
        name = uuid.uuid4().hex.encode()
        for number, start in enumerate(range(0, len(self.data), _CHUNK_BYTES)):
            yield Outgoing(
                topic, b"%s/%d" % (name, number), self.data[start : start + _CHUNK_BYTES]
            )
        yield Outgoing(topic, b"%s/%s" % (name, _MANIFEST), journal.encode(self.manifest))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_intact(clients: Clients) -> Iterator[tuple[Checkpoint, int]]:
    """Yield each complete, undamaged checkpoint with the offset of its first chunk."""
    chunks: dict[bytes, list[bytes]] = {}
    starts: dict[bytes, int] = {}
    with Reader(clients, clients.settings.topics.checkpoints) as reader:
        reader.rewind()
        for record in reader.read_to_end(limit=8):
            name, _, part = (record.key() or b"").partition(b"/")
            value = record.value() or b""
            starts.setdefault(name, record.offset() or 0)
            if part != _MANIFEST:
                chunks.setdefault(name, []).append(value)
                continue
            data = b"".join(chunks.pop(name, []))
            try:
                manifest: Manifest = journal.from_tree(storage.unpack(value), Manifest)
                if _digest(data) != manifest.digest:
                    raise UnreadableState("its chunks do not match its digest")
            except UnreadableState as error:
                log.warning(
                    "passed over a damaged checkpoint", offset=starts[name], cause=str(error)
                )
            else:
                yield Checkpoint(manifest, data), starts[name]


def newest(clients: Clients) -> Checkpoint | None:
    intact = (checkpoint for checkpoint, _ in read_intact(clients))
    return max(intact, key=lambda checkpoint: checkpoint.manifest.rank, default=None)
