"""Finding the record behind a late answer, on the requests topic, or behind a ref.

The public topics serve as the store, so the shared state needs no list of past records.
"""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from confluent_kafka import Message
from confluent_kafka.admin import OffsetSpec

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets, first_offsets, offsets_at, partitions_of
from a2ing.kafka.reader import Reader
from a2ing.messages.formats import format_for
from a2ing.messages.schemas import LabelRequest
from a2ing.processing.records import headers_of
from a2ing.state import keys

# Workers' clocks differ, so later timestamps can come first.
_CLOCK_SKEW_MS = 5 * 60 * 1000
# Past so many records that nobody wants, seeking is quicker than reading on.
_MAX_GAP = 2000
_READER = {
    # So that no open transaction holds a look-up up. An aborted request is still about its record,
    # and no prediction has the ref of an aborted feature.
    "isolation.level": "read_uncommitted",
    "fetch.wait.max.ms": 5,
    "queued.max.messages.kbytes": 2048,
}


class RecordFinder:
    """Look-ups wait for Kafka, so the service loop makes them only through `submit`."""

    def __init__(self, clients: Clients, threaded: bool = False) -> None:
        self._clients = clients
        self._thread = ThreadPoolExecutor(1, "labels") if threaded else None
        self._closing = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        if self._thread:
            self._thread.shutdown(cancel_futures=True)

    def submit[Result](self, work: Callable[[], Result]) -> Future[Result]:
        """Run work that makes look-ups, one piece at a time."""
        if self._thread:
            return self._thread.submit(work)
        done: Future[Result] = Future()
        done.set_result(work())
        return done

    def requests(self, request_ids: Collection[str]) -> dict[str, LabelRequest]:
        found: dict[str, LabelRequest] = {}
        if not request_ids:
            return found
        name, topic = self._clients.settings.name, self._clients.settings.topics.label_requests
        by_time = sorted((keys.asked_at_ms(name, id) or 0, id) for id in request_ids)
        with Reader(self._clients, topic, _READER) as reader:
            for partition in partitions_of(self._clients, topic):
                wanted = {id.encode(): at for at, id in by_time if id not in found}
                while wanted:
                    self._scan_requests(reader, partition, wanted, found)
        return found

    def _scan_requests(
        self,
        reader: Reader,
        partition: int,
        wanted: dict[bytes, int],
        found: dict[str, LabelRequest],
    ) -> None:
        """Settle the earliest of `wanted`, and those that lie close behind it."""
        earliest, asked_at = next(iter(wanted.items()))
        spec = OffsetSpec.for_timestamp(asked_at)
        start = offsets_at(self._clients, reader.topic, [partition], spec)[partition]
        if start >= 0:
            reader.start({partition: start})
            gap, last_seen = 0, asked_at
            for record in reader.read_to_end(meanwhile=self._check_open):
                gap, last_seen = gap + 1, record.timestamp()[1]
                if (key := record.key()) in wanted and (request := self._request(record)):
                    found[key.decode()], gap = request, 0
                    del wanted[key]
                settled = earliest not in wanted or last_seen > asked_at + _CLOCK_SKEW_MS
                if not wanted or (settled and gap > _MAX_GAP):
                    passed = [key for key, at in wanted.items() if at + _CLOCK_SKEW_MS < last_seen]
                    for key in (earliest, *passed):
                        wanted.pop(key, None)
                    return
        wanted.clear()  # the rest of the partition has none of them

    def _request(self, record: Message) -> LabelRequest | None:
        try:
            format = format_for(self._clients.settings)
            return format.read(record.value(), headers_of(record), LabelRequest)
        except UserError:
            return None  # the topic is public: others may have written to it

    def features(self, places: Collection[keys.Place]) -> dict[keys.Place, Message]:
        found: dict[keys.Place, Message] = {}
        if not places:
            return found
        clients, topic = self._clients, self._clients.settings.topics.features
        partitions = {place.partition for place in places} & {*partitions_of(clients, topic)}
        firsts = first_offsets(clients, topic, partitions)
        ends = end_offsets(clients, topic, partitions)
        with Reader(self._clients, topic, _READER) as reader:
            for partition in partitions:
                kept = range(firsts[partition], ends[partition])
                offsets = {at.offset for at in places if at.partition == partition}
                for first, last in _spans(sorted(each for each in offsets if each in kept)):
                    reader.start({partition: first})
                    end = {partition: last + 1}
                    for record in reader.read_to_end(ends=end, meanwhile=self._check_open):
                        if (offset := record.offset()) in offsets:
                            found[keys.Place(partition, offset)] = record
        return found

    def _check_open(self) -> None:
        if self._closing:
            raise InterruptedError("the worker is stopping")


def _spans(offsets: list[int]) -> Iterator[tuple[int, int]]:
    """The first and the last of each run of offsets that lie close together."""
    first = 0
    for number, offset in enumerate(offsets):
        if number + 1 == len(offsets) or offsets[number + 1] - offset > _MAX_GAP:
            yield offsets[first], offset
            first = number + 1
