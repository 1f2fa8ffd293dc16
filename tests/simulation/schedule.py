"""One seed's run: real workers under traffic and faults, then calm, then the checks."""

import contextlib
from dataclasses import asdict
from unittest import mock

from confluent_kafka import KafkaException

from a2ing import storage
from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.settings import Settings
from a2ing.worker import transfer, worker
from a2ing.worker.replica import Replica
from a2ing.worker.store_reader import StoreReader
from tests.simulation.clients import Network
from tests.simulation.cluster import Cluster, Log
from tests.simulation.scheduler import EPOCH, Process, Scheduler
from tests.simulation.traffic import Traffic
from tests.support import checker

TRANSACTION_SECONDS = 2
SETTINGS = Settings(
    "sim",
    {"bootstrap.servers": "simulated", "transaction.timeout.ms": str(TRANSACTION_SECONDS * 1000)},
    model={"dimension": 2},
    label_budget=0.5,
    max_pending=4,
    request_ttl_seconds=3,
    commit_interval_seconds=0.3,
    checkpoint_interval_seconds=1.5,
)
TOPICS = SETTINGS.topics
TICK_SECONDS = 0.5
STORMY_TICKS = 16
CALM_TICKS = 240
FAULTS = {
    "crash": 5,
    "stall": 4,
    "terminate": 2,
    "delete_group": 1,
    "recreate_features": 1,
    "add_partition": 1,
    "rebuild": 1,
}


