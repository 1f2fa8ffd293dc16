"""Quix Streams with exactly-once on: with River's KNN if given nodes, else with no model.

Arguments: brokers, group, input topic, output topic, and optionally an .npz of nodes and classes.
It pins an older confluent-kafka, so it runs in an environment of its own.
"""

import sys
import tempfile

import msgpack
import numpy as np
from quixstreams import Application
from river import neighbors

brokers, group, source, sink, *taught = sys.argv[1:]
model = None
if taught:
    nodes = np.load(taught[0])
    model = neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=len(nodes["y"])))
    for row, label in zip(nodes["X"].tolist(), nodes["y"].tolist(), strict=True):
        model.learn_one(dict(enumerate(row)), label)


def predict(value):
    message = msgpack.unpackb(value)
    vector = np.frombuffer(message["vector"], "<f4")
    label = model.predict_one(dict(enumerate(vector.tolist()))) if model else 0
    return msgpack.packb({"id": message["id"], "label": label})


app = Application(
    brokers,
    consumer_group=group,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=1.0 if model else 0.1,
    consumer_extra_config={"fetch.queue.backoff.ms": 5},
    producer_extra_config={"retry.backoff.ms": 10},
    loglevel="ERROR",
    state_dir=tempfile.mkdtemp(),
)
frame = app.dataframe(app.topic(source, value_deserializer="bytes"))
frame.apply(predict).to_topic(app.topic(sink, value_serializer="bytes"))
app.run()
