"""How many copies of the model Kafka keeps, and how many it should."""

import contextlib
from typing import NamedTuple

from confluent_kafka import KafkaException
from confluent_kafka.admin import ClusterMetadata, ConfigResource, ResourceType

from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import REQUEST_TIMEOUT_SECONDS

SAFE_REPLICAS = 3
_CLUSTER_DEFAULT = -1
_COORDINATOR_TOPICS = {
    "__transaction_state": "transaction.state.log.replication.factor",
    "__consumer_offsets": "offsets.topic.replication.factor",
}


class Copies(NamedTuple):
    topic: str
    in_sync: int
    assigned: int
    wanted: int

    @property
    def complaint(self) -> str | None:
        if self.assigned < self.wanted:
            return (
                f"the topic {self.topic} has {self.assigned} of the {self.wanted} replicas that it "
                "should; add the rest with kafka-reassign-partitions.sh"
            )
        if self.in_sync < self.wanted:
            return (
                f"only {self.in_sync} of the {self.assigned} replicas of {self.topic} are in sync; "
                "look for a broker that is down"
            )
        return None


def factor_for_new_topics(clients: Clients, cluster: ClusterMetadata) -> int:
    """Never fewer than the cluster's default, since `cluster` lists only brokers that are up."""
    if stated := clients.settings.replication_factor:
        return stated
    possible = min(SAFE_REPLICAS, len(cluster.brokers))
    if default := broker_settings(clients, cluster).get("default.replication.factor"):
        return max(int(default), possible)
    return possible if possible == SAFE_REPLICAS else _CLUSTER_DEFAULT


def broker_settings(clients: Clients, cluster: ClusterMetadata) -> dict[str, str]:
    """Nothing, where the ACLs or the provider hide them."""
    broker = ConfigResource(ResourceType.BROKER, str(min(cluster.brokers)))
    with contextlib.suppress(KafkaException):
        answer = clients.admin.describe_configs([broker], request_timeout=REQUEST_TIMEOUT_SECONDS)
        return {key: entry.value for key, entry in answer[broker].result().items()}
    return {}


def coordinator_complaint(clients: Clients) -> str | None:
    """Kafka makes its own topics on first use, and until it can, clients only time out."""
    cluster = clients.admin.list_topics(timeout=REQUEST_TIMEOUT_SECONDS)
    settings = broker_settings(clients, cluster)
    for topic, name in _COORDINATOR_TOPICS.items():
        if topic not in cluster.topics and int(settings.get(name) or 0) > len(cluster.brokers):
            return (
                f"Kafka cannot make {topic}: the brokers' {name} is {settings[name]}, and only "
                f"{len(cluster.brokers)} of them are up. Start the others, or lower it"
            )
    return None


def copies_of(clients: Clients, topic: str) -> Copies:
    """Those of its weakest partition."""
    cluster = clients.admin.list_topics(topic, timeout=REQUEST_TIMEOUT_SECONDS)
    if (error := cluster.topics[topic].error) is not None:
        raise KafkaException(error)
    partitions = cluster.topics[topic].partitions.values()
    assigned = min(len(each.replicas) for each in partitions)
    wanted = clients.settings.replication_factor or min(SAFE_REPLICAS, len(cluster.brokers))
    return Copies(
        topic, min(len(each.isrs) for each in partitions), assigned, max(assigned, wanted)
    )


def copies_of_model(clients: Clients) -> Copies:
    """Those of the weakest topic that holds the model or its labels."""
    topics = clients.settings.topics
    each = (
        copies_of(clients, name) for name in (topics.journal, topics.checkpoints, topics.answers)
    )
    return min(each, key=lambda copies: (copies.in_sync - copies.wanted, copies.in_sync))
