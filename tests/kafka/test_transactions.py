"""Failures at chosen points of a transaction."""

import signal
import sys
import time
from contextlib import closing

import msgpack
import pytest
from confluent_kafka import Consumer, ConsumerGroupState, Producer, TopicPartition

from tests.support.bad_input import GOOD
from tests.support.deployment import Deployment, wait_for
from tests.support.injection import (
    PAUSE,
    RECORDS,
    assert_each_answered_once,
    open_transaction,
    service_with,
    start_faulty,
)


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("send_offsets_to_transaction", "fail(retriable=True)"),
        ("send_offsets_to_transaction", "fail(txn_requires_abort=True)"),
        ("send_offsets_to_transaction", "fail()"),
        ("send_offsets_to_transaction", "signal.pause()"),  # the call never returns
        ("commit_transaction", "fail(fatal=True)"),
        ("commit_transaction", "call() or fail()"),  # it went through, but nobody said so
    ],
)
def test_a_failed_step_never_repeats_or_loses_a_record(deploy, method, fault):
    deployment = deploy()
    worker = start_faulty(deployment, method, fault)
    deployment.send("features", RECORDS, partition=0)
    assert_each_answered_once(deployment)
    assert "injected" in worker.log
    assert worker.process.poll() is None


@pytest.mark.parametrize("method", ["send_offsets_to_transaction", "commit_transaction"])
def test_a_worker_paused_inside_its_transaction_is_fenced_and_carries_on(deploy, method):
    deployment = deploy(kafka_session_timeout_ms=6000, kafka_transaction_timeout_ms=4000)
    sleeper = start_faulty(deployment, method, PAUSE)
    deployment.send("features", RECORDS, partition=0)
    wait_for(lambda: "injected" in sleeper.log)
    deployment.start()
    deployment.read("predictions", len(RECORDS))

    sleeper.signal(signal.SIGCONT)

    wait_for(lambda: sleeper.metric("a2ing_transactions_total", outcome="failed") == 1)
    wait_for(lambda: sleeper.metric("a2ing_assigned_partitions") == 3)
    assert_each_answered_once(deployment)


def test_endless_failures_pile_up_no_clients(deploy):
    deployment = deploy()
    every_time = "Faulty.fired = False; fail(txn_requires_abort=True)"
    worker = start_faulty(deployment, "commit_transaction", every_time)
    before = worker.metric("process_open_fds")
    deployment.send("features", RECORDS[:1])

    wait_for(lambda: worker.metric("a2ing_transactions_total", outcome="failed") >= 15)

    assert worker.metric("process_open_fds") < before + 25


# The first offsets that the group's coordinator gives are too low.
OUTDATED_COORDINATOR = """
from confluent_kafka import Consumer, TopicPartition
from a2ing.cli import main
from a2ing.kafka import clients

class Misled(Consumer):
    once = True
    def committed(self, *arguments):
        places = super().committed(*arguments)
        divisor, Misled.once = 1 + Misled.once, False
        return [
            TopicPartition(at.topic, at.partition, at.offset // divisor, at.metadata or "")
            for at in places
        ]

clients.Consumer = Misled
main(["serve"])
"""


def test_a_worker_that_began_at_outdated_offsets_commits_nothing(deploy):
    deployment = deploy()
    worker = deployment.start()
    deployment.send("features", RECORDS, partition=0)
    deployment.settle()
    worker.stop()

    misled = deployment.spawn([sys.executable, "-c", OUTDATED_COORDINATOR])

    wait_for(lambda: "outdated offsets" in misled.log or misled.metric("a2ing_records_total"))
    assert_each_answered_once(deployment)


def test_a_worker_without_partitions_is_ready_and_takes_over(deploy):
    deployment = deploy(partitions=1)
    workers = [deployment.start(), deployment.start()]
    wait_for(lambda: sorted(each.metric("a2ing_assigned_partitions") for each in workers) == [0, 1])
    owner = max(workers, key=lambda each: each.metric("a2ing_assigned_partitions"))
    assert owner.stop() == 0
    deployment.send("features", RECORDS)
    assert_each_answered_once(deployment)


def test_an_answer_is_learned_while_its_request_is_hidden_behind_an_open_transaction(deploy):
    deployment = deploy(label_budget=1)
    workers = [deployment.spawn(), deployment.spawn()]
    wait_for(lambda: [each.metric("a2ing_assigned_partitions") for each in workers] == [3, 3])
    blocker = open_transaction(deployment, "journal", b"never committed")
    deployment.send("features", [{"vector": GOOD}], partition=5)  # not the keeper's

    [request] = deployment.read("label-requests", 1)
    deployment.send("labels", [{"request_id": request["request_id"], "label": "a"}])
    wait_for(lambda: sum(each.metric("a2ing_answers_total") for each in workers) == 1)
    blocker.abort_transaction()

    deployment.settle()
    assert [each.metric("a2ing_classes") for each in workers] == [1, 1]
    assert [each.metric("a2ing_pending_requests") for each in workers] == [0, 0]


