"""The console's side of the public topics: it reads three, and writes to the labels topic."""

import contextlib
import heapq
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Self

from confluent_kafka import KafkaException, Message
from msgspec import UNSET

from a2ing.console.model import ModelFollower
from a2ing.console.outcomes import Outcomes, Stamp
from a2ing.console.requests import QueuedRequest, Requests
from a2ing.errors import Unavailable, UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets
from a2ing.kafka.reader import Reader
from a2ing.kafka.topic_ids import topic_id
from a2ing.kafka.writer import Writer
from a2ing.learning import JUNK, normalise_label
from a2ing.messages.formats import Header, format_for
from a2ing.messages.schemas import Event, Label, LabelRequest
from a2ing.processing.records import Outgoing, headers_of
from a2ing.state import keys

# The labels topic forgets answers after this long, so older requests only look open.
_ANSWERABLE_SECONDS = 30 * 24 * 3600
# How version 0.1 marked an undo. Its answers may still be on the labels topic.
_OLD_REOPEN = ("a2ing-console", b"reopen")
# One key, and so one partition: a rename and the answers around it must keep their order.
_KEY = b"console"
_EVENTS_KEPT = 30
_BATCH = 500
_DELIVERY_TIMEOUT_MS = 8000
_TURN_SECONDS = 3


class Feed:
    """Read `requests`, `outcomes` and `events` only under `lock`."""

    def __init__(self, clients: Clients, model: ModelFollower) -> None:
        self.requests = Requests()
        self.outcomes = Outcomes()
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self.lock = threading.Lock()
        self._clients = clients
        self._model = model
        self._format = format_for(clients.settings)
        self._kafka_lock = threading.Lock()
        self._writer = Writer(clients, {"message.timeout.ms": _DELIVERY_TIMEOUT_MS, "linger.ms": 0})
        topics = clients.settings.topics
        self.labels_topic_id = topic_id(clients, topics.labels)
        with contextlib.ExitStack() as stack:
            self._asked, self._answered, self._announced = self._readers = [
                stack.enter_context(Reader(clients, topic))
                for topic in (topics.label_requests, topics.labels, topics.events)
            ]
            self._replay()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._kafka_lock:
            self._closing.close()
            self._readers.clear()

    def follow(self) -> bool:
        """Apply what has arrived. Return whether more may be waiting."""
        self._settle()
        if not self._kafka_lock.acquire(blocking=False):
            return False
        try:
            self._check_usable()
            # Requests first: an answer is remembered only so long while its request is unread.
            return any(self._read_some(reader) for reader in self._readers)
        finally:
            self._kafka_lock.release()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Inside, every answer given so far has been read, and no other thread writes one."""
        # Or a stalled broker would tie up every thread of the web server.
        if not self._kafka_lock.acquire(timeout=_TURN_SECONDS):
            raise Unavailable("Kafka is slow to answer")
        try:
            self._check_usable()
            self._read_answers()
            yield
        finally:
            self._kafka_lock.release()

    def write(self, changes: dict[str, list[Label]]) -> None:
        """Call it inside `writing`, with the messages of each change under its id."""
        format, topic = self._format.plain, self._answered.topic
        self._writer.send(
            Outgoing(
                topic,
                _KEY,
                format.encode(message),
                [format.header, Stamp(change_id, part, len(messages)).header],
            )
            for change_id, messages in changes.items()
            for part, message in enumerate(messages)
        )
        self._writer.flush()
        with contextlib.suppress(KafkaException):  # they are saved; `follow` will read them
            self._read_answers()

    def _check_usable(self) -> None:
        if not self._readers:
            raise Unavailable("the console is reading the topics again")

    def _read_some(self, reader: Reader) -> bool:
        records = reader.read(_BATCH, 0)
        for record in records:
            self._apply(record)
        return len(records) == _BATCH

    def _read_answers(self) -> None:
        try:
            for record in self._answered.read_to_end(_BATCH):
                self._apply(record)
        except Unavailable:  # the registry: the reader is now past records that were not applied
            self._readers.clear()
            raise

    def _replay(self) -> None:
        for reader in self._readers:
            reader.rewind()
        firsts = self._announced.positions
        ends = end_offsets(self._clients, self._announced.topic, firsts)
        # Transaction markers take offsets too.
        self._announced.start({at: max(firsts[at], ends[at] - 4 * _EVENTS_KEPT) for at in firsts})
        # In order of time, so that only the requests open at one moment are held together.
        logs = (each.read_to_end(_BATCH) for each in self._readers)
        for record in heapq.merge(*logs, key=lambda record: record.timestamp()[1]):
            self._apply(record)
            self._settle()

    def _settle(self) -> None:
        """A request is closed or reopened when the message is read, so a refusal takes it back."""
        with self.lock:
            refused = self.outcomes.settle(self._model.outcomes_on(self.labels_topic_id))
        for message in refused:
            if message.request_id is None:
                continue
            with self._model.store() as store:
                stored = store.labels.get(keys.key_of_request(message.request_id))
            with self.lock:
                if stored:
                    self.requests.note_answer(message.request_id, stored.label, stored.by)
                else:
                    self.requests.reopen(message.request_id)

    def _apply(self, record: Message) -> None:
        value, headers = record.value(), headers_of(record) or []
        # The topics are public, and the service reports what is wrong on the labels topic.
        with contextlib.suppress(UserError):
            if record.topic() == self._asked.topic:
                self._note_request(self._format.read(value, headers, LabelRequest))
            elif record.topic() == self._answered.topic:
                self._note_label(self._format.read(value, headers, Label), record, headers)
            else:
                event = self._format.read(value, headers, Event)
                with self.lock:
                    self.events.append(event)

    def _note_request(self, message: LabelRequest) -> None:
        asked_at_ms = keys.asked_at_ms(self._clients.settings.name, message.request_id)
        if asked_at_ms and time.time() - asked_at_ms / 1000 < _ANSWERABLE_SECONDS:
            request = QueuedRequest.of(message, asked_at_ms / 1000)
            with self.lock:
                self.requests.note_request(request)

    def _note_label(self, message: Label, record: Message, headers: list[Header]) -> None:
        stamp, place = Stamp.find(headers), (record.partition() or 0, record.offset() or 0)
        with self.lock:
            if stamp and not self.outcomes.note(stamp, message, *place):
                return
            if (request_id := message.request_id) is None or message.rename is not None:
                return
            if message.junk:
                self.requests.note_answer(request_id, JUNK, message.by)
            elif message.label is None and (message.reopen or _OLD_REOPEN in headers):
                self.requests.reopen(request_id)
            elif message.label is not UNSET:
                label = None if message.label is None else normalise_label(message.label)
                self.requests.note_answer(request_id, label, message.by)
