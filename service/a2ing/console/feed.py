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

from a2ing.console.requests import Card, Question, Requests
from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets
from a2ing.kafka.reader import Reader
from a2ing.kafka.writer import Writer
from a2ing.learning.labels import normalise_label
from a2ing.messages.formats import FORMATS, Format, format_of
from a2ing.messages.schemas import Event, Label
from a2ing.processing.records import Outgoing, headers_of
from a2ing.state import request_ids

# The labels topic forgets answers after this long, so older requests only look open.
ANSWERABLE_SECONDS = 30 * 24 * 3600
# Marks the null label of an undo. To the service it is a retraction like any other.
_REOPEN = ("a2ing-console", b"reopen")
_EVENTS_KEPT = 30
_BATCH = 500
_DELIVERY_TIMEOUT_MS = 8000


class Feed:
    """Read `requests` and `events` only under `lock`."""

    def __init__(self, clients: Clients) -> None:
        self.requests = Requests()
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self.lock = threading.Lock()
        self._clients = clients
        self._format = FORMATS[clients.settings.format]
        self._kafka_lock = threading.RLock()
        self._writer = Writer(clients, {"message.timeout.ms": _DELIVERY_TIMEOUT_MS, "linger.ms": 0})
        topics = clients.settings.topics
        with contextlib.ExitStack() as stack:
            self._asked, self._answered, self._announced = (
                stack.enter_context(Reader(clients, topic))
                for topic in (topics.label_requests, topics.labels, topics.events)
            )
            self._replay()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._kafka_lock:
            self._closing.close()

    def follow(self) -> bool:
        """Apply what has arrived. Return whether more may be waiting."""
        with self._kafka_lock:
            # Requests first: an answer is remembered only so long while its request is unread.
            for reader in (self._asked, self._answered, self._announced):
                records = reader.read(_BATCH, 0)
                for record in records:
                    self._apply(record)
                if len(records) == _BATCH:
                    return True
        return False

    @contextlib.contextmanager
    def up_to_date(self) -> Iterator[None]:
        """Inside, `requests` holds every answer given so far, and no other thread writes one."""
        with self._kafka_lock:
            self._read_answers()
            yield

    def write(self, messages: list[Label], reopen: bool = False) -> None:
        """Return once Kafka has the messages and `requests` shows them."""
        format, topic = self._format, self._answered.topic
        headers = [format.header, _REOPEN] if reopen else [format.header]
        with self._kafka_lock:
            # Keyed, so that the messages about one request stay in order on any partition count.
            self._writer.send(
                Outgoing(topic, (each.request_id or "").encode(), format.encode(each), headers)
                for each in messages
            )
            self._writer.flush()
            with contextlib.suppress(KafkaException):  # they are saved; `follow` will read them
                self._read_answers()

    def _read_answers(self) -> None:
        for record in self._answered.read_to_end():
            self._apply(record)

    def _replay(self) -> None:
        for reader in (self._asked, self._answered, self._announced):
            reader.rewind()
        firsts = self._announced.positions
        ends = end_offsets(self._clients, self._announced.topic, firsts)
        # Transaction markers take offsets too.
        self._announced.start({at: max(firsts[at], ends[at] - 4 * _EVENTS_KEPT) for at in firsts})
        # In order of time, so that only the requests open at one moment are held together.
        logs = (each.read_to_end(_BATCH) for each in (self._asked, self._answered, self._announced))
        for record in heapq.merge(*logs, key=lambda record: record.timestamp()[1]):
            self._apply(record)

    def _apply(self, record: Message) -> None:
        # The topics are public, and the service reports what is wrong on the labels topic.
        with self.lock, contextlib.suppress(UserError):
            headers = headers_of(record) or []
            format = format_of(headers, self._format)
            if record.topic() == self._asked.topic:
                self._note_request(format.decode(record.value(), Question), format)
            elif record.topic() == self._answered.topic:
                self._note_label(format.decode(record.value(), Label), _REOPEN in headers)
            else:
                self.events.append(format.decode(record.value(), Event))

    def _note_request(self, question: Question, format: Format) -> None:
        asked_at_ms = request_ids.asked_at_ms(self._clients.settings.name, question.request_id)
        if asked_at_ms and time.time() - asked_at_ms / 1000 < ANSWERABLE_SECONDS:
            question.meta = question.meta.copy()  # or it would keep the whole record alive
            self.requests.note_request(Card(question, format, asked_at_ms / 1000))

    def _note_label(self, message: Label, reopen: bool) -> None:
        if message.request_id is None or message.label is UNSET or message.rename is not None:
            return
        if message.label is not None:
            self.requests.note_answer(message.request_id, normalise_label(message.label))
        elif reopen:
            self.requests.reopen(message.request_id)
        else:
            self.requests.note_answer(message.request_id, None)
