"""Quix Streams with exactly-once on: with River's feature extraction and KNN, or with no model.

Arguments: brokers, group, input topic, output topic, and optionally what a record is (vector, words
or fields) and a JSON file of records and their labels.
It pins an older confluent-kafka, so it runs in an environment of its own.
"""

import json
import numbers
import sys
import tempfile
from pathlib import Path

import msgpack
import numpy as np
from quixstreams import Application
from river import compose, feature_extraction, neighbors, preprocessing

brokers, group, source, sink, *taught = sys.argv[1:]
model = None
if taught:
    kind, (records, labels) = taught[0], json.loads(Path(taught[1]).read_text())
    model = neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=len(labels)))
    if kind == "words":
        model = feature_extraction.TFIDF() | model
    elif kind == "fields":
        scaled = compose.SelectType(numbers.Number) | preprocessing.StandardScaler()
        categories = compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True)
        model = (scaled + categories) | model
    for record, label in zip(records, labels, strict=True):
        model.learn_one(dict(enumerate(record)) if kind == "vector" else record, label)


def record_of(message):
    if kind == "vector":
        return dict(enumerate(np.frombuffer(message["vector"], "<f4").tolist()))
    return message["text"] if kind == "words" else message


def predict(value):
    message = msgpack.unpackb(value)
    id = message.pop("id")
    return msgpack.packb({"id": id, "label": model.predict_one(record_of(message)) if model else 0})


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
