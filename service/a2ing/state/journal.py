"""The journal's entries: the only way in which the shared state changes.

Tags and field names are part of the stored format. An entry's `encoding` names the encoder of its
vectors, which a rebuild may have replaced while the entry was on its way.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from a2ing import migration, storage
from a2ing.errors import UnreadableState
from a2ing.messages import schemas
from a2ing.messages.vectors import Vector
from a2ing.state.changes import Change, Skip
from a2ing.state.examples import Example
from a2ing.state.positions import Position
from a2ing.state.requests import OpenRequest

# An entry fits one Kafka message.
MAX_ENTRY_BYTES = 700_000
_MAX_ROWS = 1000
_ROW_OVERHEAD = 150


class Founded(Struct, tag="founded"):
    """Pins the model's settings. Of several, the first wins."""

    settings: dict[str, Any]
    format: int = storage.FORMAT_VERSION


class Asked(Struct, tag="asked"):
    """`outbid` are the requests that gave up their slots to these."""

    requests: list[OpenRequest]
    outbid: list[str] = []


class Sampled(Struct, tag="sampled"):
    """Unlabelled records for the graph."""

    vectors: list[Vector]
    encoding: str = ""


class Sighted(Struct, tag="sighted"):
    cluster: int
    records: int
    vectors: list[Vector]
    examples: list[schemas.Example]
    at: float
    encoding: str = ""


class SelfTaught(Struct, tag="self_taught"):
    labels: list[str]
    vectors: list[Vector]
    encoding: str = ""


class Labelled(Struct, tag="labelled"):
    """What came of some messages of the labels topic, in their order."""

    changes: list[Change]
    more: bool = False  # a backlog of them follows, so learning may wait for it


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
    | Sampled
    | Sighted
    | SelfTaught
    | Labelled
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
    entry: Entry = from_tree(storage.unpack(data or b"", migration.journal_entry), Entry)
    return entry


def split[Row: Change | Example](rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Cut rows into runs that each fit one entry."""
    run: list[Row] = []
    used = 0
    for row in rows:
        needed = _size(row)
        if run and (len(run) == _MAX_ROWS or used + needed > MAX_ENTRY_BYTES):
            yield run
            run, used = [], 0
        run.append(row)
        used += needed
    if run:
        yield run


def _size(row: Change | Example) -> int:
    """An upper bound, so that long ids and names count too."""
    if isinstance(row, Skip):
        return _size(row.example)
    texts = sum(len(each.encode()) for each in msgspec.structs.astuple(row) if type(each) is str)
    return _ROW_OVERHEAD + texts + (row.size if isinstance(row, Example) else 0)
