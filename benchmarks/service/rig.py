"""A broker, deployments with a taught model, and the stopwatch that times every contender."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from a2ing import Learner
from a2ing.kafka import topics
from tests.support.deployment import Deployment, float32, wait_for

WARM_UP_SECONDS = 2
WINDOW_SECONDS = 3
PARTITIONS = 6


@dataclass
class Rig:
    address: str
    folder: Path
    data: Path | None
    rounds: int
    scale: float

    def size(self, records):
        return round(records * self.scale)

    def model(self, X, labels, **settings):
        """The file of a model that was taught these."""
        learner = Learner(**{"max_nodes": max(len(labels), 2000)} | settings)
        learner.teach(X, list(map(str, labels)))
        path = self.folder / f"{len(list(self.folder.glob('*.model')))}.model"
        learner.save(path)
        return path

    def deployment(self, model=None, dimension=None, **settings):
        """With its topics, and the model if one is given; no worker yet."""
        deployment = Deployment(self.address, self.folder, dimension, **settings)
        topics.prepare(deployment.clients())
        if model:
            imported = deployment.run("import", model)
            assert imported.returncode == 0, imported.stderr
        return deployment

    def serve(self, source, model, watch=lambda worker: None, **settings):
        """The rate of one new worker on the features of `source`."""
        with self.deployment(model, features_topic=source.topic("features"), **settings) as ours:
            rate = drain_rate(ours, ours.name, watch=watch)
            discard(ours, "predictions")
        return rate

    def peer(self, source, command, *more):
        """The rate of a program that takes brokers, a group, two topics, and more."""
        group = f"{source.name}-{len(source.workers)}"
        arguments = [self.address, group, source.topic("features"), source.topic("predictions")]
        return drain_rate(source, group, [*command, *arguments, *more])

    def compare(self, title, contenders):
        """Time each in turn, round after round. The first is compared with the others."""
        rates = {name: [] for name in contenders}
        for _ in range(self.rounds):
            for name, measure in contenders.items():
                rates[name].append(measure())
        medians = {name: statistics.median(runs) for name, runs in rates.items()}
        first = next(iter(medians.values()))
        table(
            [title, "Records/s (median)", "Range", "The first row's ratio to it"],
            (
                (name, f"{rate:,.0f}", _span(rates[name]), f"{first / rate:.2f}x")
                for name, rate in medians.items()
            ),
        )


def _span(runs):
    return f"{min(runs):,.0f}-{max(runs):,.0f}"


def as_bytes(id, row):
    return {"id": id, "vector": float32(row)}


def fill(deployment, rows, shape=as_bytes, **details):
    """Spread the rows over the features topic. `shape` turns an id and a row into a message."""
    for partition in range(PARTITIONS):
        messages = (shape(id, rows[id]) for id in range(partition, len(rows), PARTITIONS))
        deployment.send("features", messages, partition=partition, **details)


def committed(deployment, group):
    query = [ConsumerGroupTopicPartitions(group)]
    found = deployment.admin.list_consumer_group_offsets(query)[group].result().topic_partitions
    return sum(max(0, at.offset) for at in found if at.topic == deployment.topic("features"))


def drain_rate(deployment, group, command=None, watch=lambda worker: None):
    """Records committed per second, from one commit to another, after a warm-up.

    `watch` is given the worker once, when the clock has stopped.
    """
    total = sum(deployment.offsets("features").values())
    letters = deployment.offsets("dead-letters")
    worker = deployment.spawn(command)
    wait_for(lambda: worker.process.poll() is not None or committed(deployment, group), 180)
    warm = time.monotonic() + WARM_UP_SECONDS
    wait_for(lambda: time.monotonic() > warm or committed(deployment, group) > total / 4)
    marks = [(time.monotonic(), committed(deployment, group))]
    while marks[-1][1] < total and (len(marks) < 3 or marks[-1][0] - marks[1][0] < WINDOW_SECONDS):
        assert worker.process.poll() is None, worker.log
        time.sleep(0.02)
        if (done := committed(deployment, group)) != marks[-1][1]:
            marks.append((time.monotonic(), done))
    watch(worker)
    worker.kill()
    assert deployment.offsets("dead-letters") == letters, "records were refused, not classified"
    # The last commit of a backlog waits for records that do not come.
    timed = [mark for mark in marks[1:] if mark[1] < total]
    assert len(timed) > 1, "the backlog was too short to time; raise --scale"
    (start, first), (end, last) = timed[0], timed[-1]
    return (last - first) / (end - start)


def discard(deployment, *roles):
    """Free the disk."""
    for role in roles or ("features", "predictions"):
        ends = [
            TopicPartition(deployment.topic(role), *at) for at in deployment.offsets(role).items()
        ]
        for result in deployment.admin.delete_records(ends).values():
            result.result()


def megabytes(worker, measure="VmHWM"):
    """The worker's peak resident memory; with VmRSS, its present one."""
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.partition(f"{measure}:")[2].split()[0]) * 1024 / 1e6


def table(header, rows):
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
