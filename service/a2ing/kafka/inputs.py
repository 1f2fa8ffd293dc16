"""A worker's place in the consumer group, and its readers of features and labels.

One consumer holds the membership and fetches nothing. So a rebalance happens only between
transactions, no batch spans one, and labels never queue behind features.
"""

from contextlib import ExitStack, closing
from typing import Self

import structlog
from confluent_kafka import Consumer, KafkaException, TopicPartition

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import raise_if_permanent
from a2ing.kafka.reader import REQUEST_TIMEOUT_SECONDS, Reader, end_offsets, first_offsets
from a2ing.metrics import Metrics

_FROM_THE_END = {"latest", "largest", "end"}

log = structlog.get_logger()


class Inputs:
    def __init__(self, clients: Clients, metrics: Metrics) -> None:
        self._clients = clients
        self._metrics = metrics
        topics = clients.settings.topics
        with ExitStack() as stack:
            self.features = stack.enter_context(Reader(clients, topics.features))
            self.labels = stack.enter_context(Reader(clients, topics.labels))
            # Noticing added partitions takes a metadata refresh, by default every 5 minutes.
            member = clients.consumer({"topic.metadata.refresh.interval.ms": 30_000})
            self._member = stack.enter_context(closing(member))
            self._closing = stack.pop_all()
        self.group: object = None  # proves this generation's membership; None between generations
        self.changed = False
        self._leaving = False
        self._assigned: list[TopicPartition] = []
        self._committed: dict[tuple[str, int], int] = {}
        self._member.subscribe(
            [topics.features, topics.labels], on_assign=self._on_assign, on_revoke=self._on_revoke
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving = True
        self._closing.close()

    @property
    def is_keeper(self) -> bool:
        return self.group is not None and not self.changed and 0 in self.labels.positions

    def serve_rebalances(self, timeout: float = 0) -> None:
        message = self._member.poll(timeout)
        if message is not None and (error := message.error()) is not None:
            raise_if_permanent(error)
            if error.fatal():
                raise UserError(f"Kafka ended this worker's membership: {error.str()}")
            log.warning("consumer group error", error=error.str())

    def seek_to_committed(self) -> None:
        """Waits for the previous owner's open transaction, by failing until it has ended."""
        places = self._assigned and self._member.committed(self._assigned, REQUEST_TIMEOUT_SECONDS)
        for place in places:
            if place.error is not None:
                raise KafkaException(place.error)
        self._committed = {(place.topic, place.partition): place.offset for place in places}
        for reader in (self.features, self.labels):
            own = {place.partition: place.offset for place in places if place.topic == reader.topic}
            reader.start(self._starts(reader.topic, own))
        self.changed = False

    @property
    def moved(self) -> bool:
        return self._positions() != self._committed

    def offsets(self) -> list[TopicPartition]:
        """All of them, moved or not: a transaction without offsets would not be fenced."""
        return [TopicPartition(*place, offset) for place, offset in self._positions().items()]

    def note_committed(self) -> None:
        self._committed = self._positions()

    def _positions(self) -> dict[tuple[str, int], int]:
        return {
            (reader.topic, partition): offset
            for reader in (self.features, self.labels)
            for partition, offset in reader.positions.items()
        }

    def _starts(self, topic: str, committed: dict[int, int]) -> dict[int, int]:
        settings = self._clients.settings
        firsts = first_offsets(self._clients, topic, committed)
        ends = end_offsets(self._clients, topic, committed)
        skip_backlog = (
            topic == settings.topics.features
            and settings.kafka.get("auto.offset.reset") in _FROM_THE_END
        )
        starts = {}
        for partition, offset in committed.items():
            first, end = firsts[partition], ends[partition]
            if offset < 0:
                starts[partition] = end if skip_backlog else first
            elif first <= offset <= end:
                starts[partition] = offset
            else:
                starts[partition] = first
                self._metrics.count("skipped_offsets", amount=max(0, first - offset))
                log.error(
                    "the next offset is no longer on the topic; continuing at its oldest record",
                    topic=topic,
                    partition=partition,
                    offset=offset,
                    oldest=first,
                )
        return starts

    def _on_assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        if self._leaving:
            return  # closing serves a waiting assignment, but has no membership left to show
        self.group = member.consumer_group_metadata()
        self._assigned, self.changed = partitions, True
        member.assign([])

    def _on_revoke(self, _: Consumer, __: list[TopicPartition]) -> None:
        self.group = None
        self._assigned, self.changed = [], True
