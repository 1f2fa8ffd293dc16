"""Creating a deployment's topics, and checking those that were made in advance."""

import time
from dataclasses import asdict, dataclass, field

import structlog
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import ClusterMetadata, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from a2ing.errors import UserError
from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, MAX_MESSAGE_BYTES, Clients
from a2ing.kafka.failures import is_unsupported, raise_if_permanent
from a2ing.kafka.offsets import first_offsets, partitions_of
from a2ing.kafka.replication import (
    SAFE_REPLICAS,
    coordinator_complaint,
    copies_of_model,
    factor_for_new_topics,
)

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
# Where a refusal does not name its cause, preferences give way in this order.
_LEAST_MISSED_FIRST = (
    "segment.bytes",
    "segment.ms",
    "max.compaction.lag.ms",
    "min.insync.replicas",
    "retention.bytes",
    "retention.ms",
    "cleanup.policy",
)
_SETTING_REFUSED = (
    KafkaError.POLICY_VIOLATION,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REQUEST,
)

log = structlog.get_logger()


def prepare(clients: Clients) -> None:
    """Create the missing topics, then check them all."""
    names: dict[str, str] = asdict(clients.settings.topics)
    create_missing(clients)
    for role, name in names.items():
        check_partitions(role, name, _wait_until_served(clients, name))
    for role in names:
        if unknown := check_settings(clients, role):
            log.warning(unknown)
    if complaint := copies_of_model(clients).complaint:
        log.warning("too few replicas hold the model", cause=complaint)
    if complaint := coordinator_complaint(clients):
        log.warning("no worker can serve yet", cause=complaint)


def exist(clients: Clients) -> bool:
    cluster = clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS)
    return clients.settings.topics.journal in cluster.topics


def require(clients: Clients) -> None:
    """For commands that only read a deployment."""
    settings = clients.settings
    if not exist(clients):
        raise UserError(
            f"found no deployment named {settings.name!r} (no readable topic "
            f"{settings.topics.journal}); check A2ING_NAME, or start `a2ing serve` first"
        )


def create_missing(clients: Clients, only_validate: bool = False) -> list[str]:
    """Return their names. Brokers that are still starting are waited for."""
    names: dict[str, str] = asdict(clients.settings.topics)
    deadline = time.monotonic() + clients.settings.startup_timeout_seconds
    while True:
        cluster = clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS)
        missing = {role: name for role, name in names.items() if name not in cluster.topics}
        refusals = _create(clients, cluster, missing, only_validate) if missing else {}
        if not refusals:
            return list(missing.values())
        error = next(iter(refusals.values()))
        if error.code() != KafkaError.INVALID_REPLICATION_FACTOR or time.monotonic() > deadline:
            raise UserError(
                f"cannot create {', '.join(refusals)}: {error.str().rstrip('.')}. {_remedy(error)}"
            )
        clients.pulse()
        time.sleep(0.5)


def _remedy(error: KafkaError) -> str:
    in_advance = "make the topics in advance as docs/deploy.md shows"
    if error.code() == KafkaError.INVALID_REPLICATION_FACTOR:
        return "Start the other brokers, or set A2ING_REPLICATION_FACTOR"
    if error.code() in _SETTING_REFUSED:
        return f"What a2ing could do without was left out; have the rest allowed, or {in_advance}"
    return f"Grant Create and Describe on them, or {in_advance}"


def _create(
    clients: Clients, cluster: ClusterMetadata, missing: dict[str, str], only_validate: bool
) -> dict[str, KafkaError]:
    """Return the refusals that remain when no preference is left to give way."""
    features = cluster.topics.get(clients.settings.topics.features)
    partitions = len(features.partitions) if features else clients.settings.partitions
    replicas = factor_for_new_topics(clients, cluster)
    durability = {"min.insync.replicas": "2"} if replicas >= SAFE_REPLICAS else {}
    plans = {name: PLANS[role] for role, name in missing.items()}
    preferences = {name: plan.preferred | durability for name, plan in plans.items()}
    refusals = {}
    while preferences:
        topics = [
            NewTopic(
                name,
                partitions if plans[name].follows_features else 1,
                replicas,
                config=preferred | plans[name].required,
            )
            for name, preferred in preferences.items()
        ]
        results = clients.admin.create_topics(
            topics, request_timeout=ADMIN_TIMEOUT_SECONDS, validate_only=only_validate
        )
        for name, result in results.items():
            failure = result.exception()
            if failure and failure.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                if _give_way(name, preferences[name], failure.args[0]):
                    continue
                refusals[name] = failure.args[0]
            del preferences[name]
    return refusals


def _give_way(topic: str, preferred: dict[str, str], refusal: KafkaError) -> bool:
    if refusal.code() not in _SETTING_REFUSED or not preferred:
        return False
    held = [key for key in _LEAST_MISSED_FIRST if key in preferred]
    # One at a time, since a refusal may also list the settings that are allowed.
    key = next((key for key in held if key in refusal.str()), held[0])
    del preferred[key]
    log.warning("leaving out a topic setting", topic=topic, setting=key, refusal=refusal.str())
    return True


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


def check_partitions(role: str, name: str, partitions: int) -> None:
    if PLANS[role].internal and partitions != 1:
        raise UserError(f"the topic {name} has {partitions} partitions; recreate it with one")


def check_settings(clients: Clients, role: str) -> str | None:
    """Refuse a topic that could lose data. Return a warning if the broker does not tell."""
    if role in _INPUTS:
        return None
    name, required = getattr(clients.settings.topics, role), PLANS[role].required
    resource = ConfigResource(ResourceType.TOPIC, name)
    try:
        answer = clients.admin.describe_configs([resource], request_timeout=ADMIN_TIMEOUT_SECONDS)
        actual = {key: entry.value for key, entry in answer[resource].result().items()}
    except KafkaException as failure:
        if not is_unsupported(failure.args[0]):
            raise
        actual = {}
    needed = {key: value for key, value in required.items() if actual.get(key, value) != value}
    if int(actual.get("max.message.bytes") or MAX_MESSAGE_BYTES) < MAX_MESSAGE_BYTES:
        needed["max.message.bytes"] = "1048588"
    if needed:
        raise UserError(
            f"the topic {name} needs {_listed(needed)}, or data could be lost. Run: "
            f"kafka-configs.sh --alter --topic {name} --add-config {_listed(needed)}"
        )
    if hidden := {key: value for key, value in required.items() if key not in actual}:
        return f"the broker does not show the settings of {name}; see that it has {_listed(hidden)}"
    return None


def _listed(settings: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in settings.items())


def check_truncation(clients: Clients) -> None:
    """Ask to delete what lies before offset 0, which is nothing."""
    topics = clients.settings.topics
    cuts = [TopicPartition(name, 0, 0) for name in (topics.journal, topics.checkpoints)]
    results = clients.admin.delete_records(cuts, request_timeout=ADMIN_TIMEOUT_SECONDS)
    for cut, result in results.items():
        if (failure := result.exception()) is None:
            continue
        error = failure.args[0]
        if is_unsupported(error):
            raise UserError(
                "this broker lacks DeleteRecords. Without it the journal and the checkpoints would "
                "grow for ever, and keep retracted records; use a cluster that has it"
            )
        raise_if_permanent(KafkaError(error.code(), f"Delete on {cut.topic}: {error.str()}"))
