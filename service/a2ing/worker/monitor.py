"""Keeping the gauges and the health of a worker up to date."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import structlog
from confluent_kafka import KafkaError, KafkaException

from a2ing.kafka.clients import Clients
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.offsets import end_offsets, stable_offsets
from a2ing.kafka.reader import Reader
from a2ing.kafka.replication import copies_of_model
from a2ing.kafka.workarounds.hanging_transactions import open_transactions
from a2ing.metrics import Metrics
from a2ing.state.model import ModelView
from a2ing.state.positions import Position
from a2ing.state.shared import SharedState
from a2ing.worker.health import Health
from a2ing.worker.recreated import TopicWatch
from a2ing.worker.replica import Replica

_REFRESH_SECONDS = 1

log = structlog.get_logger()


class StateGauges:
    """Runs in the service loop, the only thread that may read the ledger."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._shown_position = -1
        self._shown_model: ModelView | None = None
        self._shown_at = -math.inf
        self._unsaved_since = math.inf
        self._saved_at = math.nan
        metrics.checkpoint_age.set_function(lambda: time.time() - self._saved_at)
        metrics.unsaved_age.set_function(lambda: max(0, time.time() - self._unsaved_since))

    def refresh(self, state: SharedState) -> None:
        ledger, model, metrics, now = state.ledger, state.model, self._metrics, time.time()
        unchanged = ledger.position == self._shown_position and model is self._shown_model
        if unchanged and now - self._shown_at < _REFRESH_SECONDS:
            return
        self._shown_position, self._shown_model, self._shown_at = ledger.position, model, now
        oldest = next(iter(ledger.requests.open.values()), None)
        metrics.oldest_pending.set(now - oldest.asked_at if oldest else 0)
        metrics.pending.set(len(ledger.requests.open))
        metrics.model_version.set(model.version)
        metrics.nodes.set(model.nodes)
        metrics.classes.set(len(model.classes))
        metrics.radius.set(model.radius)
        report = model.report
        for gauge, share in (
            (metrics.live_accuracy, model.live_accuracy),
            (metrics.accuracy, report and report.accuracy),
            (metrics.accuracy_low, report and report.low),
            (metrics.accuracy_high, report and report.high),
            (metrics.sure_share, report and report.sure_share),
            (metrics.sure_accuracy, report and report.sure_accuracy),
        ):
            gauge.set(math.nan if share is None else share)
        if (saved := ledger.checkpoint) and saved.at != self._saved_at:
            self._saved_at, self._unsaved_since = saved.at, math.inf
            metrics.checkpoint_size.set(saved.size)
        if state.unsaved:
            self._unsaved_since = min(self._unsaved_since, now)


@dataclass
class LagMeter:
    """For a thread of its own, so that lag is still reported while the loop is stuck."""

    clients: Clients
    inputs: Inputs
    replica: Replica
    topics: TopicWatch
    metrics: Metrics
    health: Health

    def measure(self, features_held: bool) -> None:
        try:
            self._measure(features_held)
        except KafkaException as failure:
            # Readiness lapses by itself, and the clients log an outage.
            if failure.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                log.error("a topic is missing; make it again", cause=failure.args[0].str())
        self.clients.admin.poll(0)

    def _measure(self, features_held: bool) -> None:
        clients, metrics, committed = self.clients, self.metrics, self.inputs.committed
        journal_end = end_offsets(clients, clients.settings.topics.journal, [0])[0]
        ends = {role: self._ends(role, at, end_offsets) for role, at in committed.items()}
        # Afterwards, to know whose ends those were.
        ids = self.topics.check(clients)
        self.health.broker_answered()
        metrics.journal_lag.set(max(0, journal_end - self.replica.position))
        if any(at.topic_id != ids[role] for role, at in ends.items()):
            return
        self.inputs.last_seen_ends = ends
        waits = False
        for role, gauge in ("features", metrics.consumer_lag), ("labels", metrics.label_lag):
            done = self.inputs.committed.get(role, Position("", {}))
            lag = ends[role].beyond(done) if role in ends else 0
            gauge.set(lag)
            if lag and not waits and not (role == "features" and features_held):
                # What a producer's open transaction holds is not input yet.
                waits = self._ends(role, done, stable_offsets).beyond(done) > 0
        self.health.input_waits(waits)

    def _ends(self, role: str, of: Position, ask: Callable[..., dict[int, int]]) -> Position:
        topic = getattr(self.clients.settings.topics, role)
        return Position(of.topic_id, ask(self.clients, topic, of.offsets))


def cluster_meter(clients: Clients, metrics: Metrics) -> Callable[[], None]:
    """For what no worker waits for: a blocked output, and the copies of the model."""
    seen_at: dict[tuple[str, int, int], float] = {}

    def measure() -> None:
        nonlocal seen_at
        with contextlib.suppress(KafkaException):
            starts = [(at.topic, at.partition, at.offset) for at in open_transactions(clients)]
            now = time.monotonic()
            seen_at = {start: seen_at.get(start, now) for start in starts}
            metrics.output_blocked.set(now - min(seen_at.values(), default=now))
            copies = copies_of_model(clients)
            metrics.model_replicas.set(copies.in_sync)
            metrics.wanted_model_replicas.set(copies.wanted)

    return measure


def silence_guard(clients: Clients, *readers: Reader) -> Callable[[], None]:
    def check() -> None:
        for reader in readers:
            with contextlib.suppress(KafkaException):
                reader.check_progress(clients)

    return check
