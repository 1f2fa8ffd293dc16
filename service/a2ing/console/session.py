"""The console's connection to a deployment, kept up in the background."""

import contextlib
import threading
import time
from collections.abc import Iterator

import structlog
from confluent_kafka import KafkaError, KafkaException

from a2ing.console.access import Access
from a2ing.console.changes import Changes
from a2ing.console.feed import Feed
from a2ing.console.graph import Graph
from a2ing.console.labels import LabelBrowser
from a2ing.console.model import ModelFollower
from a2ing.console.overview import Overview
from a2ing.console.predict import Predictor
from a2ing.console.queue import Queue
from a2ing.errors import Unavailable
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import raise_if_permanent
from a2ing.kafka.groups import count_workers
from a2ing.kafka.offsets import REQUEST_TIMEOUT_SECONDS, partitions_of
from a2ing.kafka.topic_ids import topic_id
from a2ing.settings import Settings

_IDLE_SECONDS = 0.05
_RETRY_SECONDS = 1
_PROBE_SECONDS = 2
_STUCK_SECONDS = 15
_READING = "reading the topics"

log = structlog.get_logger()


class Stopping(Exception):
    pass


class Views:
    def __init__(self, feed: Feed, model: ModelFollower, access: Access) -> None:
        self.labels = labels = LabelBrowser(model, access)
        self.queue = Queue(feed, model, labels, access)
        self.changes = Changes(feed, model, labels)
        self.overview = Overview(feed, model, access)
        self.graph = Graph(feed, model, labels, access)
        self.predictor = Predictor(model, labels)


class Session:
    """`views` is None until the topics have been read.

    `trouble` says why the console cannot work, and `service_trouble` why changes have to wait.
    """

    def __init__(self, settings: Settings, access: Access, embedded: bool) -> None:
        self.name = settings.name
        self.views: Views | None = None
        self.trouble: str | None = _READING
        self.service_trouble: str | None = None
        self._access = access
        self._stop = threading.Event()
        self._clients = Clients(settings, self._check_stop, embedded=embedded)

    def stop(self) -> None:
        self._stop.set()

    def run(self) -> None:
        with contextlib.suppress(Stopping):
            self.trouble = "waiting for Kafka to answer"
            self._clients.wait_for_broker()
            while True:
                with self._reporting():
                    self._follow()
                self._stop.wait(_RETRY_SECONDS)
                self._check_stop()

    def _follow(self) -> None:
        """Any failure to read ends this, and the next call reads the topics afresh."""
        clients = self._clients
        partitions_of(clients, clients.settings.topics.labels)
        self.trouble = _READING
        with ModelFollower(clients) as model, Feed(clients, model) as feed:
            self.views = Views(feed, model, self._access)
            log.info("topics read", open_requests=len(feed.requests.open))
            try:
                while self._probe(feed):
                    deadline = time.monotonic() + _PROBE_SECONDS
                    while time.monotonic() < deadline:
                        self._check_stop()
                        if not model.follow() | feed.follow():
                            self._stop.wait(_IDLE_SECONDS)
            finally:
                self.views, self.trouble = None, _READING

    def _probe(self, feed: Feed) -> bool:
        """Readers wait out an outage in silence, but the people should know of it.

        Return False if the labels topic is no longer the one that was read.
        """
        with self._reporting():
            topic = self._clients.settings.topics.labels
            partitions_of(self._clients, topic)
            if topic_id(self._clients, topic) != feed.labels_topic_id:
                return False
            self.service_trouble = self._check_service(feed)
            self.trouble = None
        return True

    def _check_service(self, feed: Feed) -> str | None:
        if not self._clients.embedded and not count_workers(self._clients, REQUEST_TIMEOUT_SECONDS):
            return "the service is not running, so nothing is classified or learned"
        with feed.lock:
            is_stuck = feed.outcomes.longest_wait_seconds > _STUCK_SECONDS
        return "the service is not keeping up with changes" if is_stuck else None

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            self._report(str(error))
        except KafkaException as failure:
            cause = failure.args[0]
            raise_if_permanent(cause)
            if cause.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                self._report(f"Waiting for `a2ing serve` to create the topics of {self.name!r}")
            else:
                self._report(f"Kafka is not answering: {cause.str()}")

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("not ready", cause=trouble)
        self.trouble = trouble

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Stopping
