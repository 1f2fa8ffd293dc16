"""The processing layer, as the service loop calls it during one assignment."""

import time
import uuid
from collections.abc import Iterable, Sequence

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
from a2ing.state.shared import SharedState
from a2ing.state.slots import Slots
from a2ing.worker.request_finder import RequestFinder

_LABELS_PER_CYCLE = 1000
_PROPOSALS = (journal.Asked, journal.Sighted, journal.SelfTaught, journal.Consumed)


class Processors:
    def __init__(
        self, clients: Clients, inputs: Inputs, state: SharedState, finder: RequestFinder
    ) -> None:
        self._settings = settings = clients.settings
        self._inputs = inputs
        self._state = state
        self._finder = finder
        total = len(partitions_of(clients, settings.topics.features))
        self._slots = Slots(settings.max_pending, inputs.features.positions, total)
        self._features = FeatureProcessor(settings, state, self._slots)
        self._labels = LabelProcessor(settings, state, finder.find)
        self._keeper = Keeper(settings, state, self._slots) if inputs.is_keeper else None
        self._unapplied: dict[bytes, journal.Entry] = {}

    @property
    def lacks_labels(self) -> bool:
        return self._state.ledger.labels_learned < self._settings.min_labels

    @property
    def label_positions(self) -> dict[int, int]:
        """The next offsets whose labels are in no outbox yet."""
        return self._inputs.labels.positions

    def begin(self) -> Outbox:
        self._mark = self._state.learner.mark()
        return Outbox(self._settings)

    def roll_back(self) -> None:
        """Nothing since `begin` was committed."""
        self._state.learner.rollback(self._mark)

    def take_labels(self, outbox: Outbox) -> None:
        # Waiting for the last batch to be applied keeps checks true and the journal's lag short.
        if all(isinstance(entry, _PROPOSALS) for entry in self._unapplied.values()):
            records = self._inputs.labels.read(_LABELS_PER_CYCLE, 0)
            answered = self._labels.process(records, outbox, time.time()) if records else []
            if self._keeper:
                self._keeper.work(answered, outbox, time.time())

    def predict(
        self, records: Sequence[Message], outbox: Outbox, lagging: bool
    ) -> Iterable[tuple[Row, bytes]]:
        return self._features.process(records, outbox, time.time(), lagging)

    def journal_records(self, outbox: Outbox) -> list[Outgoing]:
        """The outbox's entries, which are about to be committed."""
        entries = {uuid.uuid4().bytes: entry for entry in outbox.entries}
        self._unapplied |= entries
        for entry in outbox.entries:
            self._finder.note(entry)
        topic = self._settings.topics.journal
        return [Outgoing(topic, key, journal.encode(each)) for key, each in entries.items()]

    def note_applied(self, record: Message) -> None:
        if isinstance(entry := self._unapplied.pop(record.key() or b"", None), journal.Asked):
            self._slots.applied(entry.requests)
