"""The limit: a transactional loop that decodes, does the bare scoring and writes a prediction.

Arguments: brokers, group, input topic, output topic, an .npz of nodes and their classes.
"""

import sys
import time

import msgpack
import numpy as np
from confluent_kafka import Consumer, Producer

from benchmarks.bare import scorer

COMMIT_SECONDS = 0.1

brokers, group, source, sink, taught = sys.argv[1:]
nodes = np.load(taught)
score = scorer(nodes["X"], nodes["y"])
client = {"bootstrap.servers": brokers, "retry.backoff.ms": 10, "socket.nagle.disable": True}
reading = {
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
    "fetch.queue.backoff.ms": 5,
}
consumer = Consumer(client | reading | {"group.id": group})
producer = Producer(client | {"transactional.id": group, "delivery.report.only.error": True})
producer.init_transactions()
consumer.subscribe([source])
pack = msgpack.Packer().pack

while True:
    if not (records := consumer.consume(200, COMMIT_SECONDS)):
        continue
    producer.begin_transaction()
    deadline = time.monotonic() + COMMIT_SECONDS
    while records:
        messages = [msgpack.unpackb(record.value()) for record in records]
        X = np.frombuffer(b"".join([message["vector"] for message in messages]), "<f4")
        votes = score(X.reshape(len(messages), -1))
        verdicts = zip(messages, votes.argmax(1).tolist(), votes.max(1).tolist(), strict=True)
        for record, (message, label, confidence) in zip(records, verdicts, strict=True):
            prediction = {"id": message["id"], "label": label, "confidence": confidence}
            producer.produce(sink, pack(prediction), record.key())
        wait = deadline - time.monotonic()
        records = consumer.consume(200, wait) if wait > 0 else []
    positions = consumer.position(consumer.assignment())
    producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
    producer.commit_transaction()