class Schedule:
    def __init__(self, world, seed):
        self.scheduler = Scheduler(seed)
        self.cluster = Cluster(self.scheduler)
        self.network = Network(self.cluster)
        self.faults = []
        self.found = []
        self._world = world
        self._random = self.scheduler.random
        self._workers = []
        self._commands = []
        self._deleted_features = []
        self._group_deleted_at = []
        self._stormy = True
        for name in asdict(TOPICS).values():
            self.cluster.create(name, 2 if name in (TOPICS.features, TOPICS.predictions) else 1)
        self._traffic = Traffic(self.cluster, TOPICS)

    def run(self):
        """Return the broken guarantees."""
        self._world.enter(self.network)
        with mock.patch.object(worker, "Replica", self._watched_replica):
            self.scheduler.run(self._direct)
        errors = self.scheduler.errors + [
            each["error"] for each in self._world.log if each["event"] == "background work failed"
        ]
        self.found += [f"crashes: {error!r}" for error in errors]
        if any("adopting" in each["event"] for each in self._world.log):
            self.found.append("replicas: their checkpoints differed")
        return sorted(set(self.found))

    def _watched_replica(self, clients, listener, **options):
        def check_ceiling(*applied):
            if len(replica.state.ledger.requests.open) > SETTINGS.max_pending:
                self.found.append("pending ceiling: too many requests were open at once")
            listener(*applied)

        self.scheduler.process.replica = replica = Replica(clients, check_ceiling, **options)
        return replica

    def _direct(self):
        self._wanted = self._random.choice([1, 2, 2, 3])
        self.network.slow = self._random.choice([0, 0.002, 0.01])
        self.network.failing = self._random.choice([0, 0.002, 0.01])
        for _ in range(STORMY_TICKS):
            self._tick()
            self._traffic.step()
            if self._random.random() < 0.3:
                [fault] = self._random.choices(list(FAULTS), list(FAULTS.values()))
                self.faults.append(fault)
                getattr(self, fault)(self._random.choice(self._workers))
        self.network.slow = self.network.failing = 0
        self._stormy = False
        for _ in range(CALM_TICKS):
            self._tick()
            if self.scheduler.errors:
                return
            if self._is_settled():
                self._check()
                return
        self.found.append("progress: the workers did not catch up")

    def _tick(self):
        self._workers = [each for each in self._workers if each.alive]
        while len(self._workers) < self._wanted:
            self._workers.append(self._start(self._serve))
        self._wait(TICK_SECONDS)

    def _wait(self, seconds):
        self.scheduler.sleep(seconds)
        self.cluster.expire()

    def _start(self, work):
        def run():
            try:
                work()
            finally:
                if process.alive:
                    self.scheduler.spawn(lambda: self.scheduler.kill(process), Process())

        process = Process()
        process.replica = process.worker = None
        self.scheduler.spawn(run, process)
        return process

    def _serve(self):
        self.scheduler.process.worker = running = worker.Worker(SETTINGS)
        running.run()

    def _at_a_later_call(self, process, action):
        """So that it can fall between any two steps of a transaction."""
        left = self._random.randrange(20)

        def count():
            nonlocal left
            left -= 1
            if left == -1 and self._stormy:
                action()

        process.on_call = count

    def crash(self, process):
        self._at_a_later_call(process, lambda: self.scheduler.kill(process))

    def stall(self, process):
        seconds = self._random.uniform(0.5, 5)
        self._at_a_later_call(process, lambda: self.scheduler.pause(process, seconds))

    def terminate(self, process):
        if process.worker:
            process.worker.stop()

    def delete_group(self, _):
        for process in self._workers:
            self._random.choice([self.terminate, self.scheduler.kill, self._freeze])(process)
        for _ in range(CALM_TICKS):
            self._wait(TICK_SECONDS)
            if not self.cluster.members and not any(x.offsets for x in self.cluster.open.values()):
                self.cluster.offsets.clear()
                self._group_deleted_at.append(EPOCH + self.scheduler.now)
                return
            if not any(each.process.silent_since for each in self.cluster.members):
                return  # a member lives, so Kafka refuses

    def _freeze(self, process):
        self.scheduler.pause(process, 4)

    def recreate_features(self, _):
        old = self.cluster.topics[TOPICS.features]
        self._deleted_features.append(old)
        self.cluster.create(TOPICS.features, len(old.logs))
        self._traffic.send(self._random.choice([0, len(old.committed()) + 4]))

    def add_partition(self, _):
        self.cluster.topics[TOPICS.features].logs.append(Log())
        self.cluster.rebalance()

    def rebuild(self, _):
        def rebuild():
            with contextlib.suppress(KafkaException, UserError):  # it would say: try again
                transfer.rebuild_model(Clients(SETTINGS))

        if self.cluster.offsets:
            self._commands.append(self._start(rebuild))
            if self._random.random() < 0.3:
                self.stall(self._commands[-1])

    def _is_settled(self):
        cluster = self.cluster
        if cluster.open or cluster.rejoin_by or any(each.alive for each in self._commands):
            return False
        for name in (TOPICS.features, TOPICS.labels):
            topic = cluster.topics[name]
            for number, log in enumerate(topic.logs):
                if cluster.offsets.get((name, number), (0,))[0] != len(log.records):
                    return False
        end = len(cluster.log(TOPICS.journal, 0).records)
        return all(
            each.alive
            and each.replica
            and each.worker.health.serving
            and each.worker.metrics.journal_position.collect()[0].samples[0].value == end
            and not each.replica.state.model.unannounced
            for each in self._workers
        )

    def _check(self):
        """With the workers frozen, and a reader who starts from what Kafka holds."""
        for process in self._workers:
            self.scheduler.pause(process, 1e6)
        clients = Clients(SETTINGS)
        with Replica(clients) as replica, StoreReader(clients) as reader:
            restored, store = replica.catch_up(), reader.catch_up()
        learners = [each.replica.state.learner for each in self._workers] + [restored.learner]
        if len({storage.pack(each.model_state()) for each in learners}) > 1:
            self.found.append("replicas: their models differed")
        ids = {key: each.id for key, each in store.labels.items()}
        holders = {"the store": store.in_force(), "the model": restored.learner.labels()}
        topics = self.cluster.topics
        history = checker.History(
            features=[x.committed() for x in (*self._deleted_features, topics[TOPICS.features])],
            labels=[topics[TOPICS.labels].committed()],
            outputs={name.removeprefix("sim."): each.committed() for name, each in topics.items()},
            invalid=self._traffic.invalid,
            label_budget=SETTINGS.label_budget,
            transaction_seconds=TRANSACTION_SECONDS + 5,  # a stall may come before it begins
            group_deleted_at=self._group_deleted_at,
        )
        by_id = {
            name: {ids.get(key, key): label for key, label in labels.items()}
            for name, labels in holders.items()
        }
        self.found += checker.violations(history, by_id)
