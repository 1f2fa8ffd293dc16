"""Where to go on reading an input, given what the group and the journal remember of it."""

from collections.abc import Iterable
from contextlib import closing

import structlog
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import (
    GroupOffsets,
    end_offsets,
    first_offsets,
    group_offsets,
    partitions_of,
)
from a2ing.metrics import Metrics
from a2ing.state.positions import Position, offsets_on, same_topic

_FROM_THE_END = {"latest", "largest", "end"}

log = structlog.get_logger()


def start_offsets(
    clients: Clients,
    role: str,
    topic_id: str,
    group: GroupOffsets,
    journalled: Position | None,
    metrics: Metrics,
) -> dict[int, int]:
    """For those of the topic's partitions that `group` lists.

    The journal has the labels' exact position, so no label is applied twice whatever happens to the
    group. Of the features it has only a recent floor, and an operator may rewind them on purpose.
    """
    topic = getattr(clients.settings.topics, role)
    committed = {number: found for (name, number), found in group.items() if name == topic}
    firsts = first_offsets(clients, topic, committed)
    ends = end_offsets(clients, topic, committed)
    floors, starts = offsets_on(topic_id, journalled), {}
    for partition, found in committed.items():
        first, end, floor = firsts[partition], ends[partition], floors.get(partition, -1)
        offset = found.offset if same_topic(found.topic_id, topic_id) else -1
        place = log.bind(topic=topic, partition=partition)
        if max(offset, -1) < floor <= end and (offset < 0 or role == "labels"):
            place.warning(
                "the group lacks its offset, or is behind; resuming at the journal's"
                + (", so a few predictions may be repeated" if role == "features" else ""),
                offset=floor,
            )
            offset = floor
        if offset < 0 and journalled and not floors:
            offset = 0  # the topic was recreated, so all that it has held was to be read
        starts[partition] = offset if first <= offset <= end else first
        if offset >= 0 and starts[partition] != offset:
            metrics.count("skipped_offsets", "deleted", max(0, first - offset))
            place.error(
                "the next offset is no longer on the topic; continuing at its oldest record",
                offset=offset,
                oldest=first,
            )
    return starts


def skip_backlog_if_asked(clients: Clients, journalled: Position | None, metrics: Metrics) -> None:
    """`auto.offset.reset=latest` skips only the features that a new deployment finds.

    Their ends are committed before joining, so a partition that has no offset later is a new one.
    """
    topics = clients.settings.topics
    if journalled or clients.settings.kafka.get("auto.offset.reset") not in _FROM_THE_END:
        return
    with closing(clients.consumer()) as outsider:
        places = _places(clients, [topics.features, topics.labels])
        if any(found.offset >= 0 for found in group_offsets(outsider, places).values()):
            return
        partitions = partitions_of(clients, topics.features)
        firsts = first_offsets(clients, topics.features, partitions)
        ends = end_offsets(clients, topics.features, partitions)
        offsets = [TopicPartition(topics.features, *place) for place in ends.items()]
        try:
            outsider.commit(offsets=offsets, asynchronous=False)
        except KafkaException as failure:
            if failure.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID:
                return  # the group has a member, which did this before it joined
            raise
    skipped = sum(ends.values()) - sum(firsts.values())
    metrics.count("skipped_offsets", "latest", skipped)
    log.warning("skipping the waiting features, as auto.offset.reset asks", offsets=skipped)


def _places(clients: Clients, topics: Iterable[str]) -> list[TopicPartition]:
    return [
        TopicPartition(topic, number)
        for topic in topics
        for number in partitions_of(clients, topic)
    ]
