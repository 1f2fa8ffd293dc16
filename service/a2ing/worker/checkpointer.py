"""Writing checkpoints and truncating the logs, beside the service loop.

A checkpoint's records are immutable and truncation keeps the newest two, so a deposed keeper
that carries on does no harm, and none of this needs a transaction.
"""

import time
from collections.abc import Callable

import structlog
from confluent_kafka import KafkaException, Message, TopicPartition

from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.writer import Writer
from a2ing.metrics import Metrics
from a2ing.processing.records import Outgoing
from a2ing.state import journal
from a2ing.worker import checkpoints
from a2ing.worker.checkpoints import Checkpoint, Manifest
from a2ing.worker.replica import Replica

# Checkpoint early once replaying the journal would take this long, so that restores stay short.
_MAX_REPLAY_SECONDS = 2
_MIN_SPACING_SECONDS = 10

log = structlog.get_logger()


class Checkpointer:
    """`note` runs in the service loop, and `work` in a thread of its own."""

    def __init__(
        self,
        clients: Clients,
        replica: Replica,
        metrics: Metrics,
        is_keeper: Callable[[], bool],
        truncate: bool,
    ) -> None:
        self._clients = clients
        self._replica = replica
        self._metrics = metrics
        self._is_keeper = is_keeper
        self._truncate = truncate
        self._writer: Writer | None = None
        self._to_write: Checkpoint | None = None
        self._own: Manifest | None = None
        self._adopted_at = -1
        self._replay_seconds = 0.0
        self._asked_at = float("-inf")

    def note(self, record: Message, entry: journal.Entry, seconds: float) -> None:
        self._replay_seconds += seconds
        if isinstance(entry, journal.Snapshot):
            assert self._replica.state is not None
            checkpoint = Checkpoint.of(self._replica.state)
            self._own, self._replay_seconds = checkpoint.manifest, 0.0
            if self._is_keeper():
                self._to_write = checkpoint
        elif isinstance(entry, journal.Checkpointed) and self._differs_from(entry):
            # Rounding differs between CPUs; adopting the keeper's copy stops the drift.
            log.info("adopting the keeper's checkpoint", position=entry.position)
            self._adopted_at = entry.position
            self._replica.reload_soon()

    def _differs_from(self, saved: journal.Checkpointed) -> bool:
        own = self._own
        return (
            own is not None
            and own.rank == (saved.generation, saved.position)
            and own.digest != saved.digest
            and saved.position > self._adopted_at
        )

    def work(self) -> None:
        checkpoint, self._to_write = self._to_write, None
        try:
            if checkpoint is not None:
                self._write(checkpoint)
            elif self._is_due():
                self._asked_at = time.monotonic()
                self._append(journal.Snapshot())
        except KafkaException as failure:
            self._writer = None
            self._metrics.count("checkpoints", "failed")
            log.error("checkpoint failed", error=failure.args[0].str())

    def _is_due(self) -> bool:
        state, interval = self._replica.state, self._clients.settings.checkpoint_interval_seconds
        if state is None or not self._is_keeper() or not state.unsaved:
            return False
        if time.monotonic() - self._asked_at < min(interval, _MIN_SPACING_SECONDS):
            return False
        saved = state.ledger.checkpoint
        overdue = saved is None or abs(time.time() - saved.at) >= interval
        return overdue or self._replay_seconds >= _MAX_REPLAY_SECONDS

    def _write(self, checkpoint: Checkpoint) -> None:
        topics, new = self._clients.settings.topics, checkpoint.manifest
        self._send(list(checkpoint.records(topics.checkpoints)))
        stored = {each.manifest: start for each, start in checkpoints.read_intact(self._clients)}
        if new not in stored:
            self._metrics.count("checkpoints", "failed")
            log.error("a checkpoint did not read back intact", position=new.position)
            return
        kept = sorted(stored, key=lambda manifest: manifest.rank)[-2:]
        kept_from = min(manifest.position for manifest in kept) if len(kept) == 2 else 0
        self._append(
            journal.Checkpointed(
                new.generation, new.position, new.digest, new.size, time.time(), kept_from
            )
        )
        if self._truncate and kept_from:
            cuts = [
                TopicPartition(topics.journal, 0, kept_from),
                TopicPartition(topics.checkpoints, 0, min(stored[manifest] for manifest in kept)),
            ]
            results = self._clients.admin.delete_records(
                cuts, request_timeout=ADMIN_TIMEOUT_SECONDS
            )
            for result in results.values():
                result.result()
        self._metrics.count("checkpoints", "written")
        log.info("checkpoint written", position=new.position, bytes=new.size)

    def _append(self, entry: journal.Entry) -> None:
        self._send([Outgoing(self._clients.settings.topics.journal, None, journal.encode(entry))])

    def _send(self, messages: list[Outgoing]) -> None:
        self._writer = self._writer or Writer(self._clients)
        self._writer.send(messages)
        self._writer.flush()
