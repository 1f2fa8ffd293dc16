"""The calls of confluent-kafka that a worker makes, on the simulated cluster.

Each call that would cross the network lets other threads run, and may be slow or fail.
"""

from concurrent.futures import Future
from types import SimpleNamespace

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition, Uuid
from confluent_kafka.admin import OffsetSpec

from tests.simulation.cluster import Record, Transaction, refuse

# A poll that finds nothing takes this long at least, which keeps idle time cheap.
IDLE_SECONDS = 0.15
_EOF = KafkaError(KafkaError._PARTITION_EOF)
_GONE = KafkaError(KafkaError._AUTO_OFFSET_RESET)


class Network:
    """The chances that a call is slow, or fails."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.scheduler = cluster.scheduler
        self.slow = self.failing = 0.0

    def cross(self, may_fail=True):
        scheduler = self.scheduler
        scheduler.process.on_call()
        chance = scheduler.random.random()
        scheduler.sleep(scheduler.random.uniform(0.1, 3) if chance < self.slow else chance * 0.004)
        if may_fail and chance > 1 - self.failing:
            refuse(KafkaError._TIMED_OUT)


class Client:
    def __init__(self, network, config):
        self.network, self.cluster, self.config = network, network.cluster, config
        self.process = network.scheduler.process


class Consumer(Client):
    def __init__(self, network, config):
        super().__init__(network, config)
        self.joining, self.given, self.generation = False, None, None
        self._committed_only = config["isolation.level"] == "read_committed"
        self._positions = {}
        self._at_end = {}

    def assign(self, places):
        self._positions = {(at.topic, at.partition): at.offset for at in places}
        self._at_end = {}

    def consume(self, limit, seconds):
        if not (found := self._fetch(limit)) and seconds:
            self.network.scheduler.sleep(max(seconds, IDLE_SECONDS))
            found = self._fetch(limit)
        return found

    def _fetch(self, limit):
        """By name, as the client does, so a recreated topic is read on from the old offset."""
        found = []
        for place, position in self._positions.items():
            logs = self.cluster.topics[place[0]].logs
            log = logs[place[1]] if place[1] < len(logs) else None
            if not log or not log.first <= position <= len(log.records):
                return [*found, Record(*place, position, error=_GONE)]
            end = log.end(self._committed_only)
            while position < end and len(found) < limit:
                record, position = log.records[position], position + 1
                if record.is_committed if self._committed_only else not record.is_marker:
                    found.append(record)
            self._positions[place] = position
            if len(found) < limit and self._at_end.get(place) != position:
                self._at_end[place] = position
                found.append(Record(*place, position, error=_EOF))
        if found:
            self.network.cross(may_fail=False)
        return found

    def get_watermark_offsets(self, place, cached):
        return 0, 0  # no schedule has a backlog of labels as long as a batch

    def subscribe(self, topics, on_assign, on_revoke):
        self.topics, self._on_assign, self._on_revoke = topics, on_assign, on_revoke

    def poll(self, seconds):
        cluster = self.cluster
        if self not in cluster.members or (cluster.rejoin_by and not self.joining):
            if self.generation is not None:
                self.generation = None
                self._on_revoke(self, [])
            if self not in cluster.members:
                # Its place decides its partitions, as the random id of a real member does.
                place = self.network.scheduler.random.randint(0, len(cluster.members))
                cluster.members.insert(place, self)
            self.joining, self.given = True, None
            cluster.rebalance()
            cluster.complete_rebalance()
        if self.given:
            (self.generation, places), self.given = self.given, None
            self._on_assign(self, [TopicPartition(*place) for place in places])
        elif seconds:
            self.network.scheduler.sleep(max(seconds, IDLE_SECONDS))

    def consumer_group_metadata(self):
        return self, self.generation

    def committed(self, places, seconds):
        scheduler, wanted = self.network.scheduler, [(at.topic, at.partition) for at in places]
        deadline = scheduler.now + seconds
        self.network.cross()
        while self._committed_only and any(
            place in each.offsets for each in self.cluster.open.values() for place in wanted
        ):
            if scheduler.now > deadline:
                refuse(KafkaError._TIMED_OUT)
            scheduler.sleep(IDLE_SECONDS)
        return [TopicPartition(*at, *self.cluster.offsets.get(at, (-1001,))) for at in wanted]

    def close(self):
        if self.process.alive:
            self.cluster.leave(self)


class Producer(Client):
    def __init__(self, network, config):
        super().__init__(network, config)
        self._id = config.get("transactional.id")
        self._epoch = None
        self._unsent = []

    def produce(self, topic, value, key, partition, headers=None, timestamp=0, on_delivery=None):
        at = timestamp or self.cluster.milliseconds()
        self._unsent.append((topic, max(partition, 0), value, key, at, on_delivery))

    def flush(self, seconds=None):
        """Each topic's records arrive together, so a crash can part them from the others."""
        while self._unsent:
            self.network.cross()
            topic, transaction = self._unsent[0][0], self._id and self._transaction()
            while self._unsent and self._unsent[0][0] == topic:
                *record, on_delivery = self._unsent.pop(0)
                stored = self.cluster.append(*record, transaction)
                if on_delivery:
                    on_delivery(None, stored)
                if topic.endswith("checkpoints"):
                    break  # each chunk is a request of its own
        return 0

    def poll(self, seconds):
        return 0

    def purge(self, blocking):
        self._unsent.clear()

    def _transaction(self):
        if self._epoch != self.cluster.epochs[self._id]:
            refuse(KafkaError._FENCED, fatal=True)
        if self._id not in self.cluster.open:
            deadline = (
                self.cluster.scheduler.now + int(self.config["transaction.timeout.ms"]) / 1000
            )
            self.cluster.open[self._id] = Transaction(deadline)
        return self.cluster.open[self._id]

    def init_transactions(self, seconds):
        self.network.cross()
        self._epoch = self.cluster.fence(self._id)

    def begin_transaction(self):
        pass

    def send_offsets_to_transaction(self, places, group, seconds):
        self.flush()
        self.network.cross()
        transaction, (member, generation) = self._transaction(), group
        if member not in self.cluster.members or generation != self.cluster.generation:
            refuse(KafkaError.ILLEGAL_GENERATION, txn_requires_abort=True)
        transaction.offsets |= {(at.topic, at.partition): (at.offset, at.metadata) for at in places}

    def commit_transaction(self, seconds):
        self.flush()
        self._end(commit=True)
        self.network.cross()  # it went through, but the answer may be lost

    def abort_transaction(self, seconds):
        self._unsent.clear()
        self._end(commit=False)

    def _end(self, commit):
        self.network.cross()
        self._transaction()
        self.cluster.end(self._id, commit)


