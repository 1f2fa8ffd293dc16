"""Ending the transactions that a broker has left hanging.

Kafka 4.3 and 4.4 skip a transaction's end marker on any partition that has no leader just then
(https://issues.apache.org/jira/browse/KAFKA-20734). It stays open there until the next marker of
the same transactional id, whose outcome it takes. Its own outcome cannot be learned, so it gets the
one that loses nothing.
"""

import structlog
from confluent_kafka import TopicPartition

from a2ing.kafka.clients import Clients
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.offsets import end_offsets, partitions_of, stable_offsets
from a2ing.kafka.writer import Transactions
from a2ing.processing.records import Outgoing
from a2ing.state import journal

log = structlog.get_logger()


def transactional_id(clients: Clients, first_input: TopicPartition) -> str:
    """Named after a worker's first input partition, so that its next owner can use the id too."""
    settings = clients.settings
    role = "features" if first_input.topic == settings.topics.features else "labels"
    return f"{settings.name}.worker-{role}-{first_input.partition}"


def open_transactions(clients: Clients) -> list[TopicPartition]:
    """The partitions that workers write to, each at the offset where committed readers wait."""
    topics, found = clients.settings.topics, []
    public = (topics.predictions, topics.label_requests, topics.events, topics.dead_letters)
    for topic in (*public, topics.journal, topics.answers):
        ends = end_offsets(clients, topic, partitions_of(clients, topic))
        for partition, offset in stable_offsets(clients, topic, ends).items():
            if offset < ends[partition]:
                found.append(TopicPartition(topic, partition, offset))
    return found


def abort_held(clients: Clients, inputs: Inputs) -> None:
    """Abort those that hold these inputs' offsets: the records will then be read again."""
    for place in filter(inputs.is_held, inputs.assigned):
        # Starting a producer ends its id's open transaction, so one that remains is hanging.
        with Transactions(clients, transactional_id(clients, place)) as transactions:
            if inputs.is_held(place):
                log.error(
                    "aborting a hanging transaction; its outputs may be repeated",
                    topic=place.topic,
                    partition=place.partition,
                )
                transactions.begin()
                transactions.enlist(open_transactions(clients))
                transactions.attach([TopicPartition(place.topic, place.partition, 0)], inputs.group)
                transactions.abort()


def commit_on_journal(clients: Clients, inputs: Inputs) -> None:
    """Keep the entries of those whose offsets are settled, for nobody would write them again."""
    log.error("the journal is blocked; committing any transaction that hangs there")
    no_change = journal.encode(journal.Released([]))
    for place in inputs.assigned:
        with Transactions(clients, transactional_id(clients, place)) as transactions:
            transactions.begin()
            transactions.send([Outgoing(clients.settings.topics.journal, None, no_change)])
            transactions.commit()
