"""Reading the label store from its topic, without holding its records in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Self

from confluent_kafka import Message

from a2ing.errors import UnreadableState
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets
from a2ing.kafka.reader import Reader
from a2ing.state import labels
from a2ing.state.changes import Answer, Correction, Renamed, Retraction
from a2ing.state.labels import LabelStore, Stored, StoredLabel

_RECORDS_PER_READ = 500

# Told what is being done, and the share of it that is.
Progress = Callable[[str, float], None]


def no_progress(activity: str, done: float) -> None:
    pass


class StoreReader:
    """`store` lists the labels as far as they were read. Their records take a second pass."""

    def __init__(self, clients: Clients, keep_content: bool = False) -> None:
        self.store = LabelStore(keep_content)
        self.erased: set[int] = set()  # the keys whose retraction is still on the topic
        self._clients = clients
        self._damage: dict[bytes, UnreadableState] = {}
        self._reader = Reader(clients, clients.settings.topics.answers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.__exit__()

    @property
    def position(self) -> int:
        if not self._reader.positions:
            self._reader.rewind()
        return self._reader.positions[0]

    def catch_up(self, progress: Progress = no_progress) -> LabelStore:
        """Read all that was written before this call."""
        start, ends = self.position, end_offsets(self._clients, self._reader.topic, [0])
        for record in self._reader.read_to_end(_RECORDS_PER_READ, ends):
            self._apply(record)
            progress("Reading labels", _share(record, start, ends[0]))
        for key, cause in self._damage.items():
            raise UnreadableState(
                f"cannot read the stored label with the key {key[:80]!r}: {cause}. To give it up, "
                f"write a null value under that key to {self._reader.topic}"
            )
        return self.store

    def follow(self) -> bool:
        """Read what has arrived. Return whether more may be waiting."""
        if not self._reader.positions:
            self._reader.rewind()
        records = self._reader.read(_RECORDS_PER_READ, 0)
        for record in records:
            self._apply(record)
        return len(records) == _RECORDS_PER_READ

    def answers(self, wanted: Iterable[StoredLabel]) -> Iterator[Answer]:
        """Their records, with their first labels, oldest first. One erased since is left out."""
        offsets = {stored.offset for stored in wanted}
        for record in self._reread(min(offsets, default=0), max(offsets, default=-1) + 1):
            if record.offset() in offsets and isinstance(change := _decode(record), Answer):
                yield change

    def history(self, progress: Progress) -> Iterator[Answer | Correction | Renamed]:
        """The changes that make up the labels in force, in their order."""
        in_force = self.store.labels
        start, end = min((each.offset for each in in_force.values()), default=0), self.position
        for record in self._reread(start, end if in_force else 0):
            progress("Writing labels", _share(record, start, end))
            try:
                change = _decode(record)
            except UnreadableState:
                continue  # it was given up, or `catch_up` would have failed
            if isinstance(change, Renamed):
                yield change
            elif isinstance(change, Answer | Correction):
                stored = in_force.get(change.key)
                if stored and stored.offset <= (record.offset() or 0):
                    yield change

    def _reread(self, start: int, end: int) -> Iterator[Message]:
        if start >= end:
            return
        with Reader(self._clients, self._reader.topic) as reader:
            reader.start({0: start})
            for record in reader.read_to_end(_RECORDS_PER_READ, {0: end}):
                if (record.offset() or 0) < end:
                    yield record

    def _apply(self, record: Message) -> None:
        self._damage.pop(key := record.key() or b"", None)
        try:
            change = _decode(record)
        except UnreadableState as error:
            self._damage[key] = error
            return
        if isinstance(change, Retraction):
            self.erased.add(change.key)
        if change is not None:
            self.store.apply(change, record.offset() or 0)


def _decode(record: Message) -> Stored | Retraction | None:
    written_at = max(0, record.timestamp()[1]) / 1000
    return labels.from_topic(record.key() or b"", record.value(), written_at)


def _share(record: Message, start: int, end: int) -> float:
    return min(1, ((record.offset() or 0) + 1 - start) / max(1, end - start))
