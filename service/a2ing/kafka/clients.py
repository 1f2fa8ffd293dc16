"""Kafka clients, configured so that the guarantees hold whatever the operator adds."""

import contextlib
import functools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from a2ing.errors import UserError
from a2ing.kafka.msk import IamSignIn
from a2ing.kafka.properties import variable_for
from a2ing.kafka.workarounds import small_fetches
from a2ing.settings import Settings

MAX_MESSAGE_BYTES = 1_000_000
ADMIN_TIMEOUT_SECONDS = 15

_CONSUMER_FIXED = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "allow.auto.create.topics": False,
    "group.protocol": "classic",
    "partition.assignment.strategy": "range",
    "enable.partition.eof": True,
}
_PRODUCER_FIXED = {"enable.idempotence": True, "acks": "all", "delivery.report.only.error": True}
_RESERVED = {
    *_CONSUMER_FIXED,
    *_PRODUCER_FIXED,
    "group.id",
    "transactional.id",
    "request.required.acks",
    "auto.commit.enable",
    "message.max.bytes",
}

_DEFAULTS = {
    "log_level": 0,  # what matters arrives through error_cb, as structured logs
    "retry.backoff.ms": 10,
    "reconnect.backoff.max.ms": 1000,
    "socket.keepalive.enable": True,
    "socket.nagle.disable": True,
}
_CONSUMER_DEFAULTS = {
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1000,
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 5,
    "fetch.error.backoff.ms": 100,
    "queued.min.messages": 30_000,
    "queued.max.messages.kbytes": 16_384,
    **small_fetches.CONSUMER_PROPERTIES,
}
# Also bounds the wait for a join that a restarting coordinator never answers.
_POLL_INTERVAL_MS = 60_000
_PRODUCER_DEFAULTS = {"partitioner": "murmur2_random", "queue.buffering.max.kbytes": 32_768}

_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)

log = structlog.get_logger()


class Clients:
    """Makes the clients of one deployment."""

    def __init__(
        self, settings: Settings, pulse: Callable[[], None] = lambda: None, embedded: bool = False
    ) -> None:
        """`pulse` is called throughout every long wait, and may raise to end it.

        `embedded` is for librdkafka's mock cluster, which cannot describe its topics.
        """
        if reserved := sorted(_RESERVED & settings.kafka.keys()):
            raise UserError(
                f"the Kafka property {reserved[0]} cannot be set, because exactly-once processing "
                f"rests on it; remove {variable_for(reserved[0])}"
            )
        self.settings = settings
        self.pulse = pulse
        self.embedded = embedded
        self._iam = IamSignIn(settings.msk_iam_region) if settings.msk_iam_region else None
        self._logged_at: dict[int, float] = {}

    def consumer(self, overrides: dict[str, Any] | None = None) -> Consumer:
        """A consumer that reports a missing offset as an error, and never skips or rewinds."""
        fixed = {**_CONSUMER_FIXED, "group.id": self.settings.name, "auto.offset.reset": "error"}
        session_ms = str(self.settings.kafka.get("session.timeout.ms", ""))
        poll_ms = max(_POLL_INTERVAL_MS, int(session_ms) if session_ms.isdecimal() else 0)
        defaults = _CONSUMER_DEFAULTS | {"max.poll.interval.ms": poll_ms}
        return self._make(Consumer, defaults, fixed | (overrides or {}))

    def producer(self, overrides: dict[str, Any] | None = None) -> Producer:
        """An override of None removes the operator's value."""
        return self._make(Producer, _PRODUCER_DEFAULTS, _PRODUCER_FIXED | (overrides or {}))

    @functools.cached_property
    def admin(self) -> AdminClient:
        return self._make(AdminClient, {}, {"allow.auto.create.topics": False})

    @functools.cached_property
    def group_admin(self) -> AdminClient:
        """Apart from `admin`, so that replacing it fails no other request."""
        return self._make(AdminClient, {}, {})

    def wait_for_broker(self) -> None:
        """Return once a broker answers; else explain what to check."""
        errors: list[KafkaError] = []
        admin = self._make(AdminClient, {}, {"error_cb": errors.append})
        deadline = time.monotonic() + self.settings.startup_timeout_seconds
        while True:
            self.pulse()
            try:
                admin.list_topics(timeout=1)
            except KafkaException as error:
                admin.poll(0)
                refused = [cause for cause in errors if cause.code() == KafkaError._AUTHENTICATION]
                if refused:
                    check = "the IAM policy" if self._iam else "the A2ING_KAFKA_SASL_* settings"
                    raise UserError(
                        f"Kafka refused the credentials: {refused[0].str()}. Check {check}"
                    ) from None
                if time.monotonic() > deadline:
                    raise self._unreachable(errors or [error.args[0]]) from None
            else:
                return

    def _unreachable(self, errors: list[KafkaError]) -> UserError:
        cause = min(errors, key=lambda error: error.code() == KafkaError._ALL_BROKERS_DOWN)
        return UserError(
            f"cannot reach Kafka at {self.settings.kafka.get('bootstrap.servers')}: {cause.str()}. "
            "Check that a broker is running there, and the settings A2ING_KAFKA_BOOTSTRAP_SERVERS "
            "and A2ING_KAFKA_SECURITY_PROTOCOL"
        )

    def _make[Client](
        self,
        kind: Callable[[dict[str, Any]], Client],
        defaults: dict[str, Any],
        fixed: dict[str, Any],
    ) -> Client:
        identity: dict[str, Any] = {"client.id": self.settings.name, "error_cb": self._log_error}
        if "debug" not in self.settings.kafka:
            identity["logger"] = _SILENT  # fatal errors are printed even at log_level 0
        sign_in = self._iam.properties() if self._iam else {}

        def make(given: dict[str, Any]) -> Client:
            chosen = identity | _DEFAULTS | defaults | sign_in | given | fixed
            return kind({name: value for name, value in chosen.items() if value is not None})

        try:
            return make(self.settings.kafka)
        except (KafkaException, TypeError) as error:  # the second for a callback given as text
            cause = error.args[0].str() if isinstance(error, KafkaException) else error
            culprits = " or ".join(map(variable_for, self._culprits(make)))
            raise UserError(
                f"a Kafka setting is wrong: {cause}. "
                f"Correct or remove {culprits or 'its A2ING_KAFKA_* variable'}"
            ) from None

    def _culprits(self, make: Callable[[dict[str, Any]], object]) -> Iterator[str]:
        """The client may complain of a property of ours, with which one of these conflicts."""
        given = self.settings.kafka
        for suspect in given:
            others = {name: value for name, value in given.items() if name != suspect}
            with contextlib.suppress(KafkaException, TypeError):
                make(others | {"bootstrap.servers": None})
                yield suspect

    def _log_error(self, error: KafkaError) -> None:
        # Every client repeats an outage on each attempt to reconnect.
        now = time.monotonic()
        if now - self._logged_at.get(error.code(), -60) >= 30:
            self._logged_at[error.code()] = now
            log.warning("kafka client error", error=error.str())
