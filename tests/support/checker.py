"""Checks the guarantees from what the topics held. It imports nothing of a2ing."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import msgpack

ADVANCE_REQUESTS = 20
FLOOR_SECONDS = 5
REVERTED = "vandal"  # the author of the labels that are reverted in the end


@dataclass
class History:
    """`features` and `labels` hold a list of records for each topic that has had the name."""

    features: list
    labels: list
    outputs: dict  # by role, the committed records of the other topics
    invalid: set  # the values that were sent to be refused
    label_budget: float
    transaction_seconds: float
    group_deleted_at: list = field(default_factory=list)

    def messages(self, role):
        return [msgpack.unpackb(record.value()) for record in self.outputs[role]]


def violations(history, holders):
    """Name each broken guarantee. `holders` maps a name to the labels that it holds, by id."""
    predictions, letters = history.messages("predictions"), history.messages("dead-letters")
    expected = Labels(history, predictions, letters)
    return [
        *_predictions(history, predictions),
        *_refused_features(history, predictions, letters),
        *_requests(history, predictions),
        *expected.violations(holders),
        *_events(history, expected),
    ]


def once_each(what, actual, expected):
    actual, expected = Counter(actual), Counter(expected)
    if actual != expected:
        extra, lost = (actual - expected).total(), (expected - actual).total()
        yield f"{what}: {extra} repeated or unexpected, {lost} lost"


def _partitions(history):
    """Each partition's records, and whether its topic was deleted."""
    for records in history.features:
        by_partition = defaultdict(list)
        for record in records:
            by_partition[record.partition()].append(record)
        for each in by_partition.values():
            yield each, records is not history.features[-1]


def _seconds(record):
    return record.timestamp()[1] / 1000


def _predictions(history, predictions):
    made = defaultdict(list)
    for record, prediction in zip(history.outputs["predictions"], predictions, strict=True):
        made[prediction["id"]].append(record)
    lost = repeated = disordered = 0
    for records, deleted in _partitions(history):
        values = [record.value() for record in records if record.value() not in history.invalid]
        each = [made.pop(msgpack.unpackb(value)["id"], []) for value in values]
        while deleted and each and not each[-1]:
            each.pop()  # the unread end of a partition goes with its topic
        lost += each.count([])
        times = [_seconds(record) for copies in each for record in copies]
        windows = [_repeatable(history, times, at) for at in history.group_deleted_at]
        places = []
        for copies in filter(None, each):
            unexcused = [
                later
                for earlier, later in itertools.pairwise(copies)
                if not any(
                    start <= _seconds(earlier) <= at <= _seconds(later) for start, at in windows
                )
            ]
            repeated += len(unexcused)
            places += [(record.partition(), record.offset()) for record in (copies[0], *unexcused)]
        disordered += places != sorted(places)
    if lost or repeated or made:
        yield f"predictions: {repeated + len(made)} repeated or unexpected, {lost} lost"
    if disordered:
        yield "order: predictions do not follow their partition's records"


def _repeatable(history, times, deleted_at):
    """When the predictions were made that a deleted group may repeat: after the journal's floor."""
    last = max((at for at in times if at <= deleted_at), default=deleted_at)
    return last - FLOOR_SECONDS - history.transaction_seconds, deleted_at


def _refused_features(history, predictions, letters):
    predicted = {each["id"] for each in predictions}
    refused = Counter(each["value"] for each in letters if "features" in each["origin"]["topic"])
    lost = repeated = 0
    for records, deleted in _partitions(history):
        was_read = not deleted
        for value in reversed([record.value() for record in records]):
            if value in history.invalid:
                count = refused.pop(value, 0)
                lost += was_read and not count
                repeated += count > 1 + len(history.group_deleted_at)
            else:
                was_read = was_read or msgpack.unpackb(value)["id"] in predicted
    if lost or repeated or refused:
        yield f"dead letters: {repeated + len(refused)} repeated or unexpected, {lost} lost"


def _requests(history, predictions):
    requests = [request["request_id"] for request in history.messages("label-requests")]
    named = [each["request_id"] for each in predictions if each["request_id"]]
    yield from once_each("requests", requests, set(named))
    if len(requests) > ADVANCE_REQUESTS + history.label_budget * len(predictions):
        yield f"budget: {len(requests)} requests for {len(predictions)} records"


def _events(history, labels):
    events = history.messages("events")
    ids = [each["event_id"] for each in events]
    yield from once_each("events", ids, set(ids))
    learned = [each["label"] for each in events if each["type"] == "class_learned"]
    steady = set(labels.in_force.values()) - labels.unsteady
    yield from once_each("class_learned events", [x for x in learned if x in steady], steady)


class Labels:
    """What the labels topic's messages come to, each applied once and in order."""

    def __init__(self, history, predictions, letters):
        self.in_force = {}
        self.unsteady = set()  # classes that may have come and gone
        self._spoilt = set()
        self._history = history
        self._ids = {each["ref"]: each["id"] for each in predictions}
        self._ids |= {each["request_id"]: each["id"] for each in history.messages("label-requests")}
        last = [record.value() for record in history.features[-1]]
        self._readable = {msgpack.unpackb(v)["id"] for v in last if v not in history.invalid}
        self._refused = Counter(
            (each["origin"]["offset"], each["value"])
            for each in letters
            if "labels" in each["origin"]["topic"]
        )
        self._accepted = self._wrongly_judged = 0
        for record in itertools.chain(*history.labels):
            self._read(record)

    def _read(self, record):
        place = record.offset(), record.value()
        refused = self._refused[place] > 0
        self._refused[place] -= refused
        self._accepted += not refused
        if record.value() in self._history.invalid:
            self._wrongly_judged += not refused
            return
        message = msgpack.unpackb(record.value())
        if "rename" in message:
            old, new = message["rename"], message["to"]
            self._wrongly_judged += refused == (old in self.in_force.values())
            self.in_force = {id: new if x == old else x for id, x in self.in_force.items()}
            self.unsteady |= {old, new}
        elif "key" not in message:  # a revert's, whose effect is to undo those passed over here
            self._label(message, refused)

    def _label(self, message, refused):
        name = message.get("request_id") or message.get("ref")
        id, label = self._ids[name] if name else message["id"], message["label"]
        if refused:
            self._wrongly_judged += "ref" not in message or id in self._readable
        elif message.get("by") == REVERTED:
            self._spoilt.add(id)
            kept = {each for id, each in self.in_force.items() if id not in self._spoilt}
            self.unsteady |= set(self.in_force.values()) - kept
        else:
            if (old := self.in_force.pop(id, label)) != label:
                self.unsteady.add(old)
            if label is not None:
                self.in_force[id] = label

    def violations(self, holders):
        if wrong := self._wrongly_judged + self._refused.total():
            yield f"refused labels: {wrong} were refused twice, wrongly or not at all"
        stored = [x for x in self._history.outputs["answers"] if not x.key().startswith(b"read/")]
        if len(stored) != self._accepted:
            yield f"stored labels: {len(stored)} changes from {self._accepted} messages"
        for name, held in holders.items():
            yield from once_each(f"labels of {name}", held.items(), self.in_force.items())
