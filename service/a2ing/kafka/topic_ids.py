"""Noticing that a topic was deleted and made again, after which its offsets mean other records."""

from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException, TopicCollection

from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import REQUEST_TIMEOUT_SECONDS, partitions_of
from a2ing.kafka.workarounds.stale_metadata import ask_again_after


def topic_ids(clients: Clients, topics: Iterable[str]) -> dict[str, str]:
    """By name. An id is empty where the broker has none, as before Kafka 2.8."""
    names = list(topics)
    if clients.embedded:
        return dict.fromkeys(names, "")

    def ask() -> dict[str, str]:
        answers = clients.admin.describe_topics(
            TopicCollection(names), request_timeout=REQUEST_TIMEOUT_SECONDS
        )
        ids = {}
        for name, answer in answers.items():
            if isinstance(failure := answer.exception(), KafkaException):
                error = failure.args[0]
                raise KafkaException(KafkaError(error.code(), f"{name}: {error.str()}"))
            id = answer.result().topic_id
            known = id.get_most_significant_bits() or id.get_least_significant_bits()
            ids[name] = str(id) if known else ""
        return ids

    return ask_again_after(lambda: partitions_of(clients, names[0]), ask)


def topic_id(clients: Clients, topic: str) -> str:
    return topic_ids(clients, [topic])[topic]
