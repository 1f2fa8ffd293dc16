"""The service loop: it follows the journal, and works on whichever partitions the group gives."""

import structlog
from confluent_kafka import KafkaException, Message

from a2ing.kafka.clients import Clients
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.reader import Blocked
from a2ing.kafka.workarounds import hanging_transactions
from a2ing.kafka.writer import Transactions
from a2ing.metrics import Metrics
from a2ing.state.pinning import mismatch
from a2ing.state.shared import SharedState
from a2ing.worker.assignment import Assignment
from a2ing.worker.health import Health
from a2ing.worker.monitor import StateGauges
from a2ing.worker.processors import Processors
from a2ing.worker.progress import Progress
from a2ing.worker.record_finder import RecordFinder
from a2ing.worker.recreated import JOURNALLED_ROLES, TopicWatch
from a2ing.worker.replica import Replica
from a2ing.worker.waiting_labels import WaitingLabels

_JOURNAL_SLICE_SECONDS = 0.05

log = structlog.get_logger()


class Loop:
    def __init__(
        self,
        clients: Clients,
        inputs: Inputs,
        replica: Replica,
        finder: RecordFinder,
        topics: TopicWatch,
        metrics: Metrics,
        health: Health,
    ) -> None:
        self.holding = False  # whether features wait for labels
        self.inputs = inputs
        self._clients = clients
        self._replica = replica
        self._finder = finder
        self._topics = topics
        self._metrics = metrics
        self._health = health
        self._gauges = StateGauges(metrics)
        self._state: SharedState | None = None
        self._topic_ids: dict[str, str] | None = None  # none while it has to begin again
        self._transactions: Transactions | None = None
        self._assignment: Assignment | None = None  # none while this worker has no partitions
        self._waiting_labels: WaitingLabels | None = None

    def turn(self) -> None:
        """After an exception, `abandon` and turn again."""
        inputs, replica, metrics = self.inputs, self._replica, self._metrics
        self._health.beat()
        inputs.serve_rebalances(0 if self._assignment else 0.05)
        lagging = replica.follow(_JOURNAL_SLICE_SECONDS)
        if (
            inputs.changed
            or self._state is not replica.state
            or self._topic_ids != self._topics.ids
        ):
            self._begin_assignment()
        assert self._state is not None
        trained_position = replica.trained_position  # first, so that no gauge is older than it
        self._gauges.refresh(self._state)
        metrics.journal_position.set(trained_position)
        assignment, waiting = self._assignment, self._waiting_labels
        self.holding = bool(
            assignment and (assignment.processors.lacks_labels or (waiting and waiting.remain()))
        )
        metrics.holding.set(self.holding)
        if assignment:
            before = inputs.committed
            if assignment.cycle(lagging, self.holding) and inputs.committed != before:
                self._health.progressed()

    def finish(self) -> None:
        if self._assignment and not self.inputs.changed:
            self._assignment.finish()

    def abandon(self) -> None:
        transactions, self._transactions = self._transactions, None
        self._assignment = self._topic_ids = None
        if transactions:
            if transactions.open:
                self._metrics.count("transactions", "failed")
            transactions.abandon()

    def note_applied(self, record: Message) -> None:
        if self._assignment:
            self._assignment.processors.note_applied(record)

    def _begin_assignment(self) -> None:
        inputs = self.inputs
        self._health.interrupted()
        self.abandon()
        ids = self._topics.check(self._clients)
        self._take_over()
        previous, state = self._state, self._replica.state
        assert state is not None
        inputs.start(ids, state.ledger.inputs)
        if self._transactions:
            self._assignment = self._assign(self._transactions, state, ids)
        self._state, self._topic_ids = state, ids
        if previous and previous is not state:
            self._note_reload(state)
        self._metrics.keeper.set(inputs.is_keeper)
        self._metrics.partitions.set(len(inputs.features.positions))
        if inputs.group:
            self._health.resumed()
            log.info(
                "serving", partitions=sorted(inputs.features.positions), keeper=inputs.is_keeper
            )

    def _take_over(self) -> None:
        clients, inputs = self._clients, self.inputs
        if not inputs.assigned:
            inputs.wait_for_last_owner()
            return
        id = hanging_transactions.transactional_id(clients, inputs.assigned[0])
        self._transactions = Transactions(clients, id)
        try:
            inputs.wait_for_last_owner()
        except KafkaException:
            hanging_transactions.abort_held(clients, inputs)
            raise
        try:
            # After the offsets are settled, so that it covers all that the last owner committed.
            self._replica.catch_up(meanwhile=inputs.fail_on_rebalance)
        except Blocked:
            hanging_transactions.commit_on_journal(clients, inputs)
            raise

    def _assign(
        self, transactions: Transactions, state: SharedState, ids: dict[str, str]
    ) -> Assignment:
        clients, inputs = self._clients, self.inputs
        if self._waiting_labels is None or self._waiting_labels.topic_id != ids["labels"]:
            self._waiting_labels = WaitingLabels(clients, self._replica, ids["labels"])
        internal_ids = {role: ids[role] for role in JOURNALLED_ROLES if inputs.is_keeper}
        progress = Progress(state.ledger.inputs, internal_ids)
        processors = Processors(clients, inputs, state, self._finder)
        return Assignment(clients, inputs, transactions, processors, progress, self._metrics)

    def _note_reload(self, state: SharedState) -> None:
        self._metrics.count("model_reloads")
        if found := mismatch(self._clients.settings.model, state.learner):
            log.warning("the model was replaced; a restart will fail", cause=found.cause)
