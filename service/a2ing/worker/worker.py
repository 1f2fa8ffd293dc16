"""One replica of the service, from start to stop."""

import contextlib
import gc
import threading
from collections.abc import Callable, Iterator

import structlog
from confluent_kafka import KafkaException, Message

from a2ing.errors import Unavailable, UserError
from a2ing.kafka import resuming, topics
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import explained, raise_if_no_transactions, raise_if_permanent
from a2ing.kafka.inputs import Inputs
from a2ing.kafka.workarounds import silent_consumers
from a2ing.metrics import Metrics
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.worker import monitor, startup
from a2ing.worker.checkpointer import Checkpointer
from a2ing.worker.health import Health
from a2ing.worker.loop import Loop
from a2ing.worker.record_finder import RecordFinder
from a2ing.worker.recreated import TopicWatch
from a2ing.worker.replica import Replica

_RETRY_SECONDS = 0.25
_UNAVAILABLE_RETRY_SECONDS = 2

log = structlog.get_logger()


class _Stopping(Exception):
    pass


class Worker:
    """`manage_topics=False` is for the demo's broker, which cannot create or truncate them."""

    def __init__(self, settings: Settings, manage_topics: bool = True) -> None:
        self.metrics = Metrics()
        self.health = Health()
        self.metrics.ready.set_function(self.health.ready)
        self.metrics.max_pending.set(settings.max_pending)
        self.metrics.checkpoint_interval.set(settings.checkpoint_interval_seconds)
        self.metrics.target_accuracy.set(settings.target_accuracy)
        self._settings = settings
        self._manage_topics = manage_topics
        self._stop = threading.Event()
        self._refusal: UserError | None = None  # from another thread
        self._clients = Clients(settings, self._pulse, embedded=not manage_topics)
        self._background = Clients(settings, self._check_stop, embedded=not manage_topics)
        self._topics = TopicWatch(self._clients, self.metrics)
        self._loop: Loop | None = None

    def stop(self) -> None:
        """Have `run` commit what it has and return."""
        self._stop.set()

    def run(self) -> None:
        with contextlib.suppress(_Stopping), contextlib.ExitStack() as stack:
            with explained():
                self._clients.wait_for_broker()
                if self._manage_topics:
                    self._prepare_topics()
            self._finder = stack.enter_context(RecordFinder(self._background, threaded=True))
            self._replica = Replica(self._clients, self._note_applied, threaded=True)
            stack.enter_context(self._replica)
            self._checkpointer = Checkpointer(
                self._background, self._replica, self.metrics, self._is_keeper, self._manage_topics
            )
            # Before joining the group, so that a long restore holds nobody else up.
            self._persistently(self._restore)
            self._loop = loop = Loop(
                self._clients,
                stack.enter_context(Inputs(self._clients, self.metrics)),
                self._replica,
                self._finder,
                self._topics,
                self.metrics,
                self.health,
            )
            stack.callback(loop.abandon)
            for work, seconds in self._background_work(loop):
                stack.enter_context(self._repeating(work, seconds))
            self._persistently(lambda: self._serve(loop))
        if self._refusal:
            raise self._refusal

    def _prepare_topics(self) -> None:
        if not topics.exist(self._clients):
            self._persistently(self._try_new_model)  # wrong settings then leave no topics behind
        topics.prepare(self._clients)
        topics.check_truncation(self._clients)

    def _try_new_model(self) -> None:
        with self.health.downloading():
            startup.new_model(self._settings)

    def _restore(self) -> None:
        state = startup.restore(self._clients, self._replica, self.health)
        journalled = state.ledger.inputs
        self._topics.recall(journalled)
        self._topics.check(self._clients)
        resuming.skip_backlog_if_asked(self._clients, journalled.get("features"), self.metrics)

    def _serve(self, loop: Loop) -> None:
        while not self._stop.is_set():
            loop.turn()
        self.health.serving = False
        if not self._refusal:
            loop.finish()

    def _background_work(self, loop: Loop) -> list[tuple[Callable[[], None], float]]:
        """Each with the seconds between its runs."""
        clients, inputs, replica = self._background, loop.inputs, self._replica
        meter = monitor.LagMeter(clients, inputs, replica, self._topics, self.metrics, self.health)
        guard = monitor.silence_guard(clients, inputs.features, inputs.labels, replica.reader)
        return [
            (lambda: meter.measure(loop.holding), 2),
            (monitor.cluster_meter(clients, self.metrics), 5),
            (guard, silent_consumers.CHECK_SECONDS),
            (self._checkpointer.work, 0.2),
        ]

    def _persistently(self, work: Callable[[], None]) -> None:
        while True:
            try:
                work()
            except KafkaException as failure:
                self._interrupt()
                raise_if_permanent(failure.args[0])
                if not self.health.serving and not self._stop.is_set():
                    raise_if_no_transactions(failure.args[0])
                log.warning("resuming from the last commit", cause=failure.args[0].str())
                pause = _RETRY_SECONDS
            except Unavailable as outage:
                self._interrupt()
                self.health.dependency_failed()
                log.warning("waiting for a service that records need", cause=str(outage))
                pause = _UNAVAILABLE_RETRY_SECONDS
            else:
                return
            gc.collect()  # the traceback's cycle keeps the failed producer's threads and sockets
            self._stop.wait(pause)
            self._pulse()

    def _interrupt(self) -> None:
        self.health.interrupted()
        if self._loop:
            self._loop.abandon()

    def _note_applied(self, record: Message, entry: journal.Entry, seconds: float) -> None:
        self.health.beat()
        self.metrics.count("journal_bytes", amount=len(record))
        self.metrics.count("journal_apply_seconds", amount=seconds)
        self._checkpointer.note(record, entry, seconds)
        if self._loop:
            self._loop.note_applied(record)

    def _is_keeper(self) -> bool:
        return self._loop is not None and self._loop.inputs.is_keeper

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
                except UserError as refusal:
                    self._refusal = refusal
                    self._stop.set()
                except Exception:
                    log.exception("background work failed")

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join(0.5)
