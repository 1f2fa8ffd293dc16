"""Whether the model suits the settings, and the newest input suits the model."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from confluent_kafka import Message

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import first_offsets, partitions_of, stable_offsets
from a2ing.kafka.reader import Reader
from a2ing.learning import Learner
from a2ing.messages.inputs import InputReader
from a2ing.metrics import Metrics
from a2ing.processing.records import headers_of
from a2ing.worker import startup
from a2ing.worker.diagnosis.cluster import existing_topics
from a2ing.worker.diagnosis.findings import Finding, failure, ok, warning
from a2ing.worker.recreated import TopicWatch
from a2ing.worker.replica import Replica

_RECORDS = 20
_CAUSES_SHOWN = 3


def model_and_input(clients: Clients) -> Iterator[Finding]:
    settings, existing = clients.settings, existing_topics(clients)
    if learner := _stored_model(clients, existing):
        yield ok(f"the stored model suits the settings; classes: {len(learner.classes)}")
    else:
        learner = startup.new_model(settings)
        yield ok("there is no model yet, and the settings make one")
    reader = InputReader(settings, learner.encoder)
    if features := "features" in existing and _newest(clients, existing["features"]):
        yield from _decoded(features, reader.features)
    else:
        yield warning(f"{settings.topics.features} has no record to try; send one, and run again")
    if labels := "labels" in existing and _newest(clients, existing["labels"]):
        yield from _decoded(labels, reader.labels)


def _stored_model(clients: Clients, existing: dict[str, str]) -> Learner | None:
    if not {"journal", "checkpoints"} <= existing.keys():
        return None
    with Replica(clients) as replica:
        state = replica.catch_up()
    if state is None:
        if "answers" in existing and startup.has_labels(clients):
            raise startup.model_lost(clients.settings)
        return None
    startup.check_model_settings(clients.settings, state)
    if len(existing) == len(vars(clients.settings.topics)):
        watch = TopicWatch(clients, Metrics())
        watch.recall(state.ledger.inputs)
        watch.check(clients)
    return state.learner


def _newest(clients: Clients, topic: str) -> list[Message]:
    """From every partition that has records, as far as the number allows."""
    partitions = partitions_of(clients, topic)
    firsts = first_offsets(clients, topic, partitions)
    ends = stable_offsets(clients, topic, partitions)
    filled = list(itertools.islice((at for at in partitions if firsts[at] < ends[at]), _RECORDS))
    if not filled:
        return []
    # At least two offsets, since the last may be a transaction's marker.
    each = max(2, _RECORDS // len(filled))
    with Reader(clients, topic) as reader:
        reader.start({at: max(firsts[at], ends[at] - each) for at in filled})
        return list(reader.read_to_end(ends={at: ends[at] for at in filled}))[: 2 * _RECORDS]


def _decoded(records: list[Message], read: Callable[[Any], Sequence[object]]) -> Iterator[Finding]:
    topic, by_cause = records[0].topic(), defaultdict(list)
    for record in records:
        try:
            [result] = read([(record.value(), headers_of(record))])
        except UserError as error:
            result = error
        if isinstance(result, UserError):
            by_cause[str(result)].append(record)
    if not by_cause:
        yield ok(f"read the {len(records)} newest records of {topic}")
    for cause in sorted(by_cause, key=lambda cause: -len(by_cause[cause]))[:_CAUSES_SHOWN]:
        first, *others = by_cause[cause]
        yield failure(
            f"{1 + len(others)} of the {len(records)} newest records of {topic} would get a dead "
            f"letter, such as offset {first.offset()} of partition {first.partition()}: {cause}"
        )
