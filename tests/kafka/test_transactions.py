"""Failures at chosen points of a transaction."""

import signal
import sys

import msgpack
import pytest
from confluent_kafka import Producer

from tests.support.bad_input import GOOD
from tests.support.deployment import Deployment, wait_for

# The service, with a fault in place of the first call of one producer method after a prediction.
FAULTY_SERVICE = """
import os, signal, sys
from confluent_kafka import KafkaError, KafkaException
from a2ing.cli import main
from a2ing.kafka.clients import Clients

def fail(code=KafkaError._FAIL, **flags):
    raise KafkaException(KafkaError(code, "injected", **flags))

class Faulty:
    armed = fired = False
    def __init__(self, producer):
        self.real = producer
    def produce(self, topic, *record, **details):
        Faulty.armed |= topic.endswith("predictions")
        self.real.produce(topic, *record, **details)
    def __getattr__(self, name):
        real = getattr(self.real, name)
        return (lambda *given: self.fault(lambda: real(*given))) if name == {method!r} else real
    def fault(self, call):
        if Faulty.fired or not Faulty.armed:
            return call()
        Faulty.fired = True
        print("injected", flush=True, file=sys.stderr)
        {fault}

make = Clients.producer
Clients.producer = lambda *arguments: Faulty(make(*arguments))
main(["serve"])
"""
RECORDS = [{"id": id, "vector": [id, 0, 0, 0]} for id in range(300)]


def start_faulty(deployment, method, fault):
    script = FAULTY_SERVICE.format(method=method, fault=fault)
    return deployment.spawn([sys.executable, "-c", script]).wait_ready()


def assert_each_answered_once(deployment):
    deployment.settle()
    predictions = deployment.read("predictions")
    assert [each["id"] for each in predictions] == list(range(len(RECORDS)))
    asked = [each["request_id"] for each in predictions if each["request_id"]]
    assert sorted(asked) == sorted(each["request_id"] for each in deployment.read("label-requests"))
    assert 0 < len(asked) == deployment.status()["pending_requests"] <= 50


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
    pause = "self.real.flush() or os.kill(os.getpid(), signal.SIGSTOP) or call()"
    sleeper = start_faulty(deployment, method, pause)
    deployment.send("features", RECORDS, partition=0)
    wait_for(lambda: "injected" in sleeper.log)
    deployment.start()
    deployment.read("predictions", len(RECORDS))

    sleeper.signal(signal.SIGCONT)

    wait_for(lambda: sleeper.metric("a2ing_transactions_total", outcome="failed") == 1)
    wait_for(lambda: sleeper.metric("a2ing_assigned_partitions") == 3)
    assert_each_answered_once(deployment)


def test_an_answer_is_learned_while_its_request_is_hidden_behind_an_open_transaction(deploy):
    deployment = deploy(label_budget=1)
    workers = [deployment.spawn(), deployment.spawn()]
    wait_for(lambda: [each.metric("a2ing_assigned_partitions") for each in workers] == [3, 3])
    blocker = Producer(deployment.client | {"transactional.id": deployment.name})
    blocker.init_transactions(60)
    blocker.begin_transaction()
    blocker.produce(deployment.topic("journal"), b"never committed")
    blocker.flush()
    deployment.send("features", [{"vector": GOOD}], partition=5)  # not the keeper's

    [request] = deployment.read("label-requests", 1)
    deployment.send("labels", [{"request_id": request["request_id"], "label": "a"}])
    wait_for(lambda: sum(each.metric("a2ing_answers_total") for each in workers) == 1)
    blocker.abort_transaction()

    deployment.settle()
    assert [each.metric("a2ing_classes") for each in workers] == [1, 1]
    assert [each.metric("a2ing_pending_requests") for each in workers] == [0, 0]


def test_lag_is_still_measured_after_a_broker_restart(own_kafka, tmp_path):
    broker = own_kafka(restartable=True)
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
        worker = deployment.start()
        deployment.send("features", [msgpack.packb({"vector": GOOD})] * 50_000)
        broker.kill()
        wait_for(lambda: worker.get("/readyz")[0] == 503)
        assert worker.get("/healthz")[0] == 200
        assert worker.stop() == 0
