"""A broker, synthetic streams, and the stopwatch that every contender is timed with."""

import itertools
import os
import time
from pathlib import Path

import numpy as np
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from a2ing import Learner
from a2ing.kafka import topics
from tests.support.deployment import Deployment, float32, wait_for

WINDOW_SECONDS = 4


def blobs(rows, dimension, classes=10, seed=0):
    """Overlapping Gaussian classes. Every seed draws from the same ones."""
    centres = np.random.default_rng(dimension).normal(size=(classes, dimension))
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    noise = rng.normal(size=(rows, dimension)) * dimension**0.5 / 5
    return (centres[y] + noise).astype(np.float32), y


class Rig:
    def __init__(self, address, folder, data=None):
        self.address = address
        self.data = data
        self.folder = Path(folder)

    def deployment(self, dimension, nodes=0, classes=10, model=None, **settings):
        """With its topics, and a model of `nodes` taught rows; no worker yet."""
        deployment = Deployment(self.address, self.folder, dimension, **settings)
        topics.prepare(deployment.clients())
        if nodes:
            learner = Learner(**{"max_nodes": max(nodes, 2000)} | (model or {}))
            learner.teach(*blobs(nodes, dimension, classes, seed=1))
            learner.save(self.folder / "model")
            assert deployment.run("import", self.folder / "model").returncode == 0
        return deployment

    def backlog(self, deployment, records, dimension, classes=10, shape=None, **details):
        """Fill the features topic. `shape` turns an id and a row into a message."""
        shape = shape or (lambda id, row: {"id": id, "vector": float32(row)})
        X, _ = blobs(min(records, 20_000), dimension, classes, seed=2)
        values = [deployment.encode(shape(id, row)) for id, row in enumerate(X)]
        for partition in range(6):
            share = itertools.islice(itertools.cycle(values[partition::6]), records // 6)
            deployment.send("features", share, partition=partition, **details)


def committed(deployment, group):
    query = [ConsumerGroupTopicPartitions(group)]
    found = deployment.admin.list_consumer_group_offsets(query)[group].result().topic_partitions
    return sum(max(0, at.offset) for at in found if at.topic == deployment.topic("features"))


def drain_rate(deployment, group, command=None, watch=lambda worker: None):
    """Records committed per second, from one commit to another, after the first."""
    total = sum(deployment.offsets("features").values())
    worker = deployment.spawn(command)
    wait_for(lambda: worker.process.poll() is not None or committed(deployment, group), 120)
    assert worker.process.poll() is None, worker.log
    marks = [(time.monotonic(), committed(deployment, group))]
    while marks[-1][1] < total and (len(marks) < 3 or marks[-1][0] - marks[1][0] < WINDOW_SECONDS):
        time.sleep(0.02)
        watch(worker)
        if (done := committed(deployment, group)) != marks[-1][1]:
            marks.append((time.monotonic(), done))
    worker.kill()
    # The last commit of a backlog waits for records that do not come.
    (start, first), *_, (end, last) = [mark for mark in marks[1:] if mark[1] < total]
    return (last - first) / (end - start)


def discard(deployment):
    """Free the disk."""
    for role in ("features", "predictions"):
        ends = [
            TopicPartition(deployment.topic(role), *at) for at in deployment.offsets(role).items()
        ]
        for result in deployment.admin.delete_records(ends).values():
            result.result()


def resident_megabytes(worker):
    pages = int(Path(f"/proc/{worker.process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def table(header, rows):
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
