"""The processing layer on a workbench: the journal is a list, and records are plain objects."""

from dataclasses import dataclass
from typing import Any

import msgpack

from a2ing import Learner
from a2ing.processing.features import FeatureProcessor
from a2ing.processing.keeper import Keeper
from a2ing.processing.labels import LabelProcessor
from a2ing.processing.records import Outbox
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.state.shared import Ledger, SharedState
from a2ing.state.slots import Slots


@dataclass
class FakeRecord:
    content: Any
    record_key: bytes | None = None
    record_headers: list | None = None

    def topic(self):
        return "in"

    def partition(self):
        return 2

    def offset(self):
        return 7

    def key(self):
        return self.record_key

    def headers(self):
        return self.record_headers

    def value(self):
        return msgpack.packb(self.content) if isinstance(self.content, dict) else self.content


def as_records(messages):
    return [each if isinstance(each, FakeRecord) else FakeRecord(each) for each in messages]


class Workbench:
    def __init__(self, model=None, owned=(0,), partitions=1, state=None, **settings):
        self.settings = Settings(**settings)
        model = {"dimension": 4, "label_budget": self.settings.label_budget, **(model or {})}
        self.state = state or SharedState(Learner(**model), Ledger())
        self.slots = Slots(self.settings.max_pending, owned, partitions)
        self.now = 1_700_000_000.0
        self.sent = []
        self.entries = []
        self._asked = {}
        self._features = FeatureProcessor(self.settings, self.state, self.slots)
        self._labels = LabelProcessor(self.settings, self.state, lambda id, _: self._asked.get(id))
        self._keeper = Keeper(self.settings, self.state, self.slots)

    def features(self, messages, apply=True, lagging=False):
        """Return the encoded predictions."""
        outbox = Outbox(self.settings)
        done = list(self._features.process(as_records(messages), outbox, self.now, lagging))
        self._commit(outbox, apply)
        return [value for _, value in done]

    def labels(self, messages=()):
        outbox = Outbox(self.settings)
        answered = self._labels.process(as_records(messages), outbox, self.now)
        self._keeper.work(answered, outbox, self.now)
        self._commit(outbox, apply=True)

    def published(self, role, decode=msgpack.unpackb):
        topic = getattr(self.settings.topics, role)
        return [decode(message.value) for message in self.sent if message.topic == topic]

    def _commit(self, outbox, apply):
        self.sent += outbox.messages
        self.entries += outbox.entries
        for entry in outbox.entries if apply else ():
            self.state.apply(journal.decode(journal.encode(entry)), self.state.ledger.position)
            if isinstance(entry, journal.Asked):
                self.slots.applied(entry.requests)
                self._asked |= {ask.request_id: (ask.id, ask.vector) for ask in entry.requests}
