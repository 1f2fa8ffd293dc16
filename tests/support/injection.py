"""Faults to put in a worker's way: inside its own transaction, or as another's left open."""

import sys

from confluent_kafka import Producer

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
PAUSE = "self.real.flush() or signal.raise_signal(signal.SIGSTOP) or call()"
TIMEOUTS = {"STALLED_AFTER_SECONDS": "worker.health", "UNREACHABLE_AFTER_SECONDS": "worker.health"}
RECORDS = [{"id": id, "vector": [id, 0, 0, 0]} for id in range(300)]


def service_with(**constants):
    """The service's command, with timeouts that are no settings set rather than waited out."""
    lines = [
        f"import a2ing.{module} as m; m.{name} = {constants[name]}"
        for name, module in TIMEOUTS.items()
        if name in constants
    ]
    assert len(lines) == len(constants)
    return [
        sys.executable,
        "-c",
        "\n".join([*lines, "from a2ing.cli import main; main(['serve'])"]),
    ]


def start_faulty(deployment, method, fault, prelude=""):
    script = prelude + FAULTY_SERVICE.format(method=method, fault=fault)
    return deployment.spawn([sys.executable, "-c", script]).wait_ready()


def open_transaction(deployment, role, value):
    producer = Producer(deployment.client | {"transactional.id": f"{deployment.name}-{role}"})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(deployment.topic(role), value, b"key")
    producer.flush()
    return producer


def assert_each_answered_once(deployment):
    deployment.settle()
    predictions = deployment.read("predictions")
    assert [each["id"] for each in predictions] == list(range(len(RECORDS)))
    asked = [each["request_id"] for each in predictions if each["request_id"]]
    assert sorted(asked) == sorted(each["request_id"] for each in deployment.read("label-requests"))
    assert 0 < len(asked) == deployment.status()["pending_requests"] <= 50
