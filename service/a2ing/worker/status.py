"""A deployment at a glance, read from its topics."""

import time
from contextlib import closing
from typing import Any

from confluent_kafka import TopicPartition

from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.groups import count_workers
from a2ing.kafka.offsets import end_offsets, first_offsets, group_offsets, partitions_of
from a2ing.kafka.workarounds.admin_offsets import offsets_client
from a2ing.learning import Report
from a2ing.worker.replica import current_state


def read_status(clients: Clients) -> dict[str, Any]:
    settings, state = clients.settings, current_state(clients)
    learner, ledger, saved = state.learner, state.ledger, state.ledger.checkpoint
    report = learner.report()
    return {
        "name": settings.name,
        "method": learner.settings.method,
        "encoder": learner.settings.encoder,
        "metric": learner.settings.metric,
        "dimension": state.dimension,
        "workers": count_workers(clients),
        "model_version": state.model.version,
        "nodes": learner.node_count,
        "labels_learned": len(ledger.labels),
        "pending_requests": len(ledger.requests.open),
        "live_accuracy": learner.live_accuracy,
        "target_accuracy": settings.target_accuracy,
        "lag": lag(clients, settings.topics.features),
        "label_lag": lag(clients, settings.topics.labels),
        "checkpoint_age_seconds": round(time.time() - saved.at, 1) if saved else None,
        "checkpoint_bytes": saved.size if saved else None,
        "classes": learner.classes,
        "report": report and _plain(report),
    }


def _plain(report: Report) -> dict[str, Any]:
    def named(rows: Any, *names: str) -> list[dict[str, Any]]:
        return [dict(zip(names, row, strict=True)) for row in rows]

    return report._asdict() | {
        "classes": [each._asdict() for each in report.classes],
        "confusions": named(report.confusions, "true", "predicted", "share"),
        "curve": named(report.curve, "labels", "error"),
    }


def lag(clients: Clients, topic: str, ends: dict[int, int] | None = None) -> int:
    """The offsets that the workers have yet to read, up to `ends` or to the topic's end."""
    partitions = partitions_of(clients, topic)
    with closing(offsets_client(clients)) as consumer:
        places = [TopicPartition(topic, number) for number in partitions]
        committed = group_offsets(consumer, places, ADMIN_TIMEOUT_SECONDS)
    firsts = first_offsets(clients, topic, partitions)
    return sum(
        max(0, end - max(firsts[number], committed[topic, number].offset))
        for number, end in (ends or end_offsets(clients, topic, partitions)).items()
    )
