"""Whether this cluster, with these credentials, has what a worker needs."""

from collections.abc import Iterator
from dataclasses import asdict

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation

from a2ing.errors import UserError
from a2ing.kafka import topics
from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.failures import raise_if_no_transactions
from a2ing.kafka.offsets import partitions_of
from a2ing.kafka.replication import coordinator_complaint, copies_of
from a2ing.kafka.topic_ids import topic_id
from a2ing.kafka.writer import Transactions
from a2ing.worker.diagnosis.findings import Finding, failure, ok, warning

_READ, _WRITE, _DELETE = AclOperation.READ, AclOperation.WRITE, AclOperation.DELETE
_OUTPUT = (_WRITE, AclOperation.DESCRIBE_CONFIGS)
_NEEDED = {
    "features": (_READ,),
    "labels": (_READ,),
    "predictions": _OUTPUT,
    "events": _OUTPUT,
    "dead_letters": _OUTPUT,
    "label_requests": (_READ, *_OUTPUT),
    "answers": (_READ, *_OUTPUT),
    "journal": (_READ, _DELETE, *_OUTPUT),
    "checkpoints": (_READ, _DELETE, *_OUTPUT),
}


def connection(clients: Clients) -> Iterator[Finding]:
    clients.wait_for_broker()
    brokers = clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS).brokers
    kafka = clients.settings.kafka
    mechanism = "IAM" if clients.settings.msk_iam_region else kafka.get("sasl.mechanism")
    signed_in = f", signed in with {mechanism}" if mechanism else ""
    yield ok(f"reached {kafka['bootstrap.servers']}{signed_in}; brokers up: {len(brokers)}")


def existing_topics(clients: Clients) -> dict[str, str]:
    """By role, those that this user can see."""
    visible = clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS).topics
    return {role: name for role, name in asdict(clients.settings.topics).items() if name in visible}


def topics_exist(clients: Clients) -> Iterator[Finding]:
    missing = topics.create_missing(clients, only_validate=True)
    yield ok(f"a worker can create {', '.join(missing)}" if missing else "all exist")
    existing = list(existing_topics(clients).values())
    if existing and not topic_id(clients, existing[0]):
        yield warning(
            "this broker gives topics no ids, so a recreated one can go unnoticed and lose its "
            "first records; stop the workers before you recreate one"
        )


def acls(clients: Clients) -> Iterator[Finding]:
    lacking = [*_topic_acls(clients), *_group_acls(clients)]
    yield from lacking or [ok("the group and the existing topics allow what a worker does")]


def _topic_acls(clients: Clients) -> Iterator[Finding]:
    names = asdict(clients.settings.topics)
    answers = clients.admin.describe_topics(
        TopicCollection(list(names.values())),
        include_authorized_operations=True,
        request_timeout=ADMIN_TIMEOUT_SECONDS,
    )
    for role, name in names.items():
        try:
            allowed = answers[name].result().authorized_operations
        except KafkaException as refusal:
            if refusal.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                continue
            if refusal.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise
            allowed = []
        if allowed is None:
            yield warning(f"the broker does not say what is allowed on {name}")
        elif lacking := [each for each in _NEEDED[role] if each not in allowed]:
            operations = ", ".join(each.name.title().replace("_", "") for each in lacking)
            yield failure(f"grant {operations} on the topic {name}")


def _group_acls(clients: Clients) -> Iterator[Finding]:
    settings = clients.settings
    answers = clients.admin.describe_consumer_groups(
        [settings.name], include_authorized_operations=True, request_timeout=ADMIN_TIMEOUT_SECONDS
    )
    grant = failure(f"grant Read on the group {settings.name}")
    try:
        group = answers[settings.name].result()
    except KafkaException as refusal:
        if refusal.args[0].code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
            raise
        yield grant
        return
    if group.authorized_operations is not None and _READ not in group.authorized_operations:
        yield grant
    read = {at.topic for member in group.members for at in member.assignment.topic_partitions}
    if others := sorted(read - {settings.topics.features, settings.topics.labels}):
        yield failure(
            f"another application reads {others[0]} in the group {settings.name}; choose "
            "another A2ING_NAME"
        )


def topic_settings(clients: Clients) -> Iterator[Finding]:
    existing, found = existing_topics(clients), []
    for role, name in existing.items():
        try:
            topics.check_partitions(role, name, len(partitions_of(clients, name)))
            if unknown := topics.check_settings(clients, role):
                found.append(warning(unknown))
        except UserError as error:
            found.append(failure(str(error)))
    yield from found or [ok(f"none of the {len(existing)} existing topics could lose data")]
    if {"journal", "checkpoints"} <= existing.keys():
        topics.check_truncation(clients)
        yield ok("the journal and the checkpoints can be truncated")


def replication(clients: Clients) -> Iterator[Finding]:
    copies = [copies_of(clients, name) for name in existing_topics(clients).values()]
    if complaints := [each.complaint for each in copies if each.complaint]:
        yield from map(warning, complaints)
    elif copies and (fewest := min(each.in_sync for each in copies)) > 1:
        yield ok(f"every topic has at least {fewest} replicas in sync")
    elif copies:
        yield warning("there is one copy of the model and its labels; back them up: a2ing export")


def transactions(clients: Clients) -> Iterator[Finding]:
    """With an id that no worker uses, and without beginning one."""
    if complaint := coordinator_complaint(clients):
        yield warning(complaint)
    name = clients.settings.name
    try:
        with Transactions(clients, f"{name}.doctor"):
            yield ok("the broker has them, and allows them")
    except UserError as refusal:
        if "authoriz" not in str(refusal).lower():
            raise
        yield failure(f"grant Write on the transactional ids with the prefix {name}.")
    except KafkaException as error:
        raise_if_no_transactions(error.args[0])
        raise
