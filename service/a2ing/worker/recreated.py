"""What a worker does about a topic that was deleted and made again under the same name."""

from dataclasses import asdict

import structlog

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.topic_ids import topic_ids
from a2ing.metrics import Metrics
from a2ing.state.positions import Position, same_topic

# The roles whose ids the journal keeps, beside the inputs'.
JOURNALLED_ROLES = ("answers", "checkpoints", "journal")

_UNREAD = "what was unread on the old one is lost; reading the new one from its start"
_CONSEQUENCES = {
    "features": _UNREAD,
    "labels": _UNREAD,
    "checkpoints": "the keeper writes a new checkpoint; stop no worker until it has",
    "label_requests": "requests that are no longer open cannot be answered",
}
_REMEDIES = {
    "journal": "the model's latest changes are lost. Run `a2ing rebuild` to learn again from the "
    "stored labels",
    "answers": "the stored labels are lost. Run `a2ing import --replace` with a backup, or with "
    "what `a2ing export` saves now: the model's own copy of them, which has no meta",
}

log = structlog.get_logger()


class TopicWatch:
    def __init__(self, clients: Clients, metrics: Metrics) -> None:
        self._names: dict[str, str] = asdict(clients.settings.topics)
        self._metrics = metrics
        self.ids: dict[str, str] = {}  # by role
        self._former_ids: set[str] = set()

    def recall(self, journalled: dict[str, Position]) -> None:
        """At start, so that the first check notices what happened while no worker ran."""
        self.ids = {role: position.topic_id for role, position in journalled.items()}

    def check(self, clients: Clients) -> dict[str, str]:
        """Return the ids, or raise UserError if the service cannot go on. Any thread may call."""
        by_name = topic_ids(clients, self._names.values())
        ids = {role: by_name[name] for role, name in self._names.items()}
        if self._former_ids.intersection(ids.values()):
            return self.ids  # a late answer, or one from a broker that lags
        recreated = [role for role, id in self.ids.items() if not same_topic(id, ids[role])]
        for role in recreated:
            if remedy := _REMEDIES.get(role):
                raise UserError(f"the topic {self._names[role]} was recreated, so {remedy}")
        self._former_ids.update(self.ids[role] for role in recreated)
        self.ids = ids
        for role in recreated:
            self._metrics.count("recreated_topics", role)
            consequence = _CONSEQUENCES.get(role, "what the old one held is not written again")
            log.error("a topic was recreated", topic=self._names[role], consequence=consequence)
        return ids
