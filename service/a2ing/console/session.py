"""The console's connection to a deployment, kept up in the background."""

import contextlib
import threading
import time
from dataclasses import dataclass

import structlog
from confluent_kafka import KafkaError, KafkaException

from a2ing.console.access import Access
from a2ing.console.desk import Desk
from a2ing.console.feed import Feed
from a2ing.console.model import ModelView
from a2ing.console.overview import Overview
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import raise_if_permanent
from a2ing.kafka.offsets import partitions_of
from a2ing.settings import Settings

_IDLE_SECONDS = 0.05
_RETRY_SECONDS = 1
_PROBE_SECONDS = 3

log = structlog.get_logger()


class Stopping(Exception):
    pass


@dataclass(frozen=True)
class Views:
    desk: Desk
    overview: Overview
    model: ModelView


class Session:
    """`views` is None until the topics have been read. `trouble` says what is amiss."""

    def __init__(self, settings: Settings, access: Access) -> None:
        self.name = settings.name
        self.views: Views | None = None
        self.trouble: str | None = "Reading the topics"
        self._access = access
        self._stop = threading.Event()
        self._clients = Clients(settings, self._check_stop)

    def stop(self) -> None:
        self._stop.set()

    def run(self) -> None:
        with contextlib.suppress(Stopping):
            self._clients.wait_for_broker()
            while True:
                try:
                    self._follow()
                except KafkaException as failure:
                    self._report(failure.args[0])
                self._stop.wait(_RETRY_SECONDS)
                self._check_stop()

    def _follow(self) -> None:
        """Any failure to read ends this, and the next call reads the topics afresh."""
        clients = self._clients
        partitions_of(clients, clients.settings.topics.labels)
        with Feed(clients) as feed, ModelView(clients) as model:
            overview = Overview(self.name, feed, model, self._access)
            self.views = Views(Desk(feed, model, self._access), overview, model)
            log.info("topics read", open_requests=len(feed.requests.open))
            try:
                while True:
                    self._probe()
                    deadline = time.monotonic() + _PROBE_SECONDS
                    while time.monotonic() < deadline:
                        self._check_stop()
                        if not feed.follow() | model.follow():
                            self._stop.wait(_IDLE_SECONDS)
            finally:
                self.views = None

    def _probe(self) -> None:
        """Readers wait out an outage in silence, but the people should know of it."""
        try:
            partitions_of(self._clients, self._clients.settings.topics.labels)
            self.trouble = None
        except KafkaException as failure:
            self._report(failure.args[0])

    def _report(self, error: KafkaError) -> None:
        raise_if_permanent(error)
        trouble = f"Kafka is not answering: {error.str()}"
        if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            trouble = f"Waiting for `a2ing serve` to create the topics of {self.name!r}"
        if trouble != self.trouble:
            log.warning("not ready", cause=trouble)
        self.trouble = trouble

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Stopping
