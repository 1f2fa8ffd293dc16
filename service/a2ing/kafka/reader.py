"""Reading chosen partitions from chosen offsets, outside any consumer group's control."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, Self

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import OffsetSpec

from a2ing.kafka.clients import Clients

REQUEST_TIMEOUT_SECONDS = 3
# Longer than any open transaction of ours can hide what follows it.
_NO_PROGRESS_SECONDS = 90


class OffsetGone(KafkaException):
    """The next offset to read was deleted, or its topic was."""


def first_offsets(clients: Clients, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return offsets_at(clients, topic, partitions, OffsetSpec.earliest())


def end_offsets(clients: Clients, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """The true ends: past open transactions, where a committed reader's watermark stops short."""
    return offsets_at(clients, topic, partitions, OffsetSpec.latest())


def offsets_at(
    clients: Clients, topic: str, partitions: Iterable[int], spec: OffsetSpec
) -> dict[int, int]:
    query = {TopicPartition(topic, partition): spec for partition in partitions}

    def ask() -> dict[int, int]:
        answers = clients.admin.list_offsets(
            query,
            isolation_level=IsolationLevel.READ_UNCOMMITTED,
            request_timeout=REQUEST_TIMEOUT_SECONDS,
        )
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    try:
        return ask() if query else {}
    except KafkaException:
        # The admin client keeps a former leader's epoch until it is told to fetch metadata.
        partitions_of(clients, topic)
        return ask()


def partitions_of(clients: Clients, topic: str) -> list[int]:
    found = clients.admin.list_topics(topic, timeout=REQUEST_TIMEOUT_SECONDS).topics[topic]
    if found.error is not None:
        raise KafkaException(found.error)
    return sorted(found.partitions)


class Reader:
    """Keeps its own positions, so that they never run ahead of what the caller was given."""

    def __init__(
        self, clients: Clients, topic: str, overrides: dict[str, Any] | None = None
    ) -> None:
        self.topic = topic
        self.positions: dict[int, int] = {}
        self._clients = clients
        self._consumer = clients.consumer(overrides)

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
        return records

    def read_to_end(
        self, limit: int = 100, ends: dict[int, int] | None = None
    ) -> Iterator[Message]:
        """Yield all that was written before this call, waiting for open transactions to end."""
        ends = ends or end_offsets(self._clients, self.topic, self.positions)
        progressed_at = time.monotonic()
        while any(self.positions[partition] < end for partition, end in ends.items()):
            self._clients.pulse()
            before = self.positions
            yield from self.read(limit, 0.01)
            if self.positions != before:
                progressed_at = time.monotonic()
            elif time.monotonic() - progressed_at > _NO_PROGRESS_SECONDS:
                cause = f"nothing arrived from {self.topic} for {_NO_PROGRESS_SECONDS} s"
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT, cause))
