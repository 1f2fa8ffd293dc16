"""The processing layer, as the service loop calls it during one assignment."""

import time
import uuid
from collections.abc import Iterable, Sequence
from concurrent import futures
from functools import partial

from confluent_kafka import Message

from a2ing.kafka.clients import Clients
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.offsets import partitions_of
from a2ing.processing.features import FeatureProcessor
from a2ing.processing.intake import Row
from a2ing.processing.keeper import Keeper
from a2ing.processing.labels import LabelProcessor
from a2ing.processing.records import Outbox, Outgoing
from a2ing.state import journal
from a2ing.state.keys import Refs
from a2ing.state.requests import RequestQuota
from a2ing.state.shared import SharedState
from a2ing.worker.record_finder import RecordFinder

_LABELS_PER_BATCH = 1000
_SENTENCES_PER_BATCH = 64  # a stopping worker waits for the batch that is being embedded
_CHEAP_ENCODERS = ("vector", "words", "fields")
# A few answers are ready by then, and need not wait for the next transaction.
_LABEL_WAIT_SECONDS = 0.003
_CHECKED_AGAINST_STATE = (journal.Labelled, journal.Released, journal.Announced)


class Processors:
    def __init__(
        self, clients: Clients, inputs: Inputs, state: SharedState, finder: RecordFinder
    ) -> None:
        self._settings = settings = clients.settings
        self._inputs = inputs
        self._state = state
        self._finder = finder
        self._quota = quota = RequestQuota(
            state.ledger.requests,
            settings.max_pending,
            settings.labels_per_day,
            inputs.features.positions,
            len(partitions_of(clients, settings.topics.features)),
        )
        refs = Refs(settings.name, inputs.topic_ids["features"])
        self._features = FeatureProcessor(settings, state, quota, refs)
        self._labels = LabelProcessor(settings, state, refs, finder, inputs.topic_ids["labels"])
        self._keeper = Keeper(settings, state, quota) if inputs.is_keeper else None
        is_cheap = state.learner.settings.encoder in _CHEAP_ENCODERS
        self._batch_size = _LABELS_PER_BATCH if is_cheap else _SENTENCES_PER_BATCH
        self._batch: futures.Future[tuple[Outbox, list[str]]] | None = None
        self._unapplied: dict[bytes, journal.Entry] = {}
        # The next offsets whose labels are in no outbox yet.
        self.label_positions = inputs.labels.positions

    @property
    def lacks_labels(self) -> bool:
        return self._state.model.labels < self._settings.min_labels

    def begin(self) -> Outbox:
        self._features.begin()
        outbox = Outbox(self._settings)
        self._features.proposals.send_samples(outbox, time.time())
        self._features.proposals.sight_among_samples(outbox, time.time())
        return outbox

    def roll_back(self) -> None:
        """Nothing since `begin` was committed."""
        self._features.roll_back()

    def take_labels(self, outbox: Outbox) -> None:
        """A batch is prepared beside the loop, and joins the first transaction that follows."""
        # Waiting for the last changes to be applied keeps checks true and the journal's lag short.
        if any(isinstance(entry, _CHECKED_AGAINST_STATE) for entry in self._unapplied.values()):
            return
        if not self._batch and (records := self._inputs.labels.read(self._batch_size, 0)):
            more = self._inputs.labels.known_backlog() >= self._batch_size
            self._batch = self._finder.submit(partial(self._prepare, records, more))
            futures.wait([self._batch], _LABEL_WAIT_SECONDS)
        answered: list[str] = []
        if self._batch and self._batch.done():
            prepared, answered = self._batch.result()
            outbox.extend(prepared)
            self._batch = None
        if not self._batch:
            self.label_positions = self._inputs.labels.positions
        if self._keeper:
            self._keeper.work(answered, outbox, time.time())

    def _prepare(self, records: Sequence[Message], more: bool) -> tuple[Outbox, list[str]]:
        outbox = Outbox(self._settings)
        return outbox, self._labels.process(records, outbox, time.time(), more)

    def predict(
        self, records: Sequence[Message], outbox: Outbox, lagging: bool
    ) -> Iterable[tuple[Row, bytes]]:
        return self._features.process(records, outbox, time.time(), lagging)

    def journal_records(self, outbox: Outbox) -> list[Outgoing]:
        """The outbox's entries, which are about to be committed."""
        entries = {uuid.uuid4().bytes: entry for entry in outbox.entries}
        self._unapplied |= entries
        topic = self._settings.topics.journal
        return [Outgoing(topic, key, journal.encode(each)) for key, each in entries.items()]

    def note_applied(self, record: Message) -> None:
        if isinstance(entry := self._unapplied.pop(record.key() or b"", None), journal.Asked):
            self._quota.note_applied(entry.requests, entry.outbid)
