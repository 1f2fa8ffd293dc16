"""Asking the brokers where partitions begin and end, and how far the group has read them."""

from collections.abc import Iterable
from typing import NamedTuple

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from a2ing.kafka.clients import Clients
from a2ing.kafka.workarounds.stale_metadata import ask_again_after

REQUEST_TIMEOUT_SECONDS = 3
_ID_PREFIX = "topic-id="


class Committed(NamedTuple):
    offset: int  # negative if the group has none
    topic_id: str  # empty if a tool, or an earlier release, committed it


GroupOffsets = dict[tuple[str, int], Committed]


def group_offsets(
    consumer: Consumer, places: list[TopicPartition], timeout: float = REQUEST_TIMEOUT_SECONDS
) -> GroupOffsets:
    """A read_committed consumer fails to get those that an open transaction holds."""
    places = places and consumer.committed(places, timeout)
    for place in places:
        if place.error is not None:
            raise KafkaException(place.error)
    return {(at.topic, at.partition): Committed(at.offset, _topic_id(at)) for at in places}


def to_commit(topic: str, topic_id: str, offsets: dict[int, int]) -> list[TopicPartition]:
    return [TopicPartition(topic, *place, _ID_PREFIX + topic_id) for place in offsets.items()]


def _topic_id(place: TopicPartition) -> str:
    before, _, topic_id = (place.metadata or "").partition(_ID_PREFIX)
    return "" if before else topic_id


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

    return ask_again_after(lambda: partitions_of(clients, topic), ask) if query else {}


def partitions_of(clients: Clients, topic: str) -> list[int]:
    found = clients.admin.list_topics(topic, timeout=REQUEST_TIMEOUT_SECONDS).topics[topic]
    if found.error is not None:
        raise KafkaException(KafkaError(found.error.code(), f"{topic}: {found.error.str()}"))
    return sorted(found.partitions)
