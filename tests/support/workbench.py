"""The processing layer on a workbench: the topics are lists, and records are plain objects."""

from dataclasses import dataclass, replace
from typing import Any

import msgpack

from a2ing import Learner
from a2ing.messages.formats import format_for
from a2ing.messages.schemas import LabelRequest
from a2ing.processing.features import FeatureProcessor
from a2ing.processing.keeper import Keeper
from a2ing.processing.labels import LabelProcessor
from a2ing.processing.records import Outbox
from a2ing.settings import Settings
from a2ing.state import journal, keys, labels
from a2ing.state.ledger import Ledger
from a2ing.state.positions import Position
from a2ing.state.requests import RequestQuota
from a2ing.state.shared import SharedState


@dataclass
class FakeRecord:
    content: Any
    record_key: bytes | None = None
    record_headers: list | None = None
    place: tuple[int, int] = (0, 0)

    def topic(self):
        return "in"

    def partition(self):
        return self.place[0]

    def offset(self):
        return self.place[1]

    def timestamp(self):
        return 0, -1

    def key(self):
        return self.record_key

    def headers(self):
        return self.record_headers

    def value(self):
        return msgpack.packb(self.content) if isinstance(self.content, dict) else self.content


def packed(state):
    """The parts of a checkpoint of a state whose trainer has no thread."""
    parts = []
    state.save(lambda views: parts.extend(map(bytes, views)))
    return parts


class FakeTopics:
    """The features and the requests, as a worker looks them up."""

    def __init__(self):
        self.feature_records = {}
        self.request_messages = {}

    def requests(self, ids):
        return {id: self.request_messages[id] for id in ids if id in self.request_messages}

    def features(self, places):
        return {at: self.feature_records[at] for at in places if at in self.feature_records}


class Workbench:
    def __init__(self, model=None, owned=(0,), partitions=1, state=None, **settings):
        self.settings = settings = Settings(**settings)
        model = {"label_budget": settings.label_budget, **(model or {})}
        if "encoder" not in model:
            model.setdefault("dimension", 4)
        self.state = state = state or SharedState(Learner(**model), Ledger())
        self.quota = RequestQuota(
            state.ledger.requests, settings.max_pending, settings.labels_per_day, owned, partitions
        )
        self.now = 1_700_000_000.0
        self.sent = []
        self.entries = []
        self.topics = FakeTopics()
        self.store = labels.LabelStore(keep_content=True)
        self._partition = owned[0]
        self._next_offsets = {"features": state.ledger.position * 10**6, "labels": 0}
        refs = keys.Refs(settings.name, "")
        self._features = FeatureProcessor(settings, state, self.quota, refs)
        self._labels = LabelProcessor(settings, state, refs, self.topics, "")
        self._keeper = Keeper(settings, state, self.quota)

    def features(self, messages, apply=True, lagging=False):
        """Return the encoded predictions."""
        outbox, records = Outbox(self.settings), self._records("features", messages)
        self.topics.feature_records |= {record.place: record for record in records}
        self._features.begin()
        self._features.proposals.send_samples(outbox, self.now)
        done = list(self._features.process(records, outbox, self.now, lagging))
        self._commit(outbox, apply)
        return [value for _, value in done]

    def roll_back(self):
        """As if the last call of `features` had been a transaction that failed."""
        self._features.roll_back()

    def predictions(self, messages):
        return list(map(msgpack.unpackb, self.features(messages)))

    def labels(self, messages=(), more=False):
        outbox, records = Outbox(self.settings), self._records("labels", messages)
        answered = self._labels.process(records, outbox, self.now, more) if records else []
        self._features.proposals.sight_among_samples(outbox, self.now)
        self._keeper.work(answered, outbox, self.now)
        if records:
            read = Position("", {self._partition: self._next_offsets["labels"]})
            outbox.entries.append(journal.Consumed("labels", read))
        self._commit(outbox, apply=True)

    def published(self, role, decode=msgpack.unpackb):
        topic = getattr(self.settings.topics, role)
        return [decode(message.value) for message in self.sent if message.topic == topic]

    def _records(self, role, messages):
        records = [each if isinstance(each, FakeRecord) else FakeRecord(each) for each in messages]
        first = self._next_offsets[role]
        self._next_offsets[role] += len(records)
        return [replace(each, place=(self._partition, n)) for n, each in enumerate(records, first)]

    def _commit(self, outbox, apply):
        topics = self.settings.topics
        for offset, message in enumerate(outbox.messages, len(self.sent)):
            if message.topic == topics.answers:
                self.store.apply(labels.from_topic(message.key, message.value, 0), offset)
            elif message.topic == topics.label_requests:
                request = format_for(self.settings).read(message.value, None, LabelRequest)
                self.topics.request_messages[request.request_id] = request
        self.sent += outbox.messages
        self.entries += outbox.entries
        for entry in outbox.entries if apply else ():
            self.state.apply(journal.decode(journal.encode(entry)), self.state.ledger.position)
            if isinstance(entry, journal.Asked):
                self.quota.note_applied(entry.requests, entry.outbid)
