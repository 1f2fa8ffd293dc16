"""Reading chosen partitions from chosen offsets, outside any consumer group's control."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Self

import structlog
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets, first_offsets, partitions_of, stable_offsets

# Longer than any open transaction of ours can hide what follows it.
_NO_PROGRESS_SECONDS = 90

log = structlog.get_logger()


class OffsetGone(KafkaException):
    """The next offset to read was deleted, or its topic was."""


class Blocked(KafkaException):
    """Nothing arrives, though there is more to read."""


class Reader:
    """Keeps its own positions, so that they never run ahead of what the caller was given."""

    def __init__(
        self, clients: Clients, topic: str, overrides: dict[str, Any] | None = None
    ) -> None:
        self.topic = topic
        self.positions: dict[int, int] = {}
        self._clients = clients
        self._overrides = overrides
        self._consumer = clients.consumer(overrides)
        self._behind: set[tuple[int, int]] = set()  # partitions, each with its position
        self._stalled: set[tuple[int, int]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def start(self, positions: dict[int, int]) -> None:
        self.positions = dict(positions)
        self._consumer.assign([TopicPartition(self.topic, *place) for place in positions.items()])

    def rewind(self) -> None:
        """Start at the oldest record of every partition."""
        partitions = partitions_of(self._clients, self.topic)
        self.start(first_offsets(self._clients, self.topic, partitions))

    def read(self, limit: int, timeout: float) -> list[Message]:
        """Wait until `limit` records have come or `timeout` seconds have passed."""
        positions: dict[Any, int] = self.positions.copy()
        records: list[Any] = []
        messages: list[Any] = self._consumer.consume(limit, timeout)
        for message in messages:
            if (error := message.error()) is None:
                positions[message.partition()] = message.offset() + 1
                records.append(message)
            elif error.code() == KafkaError._PARTITION_EOF:
                # Steps over transaction markers and aborted records, which are never delivered.
                positions[message.partition()] = message.offset()
            else:
                self.start(self.positions)
                gone = error.code() == KafkaError._AUTO_OFFSET_RESET
                raise OffsetGone(error) if gone else KafkaException(error)
        self.positions = positions
        if len(messages) < limit and self._stalled & positions.items():
            self._replace_consumer()
        return records

    def check_progress(self, clients: Clients) -> None:
        """Call it seconds apart, from any thread.

        After a change of leader, librdkafka can stop fetching a partition and report nothing.
        """
        positions = self.positions
        ends = stable_offsets(clients, self.topic, positions)
        behind = {(number, at) for number, at in positions.items() if at < ends[number]}
        self._stalled, self._behind = behind & self._behind, behind

    def _replace_consumer(self) -> None:
        log.warning("records are waiting, but none arrive; reconnecting", topic=self.topic)
        self._stalled, self._behind = set(), set()
        stalled, self._consumer = self._consumer, self._clients.consumer(self._overrides)
        self.start(self.positions)
        stalled.close()

    def read_to_end(
        self,
        limit: int = 100,
        ends: dict[int, int] | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Iterator[Message]:
        """Yield all that was written before this call, waiting for open transactions to end."""
        ends = ends or end_offsets(self._clients, self.topic, self.positions)
        progressed_at = time.monotonic()
        while any(self.positions[partition] < end for partition, end in ends.items()):
            self._clients.pulse()
            meanwhile()
            before = self.positions
            yield from self.read(limit, 0.01)
            if self.positions != before:
                progressed_at = time.monotonic()
            elif time.monotonic() - progressed_at > _NO_PROGRESS_SECONDS:
                cause = f"nothing arrived from {self.topic} for {_NO_PROGRESS_SECONDS} s"
                raise Blocked(KafkaError(KafkaError._TIMED_OUT, cause))
