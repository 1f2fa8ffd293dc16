"""Produce a spool, and account for every record that Kafka did not confirm."""

from collections.abc import Callable
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from a2ing.errors import UserError
from a2ing.files.outgoing import Spool
from a2ing.kafka.clients import Clients

_TIMEOUT_PROPERTIES = {"delivery.timeout.ms", "message.timeout.ms"}
_TIMEOUT_MS = 60_000
_GRACE_SECONDS = 5


class Delivery:
    """Stops at the first failure, so that an outage costs one timeout and leaves few gaps."""

    def __init__(self, clients: Clients, spool: Spool) -> None:
        settings = clients.settings
        given = _TIMEOUT_PROPERTIES & settings.kafka.keys()
        self._producer = clients.producer({} if given else {"delivery.timeout.ms": _TIMEOUT_MS})
        self._topics = {"features": settings.topics.features, "labels": settings.topics.labels}
        self._headers: list[Any] = [spool.format.header]
        self._spool = spool
        self._queued = 0
        self._failed: list[int] = []
        self._cause: str | None = None

    def run(self, advance: Callable[[float, int], None]) -> None:
        try:
            self._produce(advance)
            while self._cause is None and self._producer.flush(0.2):
                pass
        except KafkaException as failure:
            self.stop(failure.args[0].str())
        if self._cause is not None:
            self._producer.flush(_GRACE_SECONDS)
            self._producer.purge()
            self._producer.flush()
            raise UserError(self._report())

    def stop(self, cause: str) -> None:
        """Have `run` end with its report. A signal handler may call this."""
        self._cause = self._cause or cause

    def _produce(self, advance: Callable[[float, int], None]) -> None:
        produce, total = self._producer.produce, self._spool.counts.total()
        for _, messages in self._spool:
            for role, _, key, value in messages:
                on_failure = partial(self._note_failure, self._queued)
                while self._cause is None:
                    try:
                        produce(
                            self._topics[role], value, key, -1, on_failure, headers=self._headers
                        )
                        self._queued += 1
                        break
                    except BufferError:
                        self._producer.poll(0.01)
                else:
                    return
            self._producer.poll(0)
            advance(self._queued / total, self._queued)

    def _note_failure(self, number: int, error: KafkaError | None, _: object) -> None:
        if error is not None:
            self._failed.append(number)
            self.stop(error.str())

    def _report(self) -> str:
        failed, total = set(self._failed), self._spool.counts.total()
        spans: dict[str, list[list[int]]] = {}
        previous = None
        places = ((unit, message[1]) for unit, messages in self._spool for message in messages)
        for number, (unit, place) in enumerate(places):
            if number in failed or number >= self._queued:
                if previous != number - 1 or unit not in spans:
                    spans.setdefault(unit, []).append([place, place])
                spans[unit][-1][1], previous = place, number
        where = "; ".join(
            f"{unit}s " + ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in ranges)
            for unit, ranges in spans.items()
        )
        return (
            f"{self._cause}. Kafka confirmed {self._queued - len(failed):,} of {total:,} records."
            + (f" Not confirmed: {where}" if spans else "")
        )
