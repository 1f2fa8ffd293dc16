"""A deployment at a glance, read from its topics."""

import time
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions

from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.offsets import end_offsets, first_offsets, partitions_of
from a2ing.worker.transfer import current_state


def read_status(clients: Clients) -> dict[str, Any]:
    name, topics = clients.settings.name, clients.settings.topics
    state = current_state(clients)
    learner, ledger, saved = state.learner, state.ledger, state.ledger.checkpoint
    group = clients.admin.describe_consumer_groups([name], request_timeout=ADMIN_TIMEOUT_SECONDS)
    return {
        "name": name,
        "method": learner.settings.method,
        "metric": learner.settings.metric,
        "dimension": state.dimension,
        "workers": len(group[name].result().members),
        "model_version": ledger.model_version,
        "nodes": learner.node_count,
        "labels_learned": ledger.labels_learned,
        "pending_requests": len(ledger.pending),
        "live_accuracy": learner.live_accuracy,
        "lag": _lag(clients, topics.features),
        "label_lag": _lag(clients, topics.labels),
        "checkpoint_age_seconds": round(time.time() - saved.at, 1) if saved else None,
        "checkpoint_bytes": saved.size if saved else None,
        "classes": learner.classes,
    }


def _lag(clients: Clients, topic: str) -> int:
    name, partitions = clients.settings.name, partitions_of(clients, topic)
    query = [ConsumerGroupTopicPartitions(name)]
    group = clients.admin.list_consumer_group_offsets(query, request_timeout=ADMIN_TIMEOUT_SECONDS)
    committed = {
        place.partition: place.offset
        for place in group[name].result().topic_partitions
        if place.topic == topic
    }
    firsts, ends = (
        first_offsets(clients, topic, partitions),
        end_offsets(clients, topic, partitions),
    )
    return sum(
        max(0, ends[number] - max(firsts[number], committed.get(number, 0)))
        for number in partitions
    )
