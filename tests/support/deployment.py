"""A deployment on a real broker, driven from outside as its users would drive it."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

import msgpack
import numpy as np
from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)
from prometheus_client.parser import text_string_to_metric_families

from a2ing import Learner
from a2ing.kafka.clients import Clients
from a2ing.kafka.topics import PLANS
from a2ing.settings import TOPIC_ROLES, Settings
from tests.support.broker import free_port

A2ING = [str(Path(sys.executable).with_name("a2ing"))]


def wait_for(condition, timeout=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s: {condition}"
        time.sleep(0.05)
    return value


def float32(vector):
    return np.asarray(vector, "<f4").tobytes()


class WorkerProcess:
    def __init__(self, command, environment, log):
        self.port = free_port()
        self.log_path = log
        environment = environment | {"A2ING_HTTP_PORT": str(self.port)}
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, env=environment, stderr=output, process_group=0
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def events(self, words):
        """The log's entries whose event holds these words."""
        entries = [json.loads(line) for line in self.log.splitlines() if line.startswith("{")]
        return [each for each in entries if words in each["event"]]

    def last_words(self, timeout=60):
        """Wait for it to give up, and return its message."""
        assert self.process.wait(timeout) == 1, self.log
        assert "Traceback" not in self.log
        return self.log.splitlines()[-1]

    def get(self, path):
        """Return the status and the text, or status 0 if nothing answers."""
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=5) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""
        except OSError:
            return 0, ""

    def wait_ready(self):
        wait_for(lambda: self.process.poll() is not None or self.get("/readyz")[0] == 200)
        assert self.process.poll() is None, self.log
        return self

    def samples(self):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the matching series."""
        return sum(
            sample.value
            for sample in self.samples()
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def signal(self, number):
        self.process.send_signal(number)

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.process.wait(20)

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Tail:
    """The committed records of one topic, from its start."""

    def __init__(self, deployment, role):
        topic = deployment.topic(role)
        self._decode = deployment.decode
        self._consumer = Consumer(
            deployment.client
            | {
                "group.id": f"{deployment.name}-tests",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 20,
                "fetch.queue.backoff.ms": 10,
                "auto.offset.reset": "earliest",
            }
        )
        self._ends = lambda: deployment.offsets(role)
        self._positions = {}
        self.records = []
        self._consumer.assign([TopicPartition(topic, number, -2) for number in self._ends()])

    def poll(self, timeout=0.02):
        """Return the records that are new."""
        new = []
        for record in self._consumer.consume(10_000, timeout):
            if record.error() is None:
                new.append(record)
                self._positions[record.partition()] = record.offset() + 1
            elif record.error().code() == KafkaError._PARTITION_EOF:
                self._positions[record.partition()] = record.offset()
        self.records += new
        return new

    def drain(self):
        ends = self._ends()
        deadline = time.monotonic() + 120
        while any(self._positions.get(number, 0) < end for number, end in ends.items()):
            assert time.monotonic() < deadline, "a transaction stayed open"
            self.poll()
        return self.records

    def messages(self, count=0, timeout=60):
        """Wait for at least `count`, then return all that are there."""

        def arrived():
            self.poll()
            return len(self.records) >= count

        wait_for(arrived, timeout)
        return [self._decode(record.value()) for record in self.drain()]

    def close(self):
        self._consumer.close()


class Deployment:
    def __init__(self, address, folder, dimension=4, client=None, **settings):
        """`settings` are A2ING_* variables in lower case, without the prefix."""
        self.name = settings.get("name", f"test-{uuid.uuid4().hex[:10]}")
        self.folder = Path(folder)
        self.settings = {
            "name": self.name,
            "kafka_bootstrap_servers": address,
            "dimension": dimension,
            "http_host": "127.0.0.1",
            **settings,
        }
        self.client = {"bootstrap.servers": address, "log_level": 0, **(client or {})}
        self.admin = AdminClient(self.client)
        self.producer = self._new_producer()
        self.workers = []
        self._tails = {}
        self._oracles = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for oracle in self._oracles:
            oracle.stop()
        for worker in self.workers:
            worker.kill()
        for tail in self._tails.values():
            tail.close()
        if "_outsider" in vars(self):
            self._outsider.close()

    def environment(self, **settings):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith("A2ING_")
        }
        chosen = {
            key: value for key, value in (self.settings | settings).items() if value is not None
        }
        return inherited | {f"A2ING_{key.upper()}": str(value) for key, value in chosen.items()}

    def spawn(self, command=None, **settings):
        log = self.folder / f"{self.name}-{len(self.workers)}.log"
        worker = WorkerProcess(command or [*A2ING, "serve"], self.environment(**settings), log)
        self.workers.append(worker)
        return worker

    def start(self, **settings):
        return self.spawn(**settings).wait_ready()

    def run(self, *arguments, **settings):
        """Run an a2ing command against this deployment."""
        return subprocess.run(
            [*A2ING, *map(str, arguments)],
            env=self.environment(**{"http_port": 0} | settings),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def status(self):
        finished = self.run("status", "--json")
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    def exported(self):
        path = self.folder / f"{self.name}.model"
        finished = self.run("export", path)
        assert finished.returncode == 0, finished.stderr
        return Learner.load(path)

    def clients(self):
        """The service's own clients, for tests of its parts."""
        renamed = {role: self.topic(role.replace("_", "-")) for role in TOPIC_ROLES}
        kafka = {"bootstrap.servers": self.client["bootstrap.servers"]}
        return Clients(Settings(self.name, kafka, renamed))

    def topic(self, role):
        return self.settings.get(f"{role.replace('-', '_')}_topic", f"{self.name}.{role}")

    def offsets(self, role, spec=None):
        """The true end of each partition, or the offset that `spec` asks for."""
        topic = self.topic(role)
        numbers = self.admin.list_topics(topic, timeout=30).topics[topic].partitions
        query = {TopicPartition(topic, number): spec or OffsetSpec.latest() for number in numbers}
        answers = self.admin.list_offsets(query, request_timeout=30)
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    def group(self):
        return self.admin.describe_consumer_groups([self.name])[self.name].result()

    def create(self, role, partitions=1, replicas=1, **config):
        config = {key.replace("_", "."): value for key, value in config.items()}
        topic = NewTopic(self.topic(role), partitions, replicas, config=config)
        self.admin.create_topics([topic])[topic.topic].result()
        self._wait_for_partitions(role, partitions)
        self.producer = self._new_producer()  # the old one may remember a deleted topic

    def delete(self, role):
        topic = self.topic(role)
        if tail := self._tails.pop(role, None):
            tail.close()
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: topic not in self.admin.list_topics(timeout=30).topics)

    def recreate(self, role, partitions=None, replicas=1):
        """As an operator would, with the settings that it had."""
        partitions = partitions or len(self.offsets(role))
        self.delete(role)
        self.create(role, partitions, replicas, **PLANS[role.replace("-", "_")].config)

    def add_partitions(self, role, total):
        topic = self.topic(role)
        self.admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        self._wait_for_partitions(role, total)
        self.producer = self._new_producer()

    def configure(self, role, key, value):
        entry = ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.topic(role), incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()
        wait_for(
            lambda: (
                self.admin.describe_configs([resource])[resource].result()[key].value == entry.value
            )
        )

    def delete_group(self):
        """Kafka allows it once the last member has left or timed out."""

        def deleted():
            admin = AdminClient(self.client)  # an older one may remember a former coordinator
            failure = admin.delete_consumer_groups([self.name])[self.name].exception()
            return not failure or failure.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND

        wait_for(deleted)

    def _wait_for_partitions(self, role, count):
        def served():
            with contextlib.suppress(KafkaException):
                return len(self.offsets(role)) == count

        wait_for(served)

    def _new_producer(self):
        return Producer(self.client | {"enable.idempotence": True, "message.max.bytes": 4_000_000})

    @functools.cached_property
    def _outsider(self):
        """Reads the group's offsets. The admin client can crash at that in a broker restart."""
        return Consumer(
            self.client | {"group.id": self.name, "isolation.level": "read_uncommitted"}
        )

    def encode(self, message):
        as_json = self.settings.get("format") == "json"
        return json.dumps(message).encode() if as_json else msgpack.packb(message)

    def decode(self, value):
        return (
            json.loads(value) if self.settings.get("format") == "json" else msgpack.unpackb(value)
        )

    def send(self, role, messages, **details):
        """Maps are encoded; bytes and None go as they are."""
        for message in messages:
            value = self.encode(message) if isinstance(message, dict) else message
            while True:
                try:
                    self.producer.produce(self.topic(role), value, **details)
                    break
                except BufferError:
                    self.producer.poll(0.05)
        assert self.producer.flush(120) == 0

    def tail(self, role):
        if role not in self._tails:
            self._tails[role] = Tail(self, role)
        return self._tails[role]

    def read(self, role, count=0, timeout=60):
        return self.tail(role).messages(count, timeout)

    def classify(self, X):
        """Send rows and return their predictions, in the rows' order."""
        tail = self.tail("predictions")
        seen, batch = len(tail.drain()), uuid.uuid4().hex[:8]
        rows = {
            f"{batch}-{number}": np.asarray(row, float).tolist() for number, row in enumerate(X)
        }
        self.send("features", [{"id": id, "vector": vector} for id, vector in rows.items()])
        found = {each["id"]: each for each in tail.messages(seen + len(rows))[seen:]}
        return [found[id] for id in rows]

    def teach(self, X, labels):
        """Send examples, and wait until every worker has learned them."""
        pairs = zip(X, labels, strict=True)
        self.send("labels", [{"vector": list(map(float, x)), "label": str(y)} for x, y in pairs])
        self.settle()

    def settle(self):
        """Wait until all inputs are committed and every running worker has the same model."""
        ends = {
            (self.topic(role), number): end
            for role in ("features", "labels")
            for number, end in self.offsets(role).items()
        }

        def committed():
            with contextlib.suppress(KafkaException):  # a restarted coordinator is still loading
                found = self._outsider.committed([TopicPartition(*place) for place in ends], 5)
                return all(max(0, at.offset) >= ends[at.topic, at.partition] for at in found)

        wait_for(committed, 120)
        end = self.offsets("journal")[0]
        for worker in self.workers:
            if worker.process.poll() is None:
                wait_for(lambda worker=worker: worker.metric("a2ing_journal_position") >= end)

    def oracle(self, answer):
        """Answer each request with `answer(request)`, or not at all if that is None."""
        self._oracles.append(Oracle(self, answer))
        return self._oracles[-1]


class Oracle:
    def __init__(self, deployment, answer):
        self.requests = []
        self.answers = []
        self._stopping = threading.Event()
        self._tail = Tail(deployment, "label-requests")
        self._thread = threading.Thread(target=self._run, args=(deployment, answer), daemon=True)
        self._thread.start()

    def _run(self, deployment, answer):
        while not self._stopping.is_set():
            requests = [deployment.decode(record.value()) for record in self._tail.poll(0.01)]
            labels = [(request["request_id"], answer(request)) for request in requests]
            answers = [
                {"request_id": id, "label": label} for id, label in labels if label is not None
            ]
            if answers:
                deployment.send("labels", answers)
            self.answers += answers
            self.requests += requests
        self._tail.close()

    def stop(self):
        self._stopping.set()
        self._thread.join()
