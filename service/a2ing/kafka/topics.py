"""Creating a deployment's topics, and checking those that were made in advance."""

import time
from dataclasses import asdict, dataclass, field

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from a2ing.errors import UserError
from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, MAX_MESSAGE_BYTES, Clients
from a2ing.kafka.offsets import first_offsets, partitions_of

_DAY_MS = 24 * 3600 * 1000


@dataclass(frozen=True)
class TopicPlan:
    required: dict[str, str] = field(default_factory=dict)  # the guarantees rest on these
    preferred: dict[str, str] = field(default_factory=dict)
    follows_features: bool = False  # has as many partitions as the features topic; else one
    internal: bool = False

    @property
    def config(self) -> dict[str, str]:
        return self.preferred | self.required


def _kept(days: int) -> dict[str, str]:
    return {
        "cleanup.policy": "delete",
        "retention.ms": str(days * _DAY_MS),
        "retention.bytes": "-1",
    }


# Small segments, because Kafka frees or compacts only whole closed ones.
_SEGMENTS = {"segment.bytes": str(64 * 2**20), "segment.ms": str(_DAY_MS)}
_TRUNCATED_BY_US = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACTION = {"max.compaction.lag.ms": str(_DAY_MS), "retention.ms": "-1"}

PLANS = {
    "features": TopicPlan(preferred=_kept(7), follows_features=True),
    "labels": TopicPlan(preferred=_kept(30)),
    "predictions": TopicPlan(preferred=_kept(7), follows_features=True),
    # Late answers find their request by its timestamp.
    "label_requests": TopicPlan({"message.timestamp.type": "CreateTime"}, _kept(31)),
    "events": TopicPlan(preferred=_kept(30)),
    "dead_letters": TopicPlan(preferred=_kept(30)),
    "journal": TopicPlan(_TRUNCATED_BY_US, _SEGMENTS, internal=True),
    "checkpoints": TopicPlan(_TRUNCATED_BY_US, _SEGMENTS, internal=True),
    "answers": TopicPlan({"cleanup.policy": "compact"}, _SEGMENTS | _COMPACTION, internal=True),
}
_INPUTS = ("features", "labels")


def prepare(clients: Clients) -> None:
    """Create the missing topics, then check them all."""
    names: dict[str, str] = asdict(clients.settings.topics)
    cluster = clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS)
    if missing := {role: name for role, name in names.items() if name not in cluster.topics}:
        features = cluster.topics.get(names["features"])
        partitions = len(features.partitions) if features else clients.settings.partitions
        _create(clients, missing, partitions, min(3, len(cluster.brokers)))
    for role, name in names.items():
        partitions = _wait_until_served(clients, name)
        if PLANS[role].internal and partitions != 1:
            raise UserError(f"the topic {name} has {partitions} partitions; recreate it with one")
    _check_configs(clients, {role: name for role, name in names.items() if role not in _INPUTS})


def require(clients: Clients) -> None:
    """For commands that only read a deployment."""
    settings = clients.settings
    if (
        settings.topics.journal
        not in clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS).topics
    ):
        raise UserError(
            f"found no deployment named {settings.name!r} (no readable topic "
            f"{settings.topics.journal}); check A2ING_NAME, or start `a2ing serve` first"
        )


def _create(clients: Clients, missing: dict[str, str], partitions: int, replicas: int) -> None:
    durability = {"min.insync.replicas": "2"} if replicas == 3 else {}
    topics = {
        name: NewTopic(
            name,
            partitions if PLANS[role].follows_features else 1,
            replicas,
            config=PLANS[role].config | durability,
        )
        for role, name in missing.items()
    }
    results = clients.admin.create_topics(
        list(topics.values()), request_timeout=ADMIN_TIMEOUT_SECONDS
    )
    refused = {
        name: failure.args[0].str()
        for name, result in results.items()
        if (failure := result.exception()) and failure.args[0] != KafkaError.TOPIC_ALREADY_EXISTS
    }
    if refused:
        raise UserError(
            f"cannot create {', '.join(refused)}: {next(iter(refused.values()))} Grant Create and "
            "Describe on them, or make them in advance as docs/security.md shows"
        )


def _wait_until_served(clients: Clients, name: str) -> int:
    """Return the topic's partition count. A new topic takes a moment to get its leaders."""
    deadline = time.monotonic() + ADMIN_TIMEOUT_SECONDS
    while True:
        clients.pulse()
        try:
            partitions = partitions_of(clients, name)
            return len(first_offsets(clients, name, partitions))
        except KafkaException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _check_configs(clients: Clients, names: dict[str, str]) -> None:
    resources = {role: ConfigResource(ResourceType.TOPIC, name) for role, name in names.items()}
    results = clients.admin.describe_configs(
        list(resources.values()), request_timeout=ADMIN_TIMEOUT_SECONDS
    )
    for role, resource in resources.items():
        actual = {key: entry.value for key, entry in results[resource].result().items()}
        needed = {
            key: value for key, value in PLANS[role].required.items() if actual.get(key) != value
        }
        if int(actual.get("max.message.bytes") or MAX_MESSAGE_BYTES) < MAX_MESSAGE_BYTES:
            needed["max.message.bytes"] = "1048588"
        if needed:
            changes = ",".join(f"{key}={value}" for key, value in needed.items())
            raise UserError(
                f"the topic {resource.name} needs {changes}, or data could be lost. Run: "
                f"kafka-configs.sh --alter --topic {resource.name} --add-config {changes}"
            )
