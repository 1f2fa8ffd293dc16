"""Checks a deployment's guarantees from its topics alone. It imports nothing of a2ing."""

import itertools
from collections import Counter

import msgpack

STORED_HEADER_BYTES = 10


def violations(deployment, invalid, most_unanswered):
    """Name each broken guarantee. `invalid` holds the values that were sent to be refused."""

    def records(role):
        return deployment.tail(role).drain()

    def messages(role):
        return (msgpack.unpackb(record.value()) for record in records(role))

    found = []

    def once_each(what, actual, expected):
        actual, expected = Counter(actual), Counter(expected)
        if actual != expected:
            extra, lost = (actual - expected).total(), (expected - actual).total()
            found.append(f"{what}: {extra} repeated or unexpected, {lost} lost")

    def ids(role):
        """The id of each valid record, by partition."""
        by_partition = {}
        for record in records(role):
            if record.value() not in invalid:
                id = msgpack.unpackb(record.value())["id"]
                by_partition.setdefault(record.partition(), []).append(id)
        return by_partition

    sent, predicted = ids("features"), ids("predictions")
    once_each("predictions", itertools.chain(*predicted.values()), itertools.chain(*sent.values()))
    if predicted != sent:
        found.append("order: predictions do not follow their partition's records")

    refused = [
        (record.topic(), record.partition(), record.offset())
        for record in records("features") + records("labels")
        if record.value() in invalid
    ]
    origins = [letter["origin"] for letter in messages("dead-letters")]
    once_each(
        "dead letters", [(at["topic"], at["partition"], at["offset"]) for at in origins], refused
    )

    requests = [request["request_id"] for request in messages("label-requests")]
    named = [each["request_id"] for each in messages("predictions") if each["request_id"]]
    once_each("requests", requests, set(named))
    settings, seen = deployment.settings, sum(map(len, sent.values()))
    if len(requests) > 20 + settings["label_budget"] * seen:
        found.append(f"budget: {len(requests)} requests for {seen} records")
    if most_unanswered > settings["max_pending"]:
        found.append(f"pending ceiling: {most_unanswered} requests were open at once")

    answers = [
        msgpack.unpackb(record.value())["request_id"]
        for record in records("labels")
        if record.value() not in invalid
    ]
    archived = [
        msgpack.unpackb(record.value()[STORED_HEADER_BYTES:])["request_id"]
        for record in records("answers")
    ]
    once_each("archived answers", archived, answers)
    status = deployment.status()
    if status["labels_learned"] != len(answers):
        found.append(f"learning: {status['labels_learned']} labels from {len(answers)} answers")

    events = list(messages("events"))
    once_each(
        "events", [each["event_id"] for each in events], {each["event_id"] for each in events}
    )
    learned = [each["label"] for each in events if each["type"] == "class_learned"]
    once_each("class_learned events", learned, list(status["classes"]))
    return found
