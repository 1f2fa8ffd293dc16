"""Kafka as its documents describe it: logs, transactions with fencing, and one classic group."""

import itertools
from collections import defaultdict

from confluent_kafka import KafkaError, KafkaException

from tests.simulation.scheduler import EPOCH

SESSION_SECONDS = 1.5
REJOIN_SECONDS = 6


def refuse(code, **flags):
    raise KafkaException(KafkaError(code, **flags))


class Record:
    """Also the client's `Message`. A transaction's marker is one that is never delivered."""

    def __init__(self, topic, partition, offset, value=None, key=None, at=0, error=None):
        self._fields = topic, partition, offset, value, key, at, error
        self.transaction = None
        self.is_marker = False

    def topic(self):
        return self._fields[0]

    def partition(self):
        return self._fields[1]

    def offset(self):
        return self._fields[2]

    def value(self):
        return self._fields[3]

    def key(self):
        return self._fields[4]

    def timestamp(self):
        return 1, self._fields[5]

    def error(self):
        return self._fields[6]

    def headers(self):
        return None

    def __len__(self):
        return len(self._fields[3] or b"")

    @property
    def is_committed(self):
        return not self.is_marker and (not self.transaction or self.transaction.committed)


class Log:
    """Deleted records are only hidden, so that the checker can read them."""

    def __init__(self):
        self.records = []
        self.first = 0
        self.open = {}  # each open transaction's first offset

    def end(self, committed):
        return min(self.open.values()) if committed and self.open else len(self.records)


class Topic:
    def __init__(self, id, partitions):
        self.id = id
        self.logs = [Log() for _ in range(partitions)]

    def committed(self):
        return [record for log in self.logs for record in log.records if record.is_committed]


class Transaction:
    def __init__(self, deadline):
        self.deadline = deadline
        self.committed = False
        self.logs = []
        self.offsets = {}


class Cluster:
    def __init__(self, scheduler):
        self.scheduler = scheduler
        self.topics = {}
        self.offsets = {}  # the group's, each with its metadata
        self.epochs = defaultdict(int)
        self.open = {}  # by transactional id
        self.members = []
        self.generation = 0
        self.rejoin_by = None  # while the group rebalances
        self._ids = itertools.count(1)

    def create(self, name, partitions):
        """In place of any topic of that name, whose offsets the group forgets."""
        self.topics[name] = Topic(next(self._ids), partitions)
        self.offsets = {place: each for place, each in self.offsets.items() if place[0] != name}

    def log(self, topic, partition):
        logs = self.topics[topic].logs
        return logs[partition] if partition < len(logs) else refuse(KafkaError._UNKNOWN_PARTITION)

    def milliseconds(self):
        return int((EPOCH + self.scheduler.now) * 1000)

    def append(self, topic, partition, value, key=None, at=0, transaction=None):
        log = self.log(topic, partition)
        record = Record(topic, partition, len(log.records), value, key, at or self.milliseconds())
        log.records.append(record)
        if transaction:
            record.transaction = transaction
            if transaction not in log.open:
                log.open[transaction] = record.offset()
                transaction.logs.append(log)
        return record

    def end(self, id, commit):
        if transaction := self.open.pop(id, None):
            transaction.committed = commit
            for log in transaction.logs:
                del log.open[transaction]
                log.records.append(marker := Record("", 0, len(log.records)))
                marker.is_marker = True
            if commit:
                self.offsets |= transaction.offsets

    def fence(self, id):
        self.end(id, commit=False)
        self.epochs[id] += 1
        return self.epochs[id]

    def rebalance(self):
        self.rejoin_by = self.rejoin_by or self.scheduler.now + REJOIN_SECONDS

    def leave(self, member):
        if member in self.members:
            self.members.remove(member)
            self.rebalance()

    def complete_rebalance(self):
        """With the range assignor."""
        if self.rejoin_by is None or not all(member.joining for member in self.members):
            return
        self.generation, self.rejoin_by = self.generation + 1, None
        for number, member in enumerate(self.members):
            places = []
            for topic in member.topics:
                each, extra = divmod(len(self.topics[topic].logs), len(self.members))
                first = number * each + min(number, extra)
                places += [(topic, n) for n in range(first, first + each + (number < extra))]
            member.joining, member.given = False, (self.generation, places)

    def expire(self):
        """The brokers' periodic work."""
        now = self.scheduler.now
        for id in [id for id, each in self.open.items() if each.deadline < now]:
            self.fence(id)
        for member in list(self.members):
            silent = now - (member.process.silent_since or now) > SESSION_SECONDS
            if silent or (not member.joining and now > (self.rejoin_by or now)):
                self.leave(member)
        self.complete_rebalance()