def test_a_worker_that_cannot_resume_is_not_ready_until_it_can(deploy):
    deployment = deploy()
    worker = deployment.spawn(service_with(STALLED_AFTER_SECONDS=3)).wait_ready()
    stranger = Producer(deployment.client | {"transactional.id": deployment.name})
    stranger.init_transactions(60)
    stranger.begin_transaction()
    with closing(Consumer(deployment.client | {"group.id": deployment.name})) as outsider:
        held = [TopicPartition(deployment.topic("features"), 0, 0)]
        stranger.send_offsets_to_transaction(held, outsider.consumer_group_metadata(), 60)
    deployment.send("features", RECORDS, partition=0)

    wait_for(lambda: worker.get("/readyz")[0] == 503)
    assert worker.get("/healthz")[0] == 200

    stranger.abort_transaction()
    worker.wait_ready()
    assert_each_answered_once(deployment)


def test_a_worker_that_waits_for_the_journal_holds_up_no_rebalance(deploy):
    deployment = deploy()
    workers = [deployment.spawn() for _ in range(3)]
    wait_for(lambda: [each.metric("a2ing_assigned_partitions") for each in workers] == [2, 2, 2])
    stranger = open_transaction(deployment, "journal", b"never committed")

    def is_stable_with(members):
        group = deployment.group()
        return group.state == ConsumerGroupState.STABLE and len(group.members) == members

    for left in (2, 1):
        workers.pop().stop()
        wait_for(lambda left=left: is_stable_with(left), 30)
    # It waits in one piece, or a journal that never rests would keep it from ever serving.
    restarts = len(workers[0].events("resuming"))
    time.sleep(2)
    assert len(workers[0].events("resuming")) <= restarts + 1

    stranger.abort_transaction()
    deployment.send("features", RECORDS, partition=0)
    assert_each_answered_once(deployment)


# On SIGUSR1, its consumers stop fetching and report nothing.
FALLING_SILENT = """
import signal, sys
from confluent_kafka import Consumer
from a2ing.cli import main
from a2ing.kafka import clients
from a2ing.kafka.workarounds import silent_consumers

reading = set()

class Tracked(Consumer):
    def assign(self, places):
        super().assign(places)
        (reading.add if places else reading.discard)(self)
    def close(self):
        reading.discard(self)
        super().close()

def fall_silent(*_):
    for each in list(reading):
        each.pause(each.assignment())
    print("silent", file=sys.stderr)

clients.Consumer = Tracked
silent_consumers.CHECK_SECONDS = 0.5
signal.signal(signal.SIGUSR1, fall_silent)
main(["serve"])
"""


def test_consumers_that_fall_silent_are_replaced(deploy):
    deployment = deploy()
    worker = deployment.spawn([sys.executable, "-c", FALLING_SILENT]).wait_ready()
    worker.signal(signal.SIGUSR1)
    wait_for(lambda: "silent" in worker.log)

    deployment.send("features", RECORDS, partition=0)
    assert_each_answered_once(deployment)
    deployment.teach([[1, 2, 3, 4]], ["one"])

    assert worker.metric("a2ing_classes") == 1
    events = worker.events("reconnecting")
    roles = ("features", "labels", "journal")
    assert sorted(each["topic"] for each in events) == sorted(map(deployment.topic, roles))


def test_lag_is_still_measured_after_a_broker_restart(own_kafka, tmp_path):
    broker = own_kafka()
    with Deployment(broker.address, tmp_path, min_labels=1) as deployment:
        worker = deployment.start()
        broker.stop()
        broker.start()
        deployment.send("features", RECORDS)
        wait_for(lambda: worker.metric("a2ing_consumer_lag_records") == len(RECORDS))
        worker.wait_ready()


def test_without_a_broker_a_worker_is_live_but_not_ready_and_still_obeys_sigterm(
    own_kafka, tmp_path
):
    broker = own_kafka()
    with Deployment(broker.address, tmp_path) as deployment:
        worker = deployment.spawn(service_with(UNREACHABLE_AFTER_SECONDS=3)).wait_ready()
        deployment.send("features", [msgpack.packb({"vector": GOOD})] * 50_000)
        broker.kill()
        wait_for(lambda: worker.get("/readyz")[0] == 503)
        assert worker.get("/healthz")[0] == 200
        assert worker.stop() == 0
