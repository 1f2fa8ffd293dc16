"""Each step of the loop is short and small, and a worker that gets nothing done says so."""

import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest
from confluent_kafka import Producer

from a2ing.kafka import topics
from a2ing.worker.pace import Pace
from tests.support.bad_input import GOOD
from tests.support.deployment import float32, wait_for
from tests.support.injection import RECORDS, assert_each_answered_once

MIB = 2**20

# The service, with `before` run ahead of each batch of predictions.
HINDERED = """
import os, time
from a2ing.cli import main
from a2ing.errors import Unavailable
from a2ing.worker import health
from a2ing.worker.processors import Processors

def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def predict(self, records, *rest, predict=Processors.predict):
    {before}
    return predict(self, records, *rest)

health.STALLED_AFTER_SECONDS = {stalled_after}
Processors.predict = predict
main(["serve"])
"""


def start_hindered(deployment, before, stalled_after=25):
    script = HINDERED.format(before=before, stalled_after=stalled_after)
    return deployment.spawn([sys.executable, "-c", script]).wait_ready()


@pytest.mark.parametrize(("seconds_each", "limit"), [(1e-6, 1000), (0.01, 25), (5, 1)])
def test_a_batch_holds_what_fits_its_time(seconds_each, limit):
    pace = Pace(1000)
    for _ in range(3):
        pace.note(pace.limit, pace.limit * seconds_each)
    assert pace.limit == limit


def test_a_short_batch_shrinks_the_next_only_if_it_was_slow():
    pace = Pace(1000)
    pace.note(25, 0.001)
    pace.note(1, 0.01)
    assert pace.limit == 200
    pace.note(10, 1)
    assert pace.limit == 2


def peak_memory(worker):
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_compressed_backlog_is_bounded_after_decompression(deploy):
    dimension, count = 4096, 48_000
    deployment = deploy(dimension=dimension, label_budget=0)
    topics.prepare(deployment.clients())
    producer = Producer(deployment.client | {"compression.type": "zstd", "linger.ms": 100})
    values = [msgpack.packb({"vector": float32(row)}) for row in np.eye(50, dimension)]
    for number in range(count):
        producer.produce(deployment.topic("features"), values[number % 50], partition=number % 6)
        if number % 6000 == 0:
            producer.flush()
    assert producer.flush(60) == 0

    worker = deployment.start()
    wait_for(lambda: worker.metric("a2ing_records_total") >= count / 4)

    # The backlog is 750 MiB, and one fetch of the client's usual size would bring all of it.
    assert peak_memory(worker) < 512 * MIB


def test_records_that_are_slow_to_encode_outlast_no_transaction(deploy):
    deployment = deploy(
        kafka_transaction_timeout_ms=2000,
        kafka_max_poll_interval_ms=6000,
        kafka_session_timeout_ms=6000,
    )
    worker = start_hindered(deployment, "compute(0.01 * len(records))")
    deployment.send("features", RECORDS, partition=0)
    assert_each_answered_once(deployment)
    # The work is 3 s, and a backlog's transaction takes 0.35 s and one last batch of 0.25 s.
    assert worker.metric("a2ing_transactions_total", outcome="committed") >= 5


def test_waiting_that_no_smaller_batch_would_shorten_leaves_the_batches_large(deploy):
    deployment = deploy(label_budget=0)
    worker = start_hindered(deployment, "time.sleep(0.4)")
    deployment.send("features", [{"vector": GOOD}] * 2000, partition=0)
    assert len(deployment.read("predictions", 2000)) == 2000
    assert worker.metric("a2ing_transactions_total", outcome="committed") < 20


@pytest.mark.parametrize(
    ("hindrance", "stalled_after"),
    [
        ("while not os.path.exists({mended!r}): time.sleep(0.05)", 1),
        ("if not os.path.exists({mended!r}): raise Unavailable('no registry')", 600),
    ],
    ids=["stuck", "outage"],
)
def test_a_worker_that_has_input_and_commits_nothing_is_not_ready(
    deploy, tmp_path, hindrance, stalled_after
):
    deployment, mended = deploy(), tmp_path / "mended"
    worker = start_hindered(deployment, hindrance.format(mended=str(mended)), stalled_after)

    deployment.send("features", RECORDS, partition=0)
    wait_for(lambda: worker.get("/readyz")[0] == 503)
    wait_for(lambda: worker.metric("a2ing_consumer_lag_records") == len(RECORDS))
    assert [worker.get(probe)[0] for probe in ("/readyz", "/healthz")] == [503, 200]

    mended.touch()
    assert_each_answered_once(deployment)
    worker.wait_ready()
    assert deployment.read("dead-letters") == []


def test_input_that_is_held_back_on_purpose_leaves_a_worker_ready(deploy):
    deployment = deploy(min_labels=1)
    worker = start_hindered(deployment, "pass", stalled_after=0.5)
    upstream = Producer(deployment.client | {"transactional.id": deployment.name})
    upstream.init_transactions(60)
    upstream.begin_transaction()
    upstream.produce(deployment.topic("labels"), b"not committed")
    upstream.flush()

    for waiting in (1, 2):  # lag is measured seconds apart
        deployment.send("features", [{"vector": GOOD}])
        wait_for(lambda n=waiting: worker.metric("a2ing_consumer_lag_records") == n)

    assert worker.metric("a2ing_label_lag_records") == 1
    assert worker.get("/readyz")[0] == 200
