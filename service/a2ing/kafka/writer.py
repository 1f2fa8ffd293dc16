"""Producing: inside transactions, or plainly with every delivery checked."""

import contextlib
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import raise_if_permanent
from a2ing.kafka.workarounds.hidden_fatal_errors import unwrapped
from a2ing.kafka.workarounds.hung_calls import call_within
from a2ing.processing.records import Outgoing

CALL_TIMEOUT_SECONDS = 2
# With the broker's 10 s sweep, a dead worker holds readers up for at most 18 s.
TRANSACTION_TIMEOUT_MS = 8000
_TIMEOUT = "transaction.timeout.ms"
_BOUNDED_BY_TRANSACTION = ("delivery.timeout.ms", "message.timeout.ms", "socket.timeout.ms")


class Writer:
    """`flush` raises unless all that was sent since the last one has been delivered."""

    def __init__(self, clients: Clients, overrides: dict[str, Any] | None = None) -> None:
        self._clients = clients
        failures: list[KafkaError] = []
        self._failures = failures
        reports = {"on_delivery": lambda error, _: failures.append(error) if error else None}
        self._producer = clients.producer(reports | (overrides or {}))
        topics = clients.settings.topics
        self._ordered = {topics.journal, topics.checkpoints, topics.answers}

    def send(self, messages: Iterable[Outgoing]) -> None:
        for topic, key, value, headers, timestamp_ms in messages:
            partition = 0 if topic in self._ordered else -1
            self._produce(topic, value, key, partition, headers=headers, timestamp=timestamp_ms)

    def flush(self) -> None:
        with unwrapped():
            while self._producer.flush(0.5):
                self._clients.pulse()
        if self._failures:
            error = self._failures[0]
            self._failures.clear()
            raise KafkaException(error)

    def append(self, topic: str, value: bytes) -> int:
        """Deliver one record and return its offset. Needs delivery.report.only.error off."""
        reports: list[tuple[KafkaError | None, Any]] = []
        self._produce(topic, value, None, 0, on_delivery=lambda *report: reports.append(report))
        self.flush()
        [(error, record)] = reports
        if error:
            raise KafkaException(error)
        return int(record.offset())

    def _produce(self, *record: Any, **details: Any) -> None:
        while True:
            try:
                self._producer.produce(*record, **details)
            except BufferError:
                self._clients.pulse()
                self._poll(0.01)
            else:
                return

    def _poll(self, seconds: float) -> None:
        with unwrapped():
            self._producer.poll(seconds)


class Transactions(Writer):
    """After any error, `abandon` it and make another with the same id.

    The successor's start settles whatever was open, including a commit of unknown outcome.
    """

    def __init__(
        self, clients: Clients, transactional_id: str, overrides: dict[str, Any] | None = None
    ) -> None:
        configured = clients.settings.kafka.get(_TIMEOUT, TRANSACTION_TIMEOUT_MS)
        config = {"transactional.id": transactional_id, _TIMEOUT: configured, **(overrides or {})}
        # The client then fits them to the transaction, where it would refuse longer ones.
        super().__init__(clients, config | dict.fromkeys(_BOUNDED_BY_TRANSACTION))
        self.open = False
        self._hung = False
        self._timeout_seconds = float(config[_TIMEOUT]) / 1000
        self._call(self._producer.init_transactions)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.abandon()

    def begin(self) -> None:
        if not self.open:
            self._producer.begin_transaction()
            self.open = True

    def send_predictions(self, topic: str, partitions: int, predictions: Iterable[Any]) -> None:
        """A prediction goes to the partition that matches its input's, which keeps their order."""
        produce = self._producer.produce
        for (record, _, key, headers), value in predictions:
            partition = record.partition() % partitions
            if not headers:
                try:
                    produce(topic, value, key, partition)
                    continue
                except BufferError:
                    pass
            self._produce(topic, value, key, partition, headers=headers)

    def enlist(self, places: list[TopicPartition]) -> None:
        """Have the end marker reach these partitions. That takes a record each, so abort after."""
        for place in places:
            self._produce(place.topic, None, b"aborted", place.partition)
        self.flush()

    def attach(self, offsets: list[TopicPartition], group: object) -> None:
        """The broker refuses `offsets`, and so the commit, from a member that `group` has left."""
        self._call(self._producer.send_offsets_to_transaction, offsets, group)

    def commit(self) -> None:
        self._call(self._producer.commit_transaction)
        self.open = False

    def abort(self) -> None:
        self._call(self._producer.abort_transaction)
        self.open = False

    def idle(self) -> None:
        self._poll(0)

    def abandon(self) -> None:
        if not self._hung:
            # Aborting only frees readers sooner: the successor or the broker would do it too.
            with contextlib.suppress(KafkaException):
                self._poll(0)
            with contextlib.suppress(KafkaException):
                if self.open:
                    self._attempt(self._producer.abort_transaction)
                self._producer.purge(blocking=False)
        self.open = False
        for error in self._failures:
            raise_if_permanent(error)

    def _call(self, operation: Callable[..., Any], *arguments: Any) -> None:
        deadline = time.monotonic() + self._timeout_seconds
        while True:
            try:
                self._attempt(operation, *arguments)
            except KafkaException as failure:
                error = failure.args[0]
                raise_if_permanent(error)
                retry = error.retriable() and time.monotonic() < deadline
                if error.txn_requires_abort() or not retry:
                    raise
                self._clients.pulse()
            else:
                return

    def _attempt(self, operation: Callable[..., Any], *arguments: Any) -> None:
        seconds = CALL_TIMEOUT_SECONDS
        try:
            with unwrapped():
                call_within(2 * seconds, lambda: operation(*arguments, seconds))
        except TimeoutError:
            self._hung = True
            cause = "the Kafka client did not return from a transactional call"
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, cause)) from None
