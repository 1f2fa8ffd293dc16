"""The journal's entries: the only way in which the shared state changes.

Tags and field names are part of the stored format.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec import Struct

from a2ing import storage
from a2ing.errors import UnreadableState
from a2ing.messages import vectors
from a2ing.messages.schemas import Example
from a2ing.messages.vectors import Vector
from a2ing.state.positions import Position

# An entry fits one Kafka message, and applying it does not hold up the loop for long.
_MAX_ROWS = 100
_MAX_BYTES = 500_000
_ROW_OVERHEAD = 1024


class Request(Struct):
    """A question that was asked. `slot` is the feature partition whose share it uses."""

    request_id: str
    id: str | int
    vector: Vector
    reason: str
    predicted: str | None
    cluster: int | None
    slot: int
    asked_at: float
    expires_at: float


class Answer(Struct):
    """A label with its vector. A later answer with the same key replaces it."""

    key: int
    label: str
    vector: Vector
    id: str | int | None = None
    request_id: str | None = None


class Founded(Struct, tag="founded"):
    """Pins the model's settings. Of several, the first wins."""

    settings: dict[str, Any]


class Asked(Struct, tag="asked"):
    requests: list[Request]


class Sighted(Struct, tag="sighted"):
    cluster: int
    records: int
    vectors: list[Vector]
    examples: list[Example]
    at: float


class SelfTaught(Struct, tag="self_taught"):
    labels: list[str]
    vectors: list[Vector]


class Taught(Struct, tag="taught"):
    answers: list[Answer]
    at: float


class Retracted(Struct, tag="retracted"):
    keys: list[int]
    request_ids: list[str]


class Renamed(Struct, tag="renamed"):
    old: str
    new: str


class Released(Struct, tag="released"):
    """These requests gave up their slots. They can still be answered."""

    request_ids: list[str]


class Announced(Struct, tag="announced"):
    """These events were written to the events topic, in the same transaction."""

    event_ids: list[str]


class Consumed(Struct, tag="consumed"):
    """The topic that has this role was read up to `position`."""

    role: str
    position: Position


class Snapshot(Struct, tag="snapshot"):
    """The state just after this entry is the next checkpoint."""


class Checkpointed(Struct, tag="checkpointed"):
    """The snapshot at `position` is verified, and the journal before `kept_from` goes."""

    generation: int
    position: int
    digest: str
    size: int
    at: float
    kept_from: int


class Replaced(Struct, tag="replaced"):
    """An import or a rebuild stored a checkpoint of this generation, which every worker loads."""

    generation: int


Entry = (
    Founded
    | Asked
    | Sighted
    | SelfTaught
    | Taught
    | Retracted
    | Renamed
    | Released
    | Announced
    | Consumed
    | Snapshot
    | Checkpointed
    | Replaced
)


def to_tree(value: object) -> Any:
    return msgspec.to_builtins(value, builtin_types=(bytes,))


def from_tree(tree: object, kind: Any) -> Any:
    try:
        return msgspec.convert(tree, kind, builtin_types=(bytes,))
    except msgspec.ValidationError as error:
        raise UnreadableState(f"its content is malformed ({error})") from error


def encode(entry: Struct) -> bytes:
    return storage.pack(to_tree(entry))


def decode(data: bytes | None) -> Entry:
    entry: Entry = from_tree(storage.unpack(data or b""), Entry)
    return entry


class _Row(Protocol):
    @property
    def vector(self) -> Vector: ...


_RowT = TypeVar("_RowT", bound=_Row)


def split(rows: Sequence[_RowT]) -> Iterator[list[_RowT]]:
    """Cut rows into runs that each fit one entry."""
    run: list[_RowT] = []
    used = 0
    for row in rows:
        needed = vectors.size(row.vector) + _ROW_OVERHEAD
        if run and (len(run) == _MAX_ROWS or used + needed > _MAX_BYTES):
            yield run
            run, used = [], 0
        run.append(row)
        used += needed
    if run:
        yield run
