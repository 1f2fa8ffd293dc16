"""After a crash, a group's coordinator can answer with old offsets while it is still loading.

Seen on Kafka 4.3.2. No report was found.
"""

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from a2ing.kafka.offsets import GroupOffsets, group_offsets


def confirm(consumer: Consumer, answered: GroupOffsets) -> None:
    """Call it once offsets are attached to a transaction, which only a loaded one accepts."""
    if group_offsets(consumer, [TopicPartition(*place) for place in answered]) != answered:
        cause = "this worker started from outdated offsets"
        raise KafkaException(KafkaError(KafkaError._OUTDATED, cause))
