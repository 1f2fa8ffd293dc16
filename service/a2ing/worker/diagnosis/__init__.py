"""The checks of `a2ing doctor`. None of them creates a topic, writes a record or joins a group."""

from collections.abc import Iterator

from a2ing.errors import Unavailable, UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import explained
from a2ing.worker.diagnosis import cluster, model
from a2ing.worker.diagnosis.findings import Finding, failure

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
    for subject, check in _CHECKS.items():
        try:
            with explained():
                yield from ((subject, finding) for finding in check(clients))
        except (UserError, Unavailable) as error:
            yield subject, failure(str(error))
            if check is cluster.connection:
                return
