"""Keeping the gauges and the health of a worker up to date."""

import contextlib
import math
import time
from collections.abc import Callable

from confluent_kafka import KafkaException

from a2ing.kafka.clients import Clients
from a2ing.kafka.hanging import open_transactions
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.offsets import end_offsets
from a2ing.kafka.reader import Reader
from a2ing.metrics import Metrics
from a2ing.state.shared import SharedState
from a2ing.worker.replica import Replica

_STUCK_AFTER_SECONDS = 60
_UNREACHABLE_AFTER_SECONDS = 8
# Longer than it takes Kafka to give up on a dead worker and its transaction.
_INTERRUPTED_AFTER_SECONDS = 25
_REFRESH_SECONDS = 1


class Health:
    """Live means that the loop comes round, even if only to wait for a broker."""

    def __init__(self) -> None:
        self.serving = False
        self._interrupted_at = math.inf
        self.beat()
        self.broker_answered()

    def beat(self) -> None:
        self._beat_at = time.monotonic()

    def broker_answered(self) -> None:
        self._answered_at = time.monotonic()

    def interrupted(self) -> None:
        self._interrupted_at = min(self._interrupted_at, time.monotonic())

    def resumed(self) -> None:
        self.serving, self._interrupted_at = True, math.inf
        self.broker_answered()

    def live(self) -> bool:
        return time.monotonic() - self._beat_at < _STUCK_AFTER_SECONDS

    def ready(self) -> bool:
        reachable = time.monotonic() - self._answered_at < _UNREACHABLE_AFTER_SECONDS
        working = time.monotonic() - self._interrupted_at < _INTERRUPTED_AFTER_SECONDS
        return self.serving and reachable and working and self.live()


class StateGauges:
    """Runs in the service loop, the only thread that may read the model."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._shown_position = -1
        self._shown_at = -math.inf
        self._unsaved_since = math.inf
        self._saved_at = math.nan
        metrics.checkpoint_age.set_function(lambda: time.time() - self._saved_at)
        metrics.unsaved_age.set_function(lambda: max(0, time.time() - self._unsaved_since))

    def refresh(self, state: SharedState) -> None:
        ledger, learner, metrics, now = state.ledger, state.learner, self._metrics, time.time()
        if ledger.position == self._shown_position and now - self._shown_at < _REFRESH_SECONDS:
            return
        self._shown_position, self._shown_at = ledger.position, now
        oldest = next(iter(ledger.pending.values()), None)
        metrics.oldest_pending.set(now - oldest.asked_at if oldest else 0)
        metrics.pending.set(len(ledger.pending))
        metrics.model_version.set(ledger.model_version)
        metrics.nodes.set(learner.node_count)
        metrics.classes.set(len(learner.classes))
        metrics.radius.set(learner.radius)
        accuracy = learner.live_accuracy
        metrics.live_accuracy.set(math.nan if accuracy is None else accuracy)
        if (saved := ledger.checkpoint) and saved.at != self._saved_at:
            self._saved_at, self._unsaved_since = saved.at, math.inf
            metrics.checkpoint_size.set(saved.size)
        if state.unsaved:
            self._unsaved_since = min(self._unsaved_since, now)


def lag_meter(
    clients: Clients, inputs: Inputs, replica: Replica, metrics: Metrics, health: Health
) -> Callable[[], None]:
    """For a thread of its own, so that lag is still reported while the loop is stuck."""

    def behind(reader: Reader) -> int:
        ends = end_offsets(clients, reader.topic, reader.positions)
        return sum(max(0, end - reader.positions.get(part, end)) for part, end in ends.items())

    def measure() -> None:
        try:
            end = end_offsets(clients, clients.settings.topics.journal, [0])[0]
            health.broker_answered()
            metrics.journal_lag.set(max(0, end - replica.position))
            metrics.consumer_lag.set(behind(inputs.features))
            metrics.label_lag.set(behind(inputs.labels))
        except KafkaException:
            pass  # readiness lapses by itself, and the clients log the outage
        clients.admin.poll(0)

    return measure


def blockage_meter(clients: Clients, metrics: Metrics) -> Callable[[], None]:
    """A blocked output holds up its readers, and nothing that a worker waits for."""
    seen_at: dict[tuple[str, int, int], float] = {}

    def measure() -> None:
        nonlocal seen_at
        with contextlib.suppress(KafkaException):
            starts = [(at.topic, at.partition, at.offset) for at in open_transactions(clients)]
            now = time.monotonic()
            seen_at = {start: seen_at.get(start, now) for start in starts}
            metrics.output_blocked.set(now - min(seen_at.values(), default=now))

    return measure


def stall_guard(clients: Clients, *readers: Reader) -> Callable[[], None]:
    def check() -> None:
        for reader in readers:
            with contextlib.suppress(KafkaException):
                reader.check_progress(clients)

    return check
