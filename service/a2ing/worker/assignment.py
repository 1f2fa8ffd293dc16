"""The service loop's cycle, for as long as the partitions, the model and the producer hold.

When one of them changes, the worker drops the assignment and starts another from what Kafka has
committed. That one way of recovering serves rebalances, reloads and every failed transaction.
"""

import time
import uuid

from confluent_kafka import Message

from a2ing.kafka.clients import Clients
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.offsets import partitions_of
from a2ing.kafka.writer import Transactions
from a2ing.metrics import Metrics
from a2ing.processing.features import FeatureProcessor
from a2ing.processing.keeper import Keeper
from a2ing.processing.labels import LabelProcessor
from a2ing.processing.records import Outbox, Outgoing
from a2ing.state import journal
from a2ing.state.shared import SharedState
from a2ing.state.slots import Slots
from a2ing.worker.request_finder import RequestFinder

_RECORDS_PER_READ = 1000
_LABELS_PER_CYCLE = 1000
_LATENCY_SAMPLING = 100
_PROPOSALS = (journal.Asked, journal.Sighted, journal.SelfTaught)


class Assignment:
    def __init__(
        self,
        clients: Clients,
        inputs: Inputs,
        transactions: Transactions,
        state: SharedState,
        finder: RequestFinder,
        metrics: Metrics,
    ) -> None:
        self._state = state
        self._settings = settings = clients.settings
        self._inputs = inputs
        self._transactions = transactions
        self._finder = finder
        self._metrics = metrics
        self._group = inputs.group
        self._prediction_partitions = len(partitions_of(clients, settings.topics.predictions))
        owned = inputs.features.positions
        total = len(partitions_of(clients, settings.topics.features))
        self._slots = Slots(settings.max_pending, owned, total)
        self._features = FeatureProcessor(settings, state, self._slots)
        self._labels = LabelProcessor(settings, state, finder.find)
        self._keeper = Keeper(settings, state, self._slots) if inputs.is_keeper else None
        self._unapplied: dict[bytes, journal.Entry] = {}
        self._read_size = _RECORDS_PER_READ // settings.buffer_size * settings.buffer_size

    @property
    def holding(self) -> bool:
        return self._state.ledger.labels_learned < self._settings.min_labels

    def note_applied(self, record: Message) -> None:
        if isinstance(entry := self._unapplied.pop(record.key() or b"", None), journal.Asked):
            self._slots.applied(entry.requests)

    def cycle(self, lagging: bool) -> None:
        """At most one transaction. `lagging` says that journal entries are waiting."""
        outbox, mark = Outbox(self._settings), self._state.learner.mark()
        try:
            self._take_labels(outbox)
            timestamps = self._take_features(outbox, lagging)
            self._commit(outbox, timestamps)
        except BaseException:
            self._state.learner.rollback(mark)
            raise

    def _take_labels(self, outbox: Outbox) -> None:
        # Waiting for the last batch to be applied keeps checks true and the journal's lag short.
        if all(isinstance(entry, _PROPOSALS) for entry in self._unapplied.values()):
            records = self._inputs.labels.read(_LABELS_PER_CYCLE, 0)
            answered = self._labels.process(records, outbox, time.time()) if records else []
            if self._keeper:
                self._keeper.work(answered, outbox, time.time())

    def _take_features(self, outbox: Outbox, lagging: bool) -> list[int]:
        """Return a sample of the records' timestamps."""
        settings, timestamps = self._settings, []
        wait = interval = 0 if lagging else settings.commit_interval_seconds
        deadline = time.monotonic() + wait
        if self.holding:
            time.sleep(wait)
            return []
        while records := self._inputs.features.read(self._read_size, wait):
            predictions = self._features.process(records, outbox, time.time(), lagging)
            self._transactions.begin()
            self._transactions.send_predictions(
                settings.topics.predictions, self._prediction_partitions, predictions
            )
            timestamps += [record.timestamp()[1] for record in records[::_LATENCY_SAMPLING]]
            # Records of a backlog have waited anyway, so it is committed less often.
            backlog = len(records) == self._read_size
            if time.monotonic() >= deadline + backlog * interval:
                break
            wait = max(0, deadline - time.monotonic())
        return timestamps

    def _commit(self, outbox: Outbox, timestamps: list[int]) -> None:
        transactions, metrics = self._transactions, self._metrics
        self._inputs.confirm_last_commit()
        if not (transactions.open or outbox.entries or self._inputs.moved):
            transactions.idle()
            return
        started = time.monotonic()
        # Last of all, because an open transaction hides everyone's later entries.
        entries = {uuid.uuid4().bytes: entry for entry in outbox.entries}
        topic = self._settings.topics.journal
        transactions.begin()
        transactions.send(outbox.messages)
        transactions.send(
            Outgoing(topic, key, journal.encode(each)) for key, each in entries.items()
        )
        transactions.attach(self._inputs.offsets(), self._group)
        self._inputs.check_start()
        transactions.commit()

        self._inputs.note_committed()
        self._unapplied |= entries
        for entry in outbox.entries:
            self._finder.note(entry)
        metrics.commit_latency.observe(time.monotonic() - started)
        metrics.count("transactions", "committed")
        for (name, label), amount in outbox.counts.items():
            metrics.count(name, label, amount)
        now = time.time()
        for timestamp in timestamps:
            if timestamp > 0:
                metrics.end_to_end_latency.observe(max(0, now - timestamp / 1000))
