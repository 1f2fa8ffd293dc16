"""The checks of `a2ing doctor`. None of them creates a topic, writes a record or joins a group."""

import time
from collections.abc import Callable, Iterator

from confluent_kafka import KafkaException

from a2ing.errors import Unavailable, UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import explained, raise_if_permanent
from a2ing.worker.diagnosis import cluster, model
from a2ing.worker.diagnosis.findings import Finding, failure

# A new cluster makes the topics of its coordinators on first use, and fails requests meanwhile.
_PATIENCE_SECONDS = 45
_CHECKS = {
    "connection": cluster.connection,
    "topics": cluster.topics_exist,
    "ACLs": cluster.acls,
    "topic settings": cluster.topic_settings,
    "replication": cluster.replication,
    "transactions": cluster.transactions,
    "model and input": model.model_and_input,
}


def diagnose(clients: Clients) -> Iterator[tuple[str, Finding]]:
    """Each finding with its subject. A failed check stops the others only if it is the first."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for subject, check in _CHECKS.items():
        findings = _run(check, clients, deadline)
        yield from ((subject, finding) for finding in findings)
        if check is cluster.connection and findings[-1].level == "FAILED":
            return


def _run(
    check: Callable[[Clients], Iterator[Finding]], clients: Clients, deadline: float
) -> list[Finding]:
    while True:
        findings: list[Finding] = []
        try:
            with explained():
                try:
                    findings.extend(check(clients))
                    return findings
                except KafkaException as error:
                    raise_if_permanent(error.args[0])
                    if time.monotonic() > deadline:
                        raise
        except (UserError, Unavailable) as error:
            return [*findings, failure(str(error))]
        time.sleep(0.5)
