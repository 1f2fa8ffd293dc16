"""The label store: every label in force, with its record, who gave it, when, and what it replaced.

It lives on the compacted answers topic. A record is stored once, with its first label, under a key
of its own, so that a retraction erases it. Corrections and renames follow under keys that never
repeat, and hold no record.
"""

import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import msgspec

from a2ing import migration, storage
from a2ing.errors import UnreadableState
from a2ing.state import journal, positions
from a2ing.state.changes import Answer, Correction, Renamed, Retraction
from a2ing.state.examples import pack_content, unpack_content
from a2ing.state.positions import Position

_ANSWER = b"answer/"
_MAX_SEARCHED_LENGTH = 10_000

# Each batch ends with the labels topic's position, for a rebuild that has lost the journal.
Stored = Answer | Correction | Renamed | journal.Consumed


def topic_record(change: Stored | Retraction) -> tuple[bytes, bytes | None]:
    """The key and the value under which a change goes to the answers topic."""
    match change:
        case Retraction(key):
            return b"%s%d" % (_ANSWER, key), None
        case Answer():
            name = b"%s%d" % (_ANSWER, change.key)
        case journal.Consumed(_, position):
            name = b"read/%d" % min(position.offsets, default=0)
        case Correction():
            name = b"correction/" + uuid.uuid4().hex.encode()
        case Renamed():
            name = b"rename/" + uuid.uuid4().hex.encode()
    return name, journal.encode(change)


def from_topic(name: bytes, value: bytes | None, written_at: float) -> Stored | Retraction | None:
    if value is None:
        number = name.removeprefix(_ANSWER)
        return Retraction(int(number)) if number.isdigit() else None
    tree = storage.unpack(value, partial(migration.store_record, written_at=written_at))
    change: Stored = journal.from_tree(tree, Stored)
    return change


def to_file(change: Answer | Correction | Renamed, number: int) -> tuple[int, bytes]:
    """An item of a model file's `records`. Only an answer has a record for a retraction to erase.

    The others get keys that no label has, by their `number` among the items.
    """
    return change.key if isinstance(change, Answer) else -1 - number, msgspec.msgpack.encode(change)


def from_file(item: tuple[int, bytes]) -> Answer | Correction | Renamed:
    try:
        change: Answer | Correction | Renamed = _FILE_RECORD.decode(item[1])
    except msgspec.DecodeError as error:
        raise UnreadableState(f"a label in the file is malformed ({error})") from error
    return change


_FILE_RECORD = msgspec.msgpack.Decoder(Answer | Correction | Renamed)


def file_record(
    key: int,
    label: str,
    id: str | int | None,
    record: Any,
    meta: Any,
    by: str | None = None,
    at: float = 0,
) -> tuple[int, bytes]:
    """What a model file keeps of a row that was taught outside a deployment."""
    content = pack_content(record, meta)
    answer = Answer(key=key, label=label, vector=None, id=id, content=content, by=by, at=at)
    return to_file(answer, 0)


class Version(NamedTuple):
    """A label as it was given. `offset` orders it among the renames."""

    label: str
    by: str | None
    at: float
    offset: int


@dataclass(slots=True)
class StoredLabel:
    """`label` is that of the last version, after the renames since. `offset` is the record's."""

    key: int
    label: str
    id: str | int | None
    request_id: str | None
    versions: list[Version]
    offset: int
    content: bytes = b""
    searched: str = ""

    @property
    def by(self) -> str | None:
        return self.versions[-1].by

    @property
    def at(self) -> float:
        return self.versions[-1].at

    @property
    def replaced(self) -> str | None:
        earlier = (each.label for each in reversed(self.versions))
        return next((label for label in earlier if label != self.versions[-1].label), None)

    @property
    def record(self) -> Any:
        return unpack_content(self.content)[0]

    @property
    def meta(self) -> Any:
        return unpack_content(self.content)[1]

    def matches(self, label: str | None, selection: Selection) -> bool:
        return label in (None, self.label) and selection.has(self.versions[-1])


class Selection(NamedTuple):
    """Changes from `since` up to but not including `until`, by one person or by anyone."""

    since: float | None
    until: float | None
    by: str | None

    def has(self, change: Version | Renamed) -> bool:
        return (
            self.by in (None, change.by)
            and (self.since is None or self.since <= change.at)
            and (self.until is None or change.at < self.until)
        )


class LabelStore:
    """The labels in force after the changes given so far, oldest first. It holds no vectors.

    Records and `meta` are held only with `keep_content`.
    """

    def __init__(self, keep_content: bool = False) -> None:
        self.labels: dict[int, StoredLabel] = {}
        self.renames: list[tuple[int, Renamed]] = []  # each with its offset
        self.inputs: dict[str, Position] = {}
        self.revision = 0
        self._keep_content = keep_content

    def apply(self, change: Stored | Retraction, offset: int) -> None:
        match change:
            case journal.Consumed(role, position):
                positions.advance(self.inputs, role, position)
                return
            case Answer():
                self._add(change, offset)
            case Correction():
                self._correct(change, offset)
            case Retraction(key):
                self.labels.pop(key, None)
            case Renamed(old, new):
                self.renames.append((offset, change))
                for stored in self.labels.values():
                    if stored.label == old:
                        stored.label = new
        self.revision += 1

    def _add(self, answer: Answer, offset: int) -> None:
        label = sys.intern(answer.label)
        first = Version(label, answer.by and sys.intern(answer.by), answer.at, offset)
        stored = StoredLabel(answer.key, label, answer.id, answer.request_id, [first], offset)
        if self._keep_content:
            stored.content, stored.searched = answer.content, _searched_text(answer)
        self.labels.pop(answer.key, None)
        self.labels[answer.key] = stored

    def _correct(self, change: Correction, offset: int) -> None:
        if (stored := self.labels.get(change.key)) is None:
            return
        version = Version(change.label, change.by, change.at, offset)
        if change.restores is not None and change.restores < len(stored.versions):
            version = stored.versions[change.restores]._replace(label=change.label, offset=offset)
            del stored.versions[change.restores :]
        stored.versions.append(version)
        stored.label = change.label

    def in_force(self) -> dict[int, str]:
        return {key: stored.label for key, stored in self.labels.items()}

    def renamed(self, label: str, start: int, end: int = sys.maxsize) -> str:
        """What the class that was called `label` at the offset `start` is called at `end`."""
        for offset, rename in self.renames:
            if start < offset < end and rename.old == label:
                label = rename.new
        return label

    def search(
        self,
        label: str | None = None,
        by: str | None = None,
        since: float | None = None,
        until: float | None = None,
        text: str | None = None,
    ) -> Iterator[StoredLabel]:
        """Newest first. Each word of `text` is in the id, the record or its `meta`, in any case."""
        found = list(self.labels.values())
        for word in (text or "").casefold().split():
            found = [each for each in found if word in each.searched]
        if (label, by, since, until) != (None, None, None, None):
            selection = Selection(since, until, by)
            found = [each for each in found if each.matches(label, selection)]
        return iter(sorted(found, key=lambda each: each.versions[-1].offset, reverse=True))


def _searched_text(answer: Answer) -> str:
    def values(value: Any) -> Iterator[str]:
        if isinstance(value, dict | list | tuple):
            for each in value.values() if isinstance(value, dict) else value:
                yield from values(each)
        elif isinstance(value, str | int | float) and not str(value).startswith("data:"):
            yield str(value)

    # A text is its own `meta` unless it came with one.
    distinct = dict.fromkeys(values([answer.id, unpack_content(answer.content)]))
    return "\n".join(distinct)[:_MAX_SEARCHED_LENGTH].casefold()
