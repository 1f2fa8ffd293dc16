"""Reading chosen partitions from chosen offsets, outside any consumer group's control."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import structlog
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets, first_offsets, partitions_of, stable_offsets
from a2ing.kafka.workarounds.silent_consumers import SilenceDetector

# Longer than any open transaction of ours can hide what follows it.
NO_PROGRESS_SECONDS = 90
_BYTES_PER_READ = 16 * 2**20
_WAIT_SLICE_SECONDS = 0.01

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
        self._silence = SilenceDetector()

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
        """Wait until `limit` records or about 16 MiB have come, or `timeout` seconds are over."""
        positions: dict[Any, int] = self.positions.copy()
        records: list[Any] = []
        messages = self._consume(limit, timeout)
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
        if len(messages) < limit and self._silence.is_silent(positions):
            log.warning("records are waiting, but none arrive; reconnecting", topic=self.topic)
            self.reconnect()
        return records

    def _consume(self, limit: int, timeout: float) -> list[Any]:
        """In slices: the client's queue is bounded, but it refills during a long wait."""
        deadline = time.monotonic() + timeout
        messages: list[Any] = self._consumer.consume(limit, 0)
        size = sum(map(len, messages))
        while len(messages) < limit and size < _BYTES_PER_READ:
            if (left := deadline - time.monotonic()) <= 0:
                break
            if messages:
                more = self._consumer.consume(limit - len(messages), min(left, _WAIT_SLICE_SECONDS))
            elif not (more := self._consumer.consume(1, left)):
                break
            messages += more
            size += sum(map(len, more))
        return messages

    def known_backlog(self) -> int:
        """The offsets that were still to be read at the last fetch. It asks no broker."""
        watermarks = partial(self._consumer.get_watermark_offsets, cached=True)
        return sum(
            max(0, watermarks(TopicPartition(self.topic, partition))[1] - position)
            for partition, position in self.positions.items()
        )

    def check_progress(self, clients: Clients) -> None:
        """Call it seconds apart, from any thread, to have a silent consumer replaced."""
        positions = self.positions
        self._silence.observe(positions, stable_offsets(clients, self.topic, positions))

    def reconnect(self) -> None:
        """Go on with a consumer that remembers nothing of the topic."""
        self._silence = SilenceDetector()
        old, self._consumer = self._consumer, self._clients.consumer(self._overrides)
        self.start(self.positions)
        old.close()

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
            elif time.monotonic() - progressed_at > NO_PROGRESS_SECONDS:
                cause = f"nothing arrived from {self.topic} for {NO_PROGRESS_SECONDS} s"
                raise Blocked(KafkaError(KafkaError._TIMED_OUT, cause))