def _answer(compute, *arguments):
    answer = Future()
    try:
        answer.set_result(compute(*arguments))
    except KafkaException as failure:
        answer.set_exception(failure)
    return answer


class Admin(Client):
    def poll(self, seconds):
        return 0

    def list_topics(self, topic=None, timeout=None):
        self.network.cross(may_fail=topic is not None)
        one = SimpleNamespace(replicas=[0], isrs=[0])
        topics = {
            name: SimpleNamespace(error=None, partitions=dict.fromkeys(range(len(each.logs)), one))
            for name, each in self.cluster.topics.items()
            if topic in (None, name)
        }
        return SimpleNamespace(topics=topics, brokers=[0])

    def describe_topics(self, collection, request_timeout):
        self.network.cross()
        return {name: _answer(self._describe, name) for name in collection.topic_names}

    def _describe(self, name):
        return SimpleNamespace(topic_id=Uuid(1, self.cluster.topics[name].id))

    def list_offsets(self, query, isolation_level, request_timeout):
        self.network.cross()
        committed = isolation_level == IsolationLevel.READ_COMMITTED
        return {at: _answer(self._offset, at, spec, committed) for at, spec in query.items()}

    def _offset(self, place, spec, committed):
        log = self.cluster.log(place.topic, place.partition)
        if spec is OffsetSpec.earliest():
            return SimpleNamespace(offset=log.first)
        if spec is OffsetSpec.latest():
            return SimpleNamespace(offset=log.end(committed))
        later = (x.offset() for x in log.records[log.first :] if x.timestamp()[1] >= spec.timestamp)
        return SimpleNamespace(offset=next(later, -1))

    def delete_records(self, places, request_timeout):
        for place in places:
            self.network.cross(may_fail=place.offset > 0)
            log = self.cluster.log(place.topic, place.partition)
            log.first = max(log.first, place.offset)
        return {place: _answer(lambda: None) for place in places}
