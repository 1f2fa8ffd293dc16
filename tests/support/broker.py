"""Real Apache Kafka for tests and benchmarks: from its Maven artifacts, or in a container."""

import base64
import contextlib
import fcntl
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

KAFKA_VERSION = os.environ.get("KAFKA_TEST_VERSION", "4.3.2")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "a2ing"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>a2ing</groupId><artifactId>test-broker</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""

TEST_SETTINGS = {
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "auto.create.topics.enable": "false",
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
}


def free_port():
    """Below the range from which the system numbers connections, so that none of those takes it."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_768)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def has_java():
    return bool(shutil.which("java") and shutil.which("mvn"))


def has_docker():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except docker.errors.DockerException, OSError:
        return False


@contextlib.contextmanager
def locked(path):
    """Among all processes, such as pytest-xdist's."""
    with Path(path).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def kafka_jars():
    folder = CACHE / f"kafka-{KAFKA_VERSION}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with locked(CACHE / "kafka.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as draft:
                Path(draft, "pom.xml").write_text(POM)
                resolve = ["dependency:copy-dependencies", "-DoutputDirectory=libs"]
                subprocess.run(["mvn", "-B", "-q", *resolve], cwd=draft, check=True)
                Path(draft, "libs").rename(folder)
    return folder


def replication(copies):
    return {
        "offsets.topic.replication.factor": copies,
        "transaction.state.log.replication.factor": copies,
        "transaction.state.log.min.isr": copies // 2 + 1,
    }


def listed(listeners):
    return ",".join(f"{name}://{at}" for name, at in listeners.items())


class LocalKafka:
    """KRaft brokers on loopback. `listeners` adds named ones to a lone broker's plain one.

    `plugins` is a folder of Java classes. Without `optimise`, Java spends less on compiling, which
    makes a broker quicker to start and slower to run.
    """

    def __init__(
        self,
        folder,
        settings=None,
        listeners=None,
        brokers=1,
        advertised=None,
        plugins=None,
        optimise=False,
    ):
        self.folder = Path(folder)
        self.addresses = [f"127.0.0.1:{free_port()}" for _ in range(brokers)]
        self.address = ",".join(self.addresses)
        # An even quorum would survive no more failures than the odd one below it.
        quorum = brokers if brokers % 2 else brokers - 1
        voters = {node: f"127.0.0.1:{free_port()}" for node in range(quorum)}
        self._shared = {
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{node}@{at}" for node, at in voters.items()),
            **TEST_SETTINGS,
            **replication(brokers),
            **(settings or {}),
        }
        for node, address in enumerate(self.addresses):
            own = {"PLAINTEXT": address} | ({"CONTROLLER": voters[node]} if node in voters else {})
            self._configure(node, own | (listeners or {}), advertised or {})
        classes = f"{kafka_jars()}/*" + (f":{plugins}" if plugins else "")
        compiler = [] if optimise else ["-XX:TieredStopAtLevel=1"]
        self._java = ["java", "-Xmx1g", "-XX:+UseSerialGC", *compiler, "-cp", classes]
        self._processes = {}

    def _configure(self, node, addresses, advertised):
        properties = self._shared | {
            "process.roles": "broker,controller" if "CONTROLLER" in addresses else "broker",
            "node.id": node,
            "listeners": listed(addresses),
            "advertised.listeners": listed(addresses | advertised),
            "log.dirs": self.folder / "data" / str(node),
        }
        lines = (f"{key}={value}\n" for key, value in properties.items())
        self._file(node, "properties").write_text("".join(lines))

    def _file(self, node, suffix):
        return self.folder / f"broker-{node}.{suffix}"

    def __enter__(self):
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        tool = [*self._java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c"]
        nodes = range(len(self.addresses))
        for node in nodes:
            subprocess.run([*tool, self._file(node, "properties")], check=True, capture_output=True)
            self._launch(node)
        for node in nodes:
            self._wait_for(node)
        return self

    def __exit__(self, *_):
        for node in self._processes:
            self.kill(node)
        shutil.rmtree(self.folder / "data")

    def pid(self, node=0):
        return self._processes[node].pid

    def log(self, node=0):
        return self._file(node, "log").read_text()

    def start(self, node=0):
        self._launch(node)
        self._wait_for(node)

    def stop(self, node=0):
        self._processes[node].terminate()
        self._processes[node].wait(60)

    def kill(self, node=0):
        self._processes[node].kill()
        self._processes[node].wait()

    def _launch(self, node):
        command = [*self._java, "kafka.Kafka", self._file(node, "properties")]
        with self._file(node, "log").open("ab") as log:
            self._processes[node] = subprocess.Popen(command, stdout=log, stderr=log)

    def _wait_for(self, node):
        """Until it serves, and has caught up on every partition that it holds."""
        admin = AdminClient({"bootstrap.servers": self.addresses[node], "log_level": 0})
        deadline = time.monotonic() + 120
        while self._processes[node].poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(KafkaException):
                cluster = admin.list_topics(timeout=1)
                partitions = [
                    each for topic in cluster.topics.values() for each in topic.partitions.values()
                ]
                behind = any(node in each.replicas and node not in each.isrs for each in partitions)
                if node in cluster.brokers and not behind:
                    return
            time.sleep(0.1)
        self.__exit__()
        raise RuntimeError(f"Kafka did not start:\n{self.log(node)[-3000:]}")


@contextlib.contextmanager
def kafka_in_a_container():
    """Testcontainers' own default image, with which it is tested: some later ones do not start."""
    from testcontainers.community.kafka import KafkaContainer

    container = KafkaContainer().with_kraft()
    for key, value in (TEST_SETTINGS | replication(1)).items():
        container.with_env("KAFKA_" + key.upper().replace(".", "_"), str(value))
    with container:
        yield container.get_bootstrap_server()


@contextlib.contextmanager
def running_kafka():
    """Yield the address of a new broker that is fit for benchmarks."""
    if has_java():
        with tempfile.TemporaryDirectory() as folder, LocalKafka(folder, optimise=True) as broker:
            yield broker.address
    else:
        with kafka_in_a_container() as address:
            yield address


def shared_kafka(folder):
    """The address of one broker for all processes that name this folder. The first starts it."""
    note = Path(folder, "running")
    with locked(Path(folder, "lock")):
        if not note.exists():
            broker = LocalKafka(folder).__enter__()
            note.write_text(f"{broker.address} {broker.pid()}")
    return note.read_text().split()[0]


def stop_shared_kafka(folder):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int(Path(folder, "running").read_text().split()[1]), signal.SIGKILL)
