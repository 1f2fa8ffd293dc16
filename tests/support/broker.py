"""Real Apache Kafka for tests and benchmarks: in a container, or from its Maven artifacts."""

import base64
import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from confluent_kafka.admin import AdminClient

KAFKA_VERSION = "4.3.2"
CONTAINER_IMAGE = "confluentinc/cp-kafka:7.9.0"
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

SINGLE_NODE = {
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "auto.create.topics.enable": "false",
}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def has_java():
    return bool(shutil.which("java") and shutil.which("mvn"))


def has_docker():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def kafka_jars():
    folder = CACHE / f"kafka-{KAFKA_VERSION}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            Path(draft, "pom.xml").write_text(POM)
            resolve = ["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=libs"]
            subprocess.run(resolve, cwd=draft, check=True)
            Path(draft, "libs").rename(folder)
    return folder


class LocalKafka:
    """One KRaft broker on loopback. `listeners` adds named ones beside the plain-text listener.

    `restartable` gives the controller a process of its own, as in production. Killed together, they
    come back with the group coordinator loading twice at once, which can rewind committed offsets.
    """

    def __init__(self, folder, settings=None, listeners=None, restartable=False):
        self.folder = Path(folder)
        self.address = f"127.0.0.1:{free_port()}"
        controller = {"CONTROLLER": f"127.0.0.1:{free_port()}"}
        own = {"PLAINTEXT": self.address, **(listeners or {})}
        self._shared = {
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller['CONTROLLER']}",
            **SINGLE_NODE,
            **(settings or {}),
        }
        if restartable:
            self._nodes = [self._node(2, "broker", own), self._node(1, "controller", controller)]
        else:
            self._nodes = [self._node(1, "broker,controller", own | controller)]
        self._java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", f"{kafka_jars()}/*"]

    def _node(self, number, roles, addresses):
        properties = self._shared | {
            "process.roles": roles,
            "node.id": number,
            "listeners": ",".join(f"{name}://{at}" for name, at in addresses.items()),
            "log.dirs": self.folder / "data" / str(number),
        }
        path = self.folder / f"{roles.partition(',')[0]}.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        return path

    def __enter__(self):
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c"]
        for node in self._nodes:
            subprocess.run([*self._java, *tool, node], check=True, capture_output=True)
        self._controllers = [self._launch(node) for node in self._nodes[1:]]
        self.start()
        return self

    def __exit__(self, *_):
        for process in (self.process, *self._controllers):
            process.kill()
            process.wait()
        shutil.rmtree(self.folder / "data")

    def _launch(self, node):
        with node.with_suffix(".log").open("ab") as log:
            return subprocess.Popen([*self._java, "kafka.Kafka", node], stdout=log, stderr=log)

    def start(self):
        self.process = self._launch(self._nodes[0])
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(Exception):
                if admin.list_topics(timeout=1).brokers:
                    return
            time.sleep(0.1)
        self.__exit__()
        log = self._nodes[0].with_suffix(".log").read_text()
        raise RuntimeError(f"Kafka did not start:\n{log[-3000:]}")

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def running_kafka():
    """Yield the address of a new broker."""
    if has_docker():
        from testcontainers.kafka import KafkaContainer

        container = KafkaContainer(CONTAINER_IMAGE).with_kraft()
        for key, value in SINGLE_NODE.items():
            container.with_env("KAFKA_" + key.upper().replace(".", "_"), str(value))
        with container:
            yield container.get_bootstrap_server()
    else:
        with tempfile.TemporaryDirectory() as folder, LocalKafka(folder) as broker:
            yield broker.address
