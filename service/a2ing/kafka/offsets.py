"""Asking the brokers where partitions begin and end."""

from collections.abc import Iterable

from confluent_kafka import IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from a2ing.kafka.clients import Clients

REQUEST_TIMEOUT_SECONDS = 3


def first_offsets(clients: Clients, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return offsets_at(clients, topic, partitions, OffsetSpec.earliest())


def end_offsets(clients: Clients, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """The true ends: past open transactions, where a committed reader's watermark stops short."""
    return offsets_at(clients, topic, partitions, OffsetSpec.latest())


def stable_offsets(clients: Clients, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """Where a committed reader stops: at the oldest open transaction, or else at the end."""
    committed = IsolationLevel.READ_COMMITTED
    return offsets_at(clients, topic, partitions, OffsetSpec.latest(), committed)


def offsets_at(
    clients: Clients,
    topic: str,
    partitions: Iterable[int],
    spec: OffsetSpec,
    isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED,
) -> dict[int, int]:
    query = {TopicPartition(topic, partition): spec for partition in partitions}

    def ask() -> dict[int, int]:
        answers = clients.admin.list_offsets(
            query, isolation_level=isolation, request_timeout=REQUEST_TIMEOUT_SECONDS
        )
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    try:
        return ask() if query else {}
    except KafkaException:
        # The admin client keeps a former leader's epoch until it is told to fetch metadata.
        partitions_of(clients, topic)
        return ask()


def partitions_of(clients: Clients, topic: str) -> list[int]:
    found = clients.admin.list_topics(topic, timeout=REQUEST_TIMEOUT_SECONDS).topics[topic]
    if found.error is not None:
        raise KafkaException(found.error)
    return sorted(found.partitions)
