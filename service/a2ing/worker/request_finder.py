"""Finding the vector of a request that is not pending: answered, expired, or only just made.

The requests topic is the store, so the shared state needs no list of past requests.
"""

from collections import OrderedDict
from typing import Self

from confluent_kafka import Message
from confluent_kafka.admin import OffsetSpec

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import offsets_at, partitions_of
from a2ing.kafka.reader import Reader
from a2ing.messages import vectors
from a2ing.messages.formats import FORMATS, format_of
from a2ing.messages.schemas import LabelRequest
from a2ing.messages.vectors import Vector
from a2ing.processing.records import headers_of
from a2ing.state import journal, request_ids

_CACHE_BYTES = 16 * 2**20
_ENTRY_OVERHEAD = 1024
# Workers' clocks differ, so later timestamps can come first.
_CLOCK_SKEW_MS = 5 * 60 * 1000
_READ_AHEAD = 100

Found = tuple[str | int, Vector]


class RequestFinder:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._recent: OrderedDict[str, Found] = OrderedDict()
        self._recent_bytes = 0
        # Uncommitted, so that a request is found even behind another worker's open transaction.
        # An aborted request does no harm: its vector is still the one that was asked about.
        overrides = {"isolation.level": "read_uncommitted", "fetch.wait.max.ms": 5}
        self._reader = Reader(clients, clients.settings.topics.label_requests, overrides)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.__exit__()

    def note(self, entry: journal.Entry) -> None:
        if isinstance(entry, journal.Asked):
            for request in entry.requests:
                self._remember(request.request_id, request.id, request.vector)

    def _remember(self, request_id: str, id: str | int, vector: Vector) -> None:
        if request_id not in self._recent:
            self._recent[request_id] = id, vector
            self._recent_bytes += vectors.size(vector) + _ENTRY_OVERHEAD
        while self._recent_bytes > _CACHE_BYTES:
            _, (_, dropped) = self._recent.popitem(last=False)
            self._recent_bytes -= vectors.size(dropped) + _ENTRY_OVERHEAD

    def find(self, request_id: str, dimension: int) -> Found | None:
        if request_id not in self._recent:
            try:
                return self._search(request_id, dimension)
            finally:
                self._reader.start({})
        return self._recent[request_id]

    def _search(self, request_id: str, dimension: int) -> Found | None:
        clients, topic = self._clients, self._reader.topic
        asked_at = request_ids.asked_at_ms(clients.settings.name, request_id) or 0
        spec = OffsetSpec.for_timestamp(asked_at)
        starts = offsets_at(clients, topic, partitions_of(clients, topic), spec)
        for partition, start in starts.items():
            if start < 0:
                continue
            self._reader.start({partition: start})
            found, ahead = None, 0
            for record in self._reader.read_to_end():
                # Late answers tend to come in the order of their requests.
                self._remember_record(record, dimension)
                found = found or self._recent.get(request_id)
                ahead += found is not None
                if ahead > _READ_AHEAD or record.timestamp()[1] > asked_at + _CLOCK_SKEW_MS:
                    break
            if found:
                return found
        return None

    def _remember_record(self, record: Message, dimension: int) -> None:
        try:
            format = format_of(headers_of(record), FORMATS[self._clients.settings.format])
            request = format.decode(record.value(), LabelRequest)
            vector = vectors.checked(request.vector, dimension)
        except UserError:
            return  # the topic is public: others may have written to it
        self._remember(request.request_id, request.id, vector)
