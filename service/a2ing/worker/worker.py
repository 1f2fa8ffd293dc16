"""One replica of the service, from start to stop."""

import contextlib
import gc
import threading
import time
from collections.abc import Callable, Iterator

import structlog
from confluent_kafka import KafkaException, Message

from a2ing.errors import UserError
from a2ing.kafka import hanging, topics
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import explained, raise_if_permanent
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.reader import Blocked
from a2ing.kafka.writer import Transactions, Writer
from a2ing.learning import Learner
from a2ing.metrics import Metrics
from a2ing.processing.records import Outgoing
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.state.pinning import mismatch
from a2ing.state.shared import SharedState
from a2ing.worker.assignment import Assignment
from a2ing.worker.checkpointer import Checkpointer
from a2ing.worker.monitor import Health, StateGauges, blockage_meter, lag_meter, stall_guard
from a2ing.worker.replica import Replica
from a2ing.worker.request_finder import RequestFinder

_JOURNAL_SLICE_SECONDS = 0.05
_RETRY_SECONDS = 0.25
_STALL_SECONDS = 10

log = structlog.get_logger()


class _Stopping(Exception):
    pass


class Worker:
    """`manage_topics=False` is for the demo's broker, which cannot create or truncate them."""

    def __init__(self, settings: Settings, manage_topics: bool = True) -> None:
        if "dimension" not in settings.model:
            raise UserError("set A2ING_DIMENSION (or --dimension) to the length of your vectors")
        self.metrics = Metrics()
        self.health = Health()
        self.metrics.ready.set_function(self.health.ready)
        self.metrics.max_pending.set(settings.max_pending)
        self.metrics.checkpoint_interval.set(settings.checkpoint_interval_seconds)
        self._settings = settings
        self._manage_topics = manage_topics
        self._stop = threading.Event()
        self._clients = Clients(settings, self._pulse)
        self._gauges = StateGauges(self.metrics)
        self._transactions: Transactions | None = None
        self._inputs: Inputs | None = None
        self._assignment: Assignment | None = None  # none while this worker has no partitions

    def stop(self) -> None:
        """Have `run` commit what it has and return."""
        self._stop.set()

    def run(self) -> None:
        with contextlib.suppress(_Stopping), contextlib.ExitStack() as stack:
            stack.callback(self._abandon)
            with explained():
                self._clients.wait_for_broker()
                if self._manage_topics:
                    topics.prepare(self._clients)
            self._finder = stack.enter_context(RequestFinder(self._clients))
            self._replica = stack.enter_context(Replica(self._clients, self._note_applied))
            background = Clients(self._settings, self._check_stop)
            self._checkpointer = Checkpointer(
                background, self._replica, self.metrics, self._is_keeper, self._manage_topics
            )
            # Before joining the group, so that a long restore holds nobody else up.
            self._persistently(self._restore)
            self._inputs = inputs = stack.enter_context(Inputs(self._clients, self.metrics))
            stack.callback(self._abandon)
            measure_lag = lag_meter(background, inputs, self._replica, self.metrics, self.health)
            stack.enter_context(self._repeating(measure_lag, 2))
            stack.enter_context(self._repeating(blockage_meter(background, self.metrics), 5))
            guard = stall_guard(background, inputs.features, inputs.labels, self._replica.reader)
            stack.enter_context(self._repeating(guard, _STALL_SECONDS))
            stack.enter_context(self._repeating(self._checkpointer.work, 0.2))
            self._persistently(lambda: self._serve(inputs))

    def _restore(self) -> None:
        started = time.monotonic()
        try:
            state = self._replica.catch_up() or self._found()
        except Blocked:
            # Only a member can end a hanging transaction, and its assignment catches up first.
            if self._replica.state is None:
                raise
            state = self._replica.state
        if difference := self._difference(state):
            raise UserError(difference)
        self._gauges.refresh(state)
        log.info(
            "model restored",
            seconds=round(time.monotonic() - started, 2),
            classes=len(state.learner.classes),
            nodes=state.learner.node_count,
            pending=len(state.ledger.pending),
        )

    def _found(self) -> SharedState:
        entry = journal.Founded(Learner(**self._settings.model).settings.keywords)
        writer = Writer(self._clients)
        writer.send([Outgoing(self._settings.topics.journal, None, journal.encode(entry))])
        writer.flush()
        state = self._replica.catch_up()
        assert state is not None
        return state

    def _difference(self, state: SharedState) -> str | None:
        if found := mismatch(self._settings.model, state.learner):
            return (
                f"{found.cause}. Set it to match, or change the model with "
                f"`a2ing rebuild {found.flag}`, or use another A2ING_NAME"
            )
        return None

    def _serve(self, inputs: Inputs) -> None:
        state: SharedState | None = None
        while True:
            self._pulse()
            inputs.serve_rebalances(0 if self._assignment else 0.05)
            lagging = self._replica.follow(_JOURNAL_SLICE_SECONDS)
            if state is None or inputs.changed or state is not self._replica.state:
                previous, state = state, self._begin_assignment(inputs)
                if previous and previous is not state:
                    self._note_reload(state)
            self._gauges.refresh(state)
            self.metrics.holding.set(self._assignment is not None and self._assignment.holding)
            self.metrics.journal_position.set(self._replica.position)
            if self._assignment:
                self._assignment.cycle(lagging)

    def _begin_assignment(self, inputs: Inputs) -> SharedState:
        self.health.interrupted()
        self._abandon()
        if inputs.assigned:
            self._take_over(inputs)
        else:
            inputs.seek_to_committed()
        state = self._replica.state
        assert state is not None
        if self._transactions:
            self._assignment = Assignment(
                self._clients, inputs, self._transactions, state, self._finder, self.metrics
            )
        self.metrics.keeper.set(inputs.is_keeper)
        self.metrics.partitions.set(len(inputs.features.positions))
        if inputs.group:
            self.health.resumed()
            log.info(
                "serving", partitions=sorted(inputs.features.positions), keeper=inputs.is_keeper
            )
        return state

    def _take_over(self, inputs: Inputs) -> None:
        id = hanging.transactional_id(self._clients, inputs.assigned[0])
        self._transactions = Transactions(self._clients, id)
        try:
            inputs.seek_to_committed()
        except KafkaException:
            hanging.abort_held(self._clients, inputs)
            raise
        try:
            # After the offsets are settled, so that it covers all that the last owner committed.
            self._replica.catch_up(meanwhile=inputs.fail_on_rebalance)
        except Blocked:
            hanging.commit_on_journal(self._clients, inputs)
            raise

    def _note_reload(self, state: SharedState) -> None:
        self.metrics.count("model_reloads")
        if difference := self._difference(state):
            log.warning("the model was replaced; a restart will fail", cause=difference)

    def _persistently(self, work: Callable[[], None]) -> None:
        while True:
            try:
                work()
            except KafkaException as failure:
                if self._transactions and self._transactions.open:
                    self.metrics.count("transactions", "failed")
                self.health.interrupted()
                self._abandon()
                raise_if_permanent(failure.args[0])
                log.warning("resuming from the last commit", cause=failure.args[0].str())
            else:
                return
            gc.collect()  # the traceback's cycle keeps the failed producer's threads and sockets
            self._stop.wait(_RETRY_SECONDS)
            self._pulse()

    def _abandon(self) -> None:
        transactions, self._transactions, self._assignment = self._transactions, None, None
        if transactions:
            transactions.abandon()

    def _note_applied(self, record: Message, entry: journal.Entry, seconds: float) -> None:
        self.health.beat()
        self.metrics.count("journal_bytes", amount=len(record))
        self.metrics.count("journal_apply_seconds", amount=seconds)
        self._finder.note(entry)
        self._checkpointer.note(record, entry, seconds)
        if self._assignment:
            self._assignment.note_applied(record)

    def _is_keeper(self) -> bool:
        return self._inputs is not None and self._inputs.is_keeper

    def _pulse(self) -> None:
        self.health.beat()
        self._check_stop()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            self.health.serving = False
            raise _Stopping

    @contextlib.contextmanager
    def _repeating(self, work: Callable[[], None], seconds: float) -> Iterator[None]:
        def repeat() -> None:
            while not self._stop.wait(seconds):
                try:
                    work()
                except _Stopping:
                    return
                except Exception:
                    log.exception("background work failed")

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join(0.5)
