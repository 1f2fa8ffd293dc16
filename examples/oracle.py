"""Answer label requests at the keyboard, or from a CSV file with the columns id and label.

pip install confluent-kafka msgpack
python oracle.py [ANSWERS.csv]
"""

import contextlib
import csv
import json
import os
import sys
from pathlib import Path

import msgpack
from confluent_kafka import Consumer, KafkaException, Producer

SERVERS = os.environ.get("A2ING_KAFKA_BOOTSTRAP_SERVERS", "localhost:9092")
NAME = os.environ.get("A2ING_NAME", "a2ing")


def ask_person(request):
    candidates = [candidate["label"] for candidate in request["candidates"]]
    print(f"{request['reason']}: {request['meta']!r}, perhaps one of {candidates}")
    return input("label (none to skip): ").strip()


def look_up_in(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        answers = {row["id"]: row["label"] for row in csv.DictReader(file)}
    return lambda request: answers.get(str(request["id"]))


def check_delivery(error, _):
    if error:
        raise KafkaException(error)


answer = look_up_in(sys.argv[1]) if sys.argv[1:] else ask_person
producer = Producer({"bootstrap.servers": SERVERS, "enable.idempotence": True})
consumer = Consumer(
    {
        "bootstrap.servers": SERVERS,
        "group.id": f"{NAME}.oracle",
        "isolation.level": "read_committed",
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
        "max.poll.interval.ms": 86_400_000,  # a person may take a while
    }
)
consumer.subscribe([f"{NAME}.label-requests"])

with contextlib.closing(consumer), contextlib.suppress(KeyboardInterrupt, EOFError):
    while True:
        if (record := consumer.poll(1)) is None:
            continue
        check_delivery(record.error(), record)
        is_json = dict(record.headers())["content-type"] == b"application/json"
        request = (json.loads if is_json else msgpack.unpackb)(record.value())
        message = {"request_id": request["request_id"], "label": answer(request) or None}
        producer.produce(
            f"{NAME}.labels",
            json.dumps(message),
            headers={"content-type": "application/json"},
            on_delivery=check_delivery,
        )
        # Only a delivered answer counts as done. After a crash, answering again is harmless.
        producer.flush()
        consumer.store_offsets(record)
