"""The service loop's cycle, for as long as the partitions, the model and the producer hold.

When one of them changes, the worker drops the assignment and starts another from what Kafka has
committed. That one way of recovering serves rebalances, reloads and every failed transaction.
"""

import time

from a2ing.kafka.clients import Clients
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.offsets import partitions_of
from a2ing.kafka.writer import Transactions
from a2ing.metrics import Metrics
from a2ing.processing.records import Outbox
from a2ing.state.positions import Position
from a2ing.worker.pace import Pace
from a2ing.worker.processors import Processors
from a2ing.worker.progress import Progress

_RECORDS_PER_READ = 1000
_BACKLOG_SECONDS = 0.3
_LATENCY_SAMPLING = 100


class Assignment:
    def __init__(
        self,
        clients: Clients,
        inputs: Inputs,
        transactions: Transactions,
        processors: Processors,
        progress: Progress,
        metrics: Metrics,
    ) -> None:
        self.processors = processors
        self._settings = settings = clients.settings
        self._inputs = inputs
        self._transactions = transactions
        self._progress = progress
        self._metrics = metrics
        self._group = inputs.group
        self._prediction_partitions = len(partitions_of(clients, settings.topics.predictions))
        self._pace = Pace(_RECORDS_PER_READ - _RECORDS_PER_READ % (settings.buffer_size or 1))

    def cycle(self, lagging: bool, hold_features: bool) -> bool:
        """At most one transaction; return whether there was one.

        `lagging` says that journal entries are waiting, so there is no time to wait for records.
        """
        outbox = self.processors.begin()
        wait = 0 if lagging else self._settings.commit_interval_seconds
        try:
            self.processors.take_labels(outbox)
            if hold_features:
                time.sleep(wait)
            timestamps = [] if hold_features else self._take_features(outbox, wait, lagging)
            committed = self._commit(outbox)
        except BaseException:
            self.processors.roll_back()
            raise
        now = time.time()
        for timestamp in timestamps:
            if timestamp > 0:
                self._metrics.end_to_end_latency.observe(max(0, now - timestamp / 1000))
        return committed

    def finish(self) -> None:
        """Leave the exact position in the journal, in case the group is gone by the next start."""
        self._progress.report_soon()
        self._commit(self.processors.begin())

    def _take_features(self, outbox: Outbox, interval: float, lagging: bool) -> list[int]:
        """Return a sample of the records' timestamps."""
        timestamps, wait = [], interval
        deadline = time.monotonic() + interval
        while records := self._inputs.features.read(self._pace.limit, wait):
            started, backlog = time.thread_time(), len(records) == self._pace.limit
            predictions = self.processors.predict(records, outbox, lagging)
            self._transactions.begin()
            self._transactions.send_predictions(
                self._settings.topics.predictions, self._prediction_partitions, predictions
            )
            timestamps += [record.timestamp()[1] for record in records[::_LATENCY_SAMPLING]]
            self._pace.note(len(records), time.thread_time() - started)
            now = time.monotonic()
            # Records of a backlog have waited anyway, so it is committed less often.
            if now >= deadline + (backlog and not lagging) * _BACKLOG_SECONDS:
                break
            wait = max(0, deadline - now)
        return timestamps

    def _commit(self, outbox: Outbox) -> bool:
        inputs, transactions, metrics = self._inputs, self._transactions, self._metrics
        inputs.confirm_last_commit()
        positions = {
            "features": Position(inputs.topic_ids["features"], dict(inputs.features.positions)),
            "labels": Position(inputs.topic_ids["labels"], dict(self.processors.label_positions)),
        }
        outbox.entries.extend(self._progress.entries(positions))
        if not (transactions.open or outbox.entries or inputs.moved(positions)):
            transactions.idle()
            return False
        started = time.monotonic()
        transactions.begin()
        transactions.send(outbox.messages)
        inputs.confirm_topics()
        # Last of all, because an open transaction hides everyone's later entries.
        transactions.send(self.processors.journal_records(outbox))
        transactions.attach(inputs.offsets(positions), self._group)
        inputs.confirm_start()
        transactions.commit()

        inputs.note_committed(positions)
        metrics.commit_latency.observe(time.monotonic() - started)
        metrics.count("transactions", "committed")
        for (name, label), amount in outbox.counts.items():
            metrics.count(name, label, amount)
        return True
