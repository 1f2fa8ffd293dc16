"""Learning the labels that are waiting at a worker's start before it classifies anything."""

import math
import time

from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import partitions_of, stable_offsets
from a2ing.state.positions import offsets_on
from a2ing.worker.replica import Replica

# Once there is a model, a restart during a long load of labels must not stop its predictions.
_PATIENCE_SECONDS = 20


class WaitingLabels:
    """Another worker may be the one that reads them, so it is the journal that tells."""

    def __init__(self, clients: Clients, replica: Replica, topic_id: str) -> None:
        topic = clients.settings.topics.labels
        self.topic_id = topic_id
        self._replica = replica
        self._ends = stable_offsets(clients, topic, partitions_of(clients, topic))
        self._journalled_by: int | None = None
        has_model = replica.state and replica.state.model.classes
        self._deadline = time.monotonic() + _PATIENCE_SECONDS if has_model else math.inf

    def remain(self) -> bool:
        replica = self._replica
        if time.monotonic() > self._deadline or replica.state is None:
            return False
        if self._journalled_by is None:
            read = offsets_on(self.topic_id, replica.state.ledger.inputs.get("labels"))
            if any(read.get(partition, 0) < end for partition, end in self._ends.items()):
                return True
            if replica.state.may_have_deferred:
                return True
            self._journalled_by = replica.position
        return replica.trained_position < self._journalled_by
