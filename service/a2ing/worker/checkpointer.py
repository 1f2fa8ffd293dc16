"""Writing checkpoints and truncating the logs, beside the service loop.

A checkpoint's records are immutable and truncation keeps the newest two, so a deposed keeper
that carries on does no harm, and none of this needs a transaction.
"""

import time
from collections.abc import Callable, Iterable
from functools import partial

import structlog
from confluent_kafka import KafkaException, Message, TopicPartition

from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.failures import raise_if_permanent
from a2ing.kafka.offsets import first_offsets
from a2ing.kafka.reader import Reader
from a2ing.kafka.writer import Writer
from a2ing.metrics import Metrics
from a2ing.processing.records import Outgoing
from a2ing.state import journal
from a2ing.storage import Buffer
from a2ing.worker.checkpoints import Catalogue, Checkpoint, Manifest
from a2ing.worker.replica import Replica

# Checkpoint early once replaying the journal would take this long, so that restores stay short.
_MAX_REPLAY_SECONDS = 2
_MIN_SPACING_SECONDS = 10
# A smaller checkpoint shares no chunk with the one before, so one damaged chunk cannot spoil both.
_MIN_SHARING_BYTES = 16 * 2**20
# A shared chunk keeps all that follows it on the topic: at most so old, and so many checkpoints.
_MAX_SHARING_SECONDS = 3600
_MAX_LOG_LENGTH = 2.5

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
        self._catalogue = Catalogue()
        self._shareable: frozenset[bytes] = frozenset()
        self._to_write: Checkpoint | None = None
        self._to_cut: list[TopicPartition] = []
        self._own: Manifest | None = None
        self._adopted_at = -1
        self._replay_seconds = 0.0
        self._asked_at = self._cut_at = float("-inf")

    def note(self, record: Message, entry: journal.Entry, seconds: float) -> None:
        state = self._replica.state
        assert state is not None
        self._replay_seconds += seconds
        if isinstance(entry, journal.Snapshot):
            ledger, self._replay_seconds = state.ledger, 0.0
            # A retracted record leaves the topic only when no chunk before it is needed.
            may_share = bool(
                ledger.checkpoint and ledger.checkpoint.position >= ledger.retracted_at
            )
            state.save(partial(self._take, ledger.generation, ledger.position, may_share))
        elif isinstance(entry, journal.Checkpointed):
            state.trainer.submit(partial(self._compare, entry))

    def _take(self, generation: int, position: int, may_share: bool, parts: list[Buffer]) -> None:
        checkpoint = Checkpoint.of(generation, position, parts)
        self._own = checkpoint.manifest
        if self._is_keeper():
            self._to_write = checkpoint.copy(without=self._shareable if may_share else ())

    def _compare(self, saved: journal.Checkpointed) -> None:
        own = self._own
        if (
            own is not None
            and own.rank == (saved.generation, saved.position)
            and own.digest != saved.digest
            and saved.position > self._adopted_at
        ):
            # Rounding differs between CPUs; adopting the keeper's copy stops the drift.
            log.info("adopting the keeper's checkpoint", position=saved.position)
            self._adopted_at = saved.position
            self._replica.reload_soon()

    def work(self) -> None:
        checkpoint, self._to_write = self._to_write, None
        try:
            if checkpoint is not None:
                self._write(checkpoint)
            elif self._is_due():
                self._asked_at = time.monotonic()
                self._update_catalogue()
                self._append(journal.Snapshot())
        except KafkaException as failure:
            self._writer, self._catalogue, self._shareable = None, Catalogue(), frozenset()
            self._metrics.count("checkpoints", "failed")
            raise_if_permanent(failure.args[0])
            log.error("checkpoint failed", error=failure.args[0].str())
        if self._to_cut and time.monotonic() - self._cut_at >= _MIN_SPACING_SECONDS:
            self._cut()

    def _is_due(self) -> bool:
        state, interval = self._replica.state, self._clients.settings.checkpoint_interval_seconds
        if state is None or not self._is_keeper() or not state.unsaved:
            return False
        if time.monotonic() - self._asked_at < min(interval, _MIN_SPACING_SECONDS):
            return False
        saved = state.ledger.checkpoint
        overdue = saved is None or abs(time.time() - saved.at) >= interval
        return overdue or self._replay_seconds >= _MAX_REPLAY_SECONDS

    def _update_catalogue(self) -> None:
        catalogue, topic = self._catalogue, self._clients.settings.topics.checkpoints
        with Reader(self._clients, topic) as reader:
            first = first_offsets(self._clients, topic, [0])[0]
            reader.start({0: max(first, catalogue.next_offset)})
            catalogue.read(reader)
        # Asked again, as a deposed keeper may have truncated meanwhile.
        catalogue.forget_before(first_offsets(self._clients, topic, [0])[0])
        self._shareable = frozenset()
        for manifest in catalogue.newest(1):
            offsets = catalogue.manifests[manifest]
            oldest = catalogue.chunks[min(offsets, key=offsets.__getitem__)]
            if (
                manifest.size >= _MIN_SHARING_BYTES
                and time.time() - oldest.written_at < _MAX_SHARING_SECONDS
                and catalogue.next_offset - oldest.offset < _MAX_LOG_LENGTH * len(offsets)
            ):
                self._shareable = frozenset(offsets)

    def _write(self, checkpoint: Checkpoint) -> None:
        topics, new = self._clients.settings.topics, checkpoint.manifest
        written = sum(map(len, checkpoint.chunks.values()))
        self._send(checkpoint.records(topics.checkpoints))
        checkpoint.chunks.clear()
        self._update_catalogue()
        stored = self._catalogue.manifests
        if new not in stored:
            self._metrics.count("checkpoints", "failed")
            log.error("a checkpoint did not read back intact", position=new.position)
            return
        kept = self._catalogue.newest(2)
        kept_from = min(manifest.position for manifest in kept) if len(kept) == 2 else 0
        self._append(
            journal.Checkpointed(
                new.generation, new.position, new.digest, new.size, time.time(), kept_from
            )
        )
        self._metrics.count("checkpoints", "written")
        log.info("checkpoint written", position=new.position, bytes=new.size, new_bytes=written)
        if self._truncate and kept_from:
            first_chunk = min(offset for manifest in kept for offset in stored[manifest].values())
            self._to_cut = [
                TopicPartition(topics.journal, 0, kept_from),
                TopicPartition(topics.checkpoints, 0, first_chunk),
            ]
            self._cut()

    def _cut(self) -> None:
        self._cut_at, admin = time.monotonic(), self._clients.admin
        try:
            results = admin.delete_records(self._to_cut, request_timeout=ADMIN_TIMEOUT_SECONDS)
            for result in results.values():
                result.result()
        except KafkaException as failure:
            self._metrics.count("truncations", "failed")
            raise_if_permanent(failure.args[0])
            log.error("truncation failed", error=failure.args[0].str())
        else:
            self._to_cut = []
            self._metrics.count("truncations", "done")

    def _append(self, entry: journal.Entry) -> None:
        self._send([Outgoing(self._clients.settings.topics.journal, None, journal.encode(entry))])

    def _send(self, messages: Iterable[Outgoing]) -> None:
        self._writer = self._writer or Writer(self._clients)
        self._writer.send(messages)
        self._writer.flush()
