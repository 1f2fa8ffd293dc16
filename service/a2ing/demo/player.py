"""The service's users, played through its public topics: a producer, a reader and an oracle."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Self

from a2ing.demo.digits import picture
from a2ing.demo.tally import Tally
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader
from a2ing.kafka.writer import Writer
from a2ing.messages.formats import MSGPACK
from a2ing.messages.schemas import DeadLetter, Event, Feature, Label, LabelRequest, Prediction
from a2ing.processing.records import Outgoing

PATIENCE_SECONDS = 10
_TICK_SECONDS = 0.05
_RECORDS_PER_TICK = 6
# On a slow machine the stream waits for the service, so that the story stays the same.
_MAX_IN_FLIGHT = 30
# It waits for a person too.
_RECORDS_PER_TICK_FOR_A_PERSON = 2
_MAX_OPEN_FOR_A_PERSON = 8


class Player:
    """With `by_hand`, a person answers the requests and the oracle stays silent."""

    def __init__(self, clients: Clients, tally: Tally, by_hand: bool) -> None:
        self._clients = clients
        self._topics = topics = clients.settings.topics
        self._tally = tally
        self._by_hand = by_hand
        self._writer = Writer(clients)
        self._asked: set[str] = set()
        self._answers: dict[str, bool] = {}
        outputs = topics.predictions, topics.label_requests, topics.events, topics.dead_letters
        with contextlib.ExitStack() as stack:
            self._readers = {
                topic: stack.enter_context(Reader(clients, topic))
                for topic in (*outputs, topics.labels)
            }
            for reader in self._readers.values():
                reader.rewind()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def play(self, show: Callable[[], None], interrupted: threading.Event) -> None:
        """Return when all that was sent has its reply, or when replies have stopped coming."""
        tally, replied_at = self._tally, time.monotonic()
        while self._in_flight > 0 or not (tally.sent == len(tally.digits) or interrupted.is_set()):
            before = self._in_flight
            self._listen()
            if self._in_flight < before or not before:
                replied_at = time.monotonic()
            elif time.monotonic() - replied_at > PATIENCE_SECONDS:
                break
            if not interrupted.is_set():
                self._send()
            show()
            time.sleep(_TICK_SECONDS)

    @property
    def _in_flight(self) -> int:
        return self._tally.unanswered - len(self._tally.refusals)

    def _send(self) -> None:
        tally, digits = self._tally, self._tally.digits
        count = min(_RECORDS_PER_TICK, _MAX_IN_FLIGHT - self._in_flight)
        if self._by_hand:
            waiting = len(self._asked - self._answers.keys()) >= _MAX_OPEN_FOR_A_PERSON
            count = 0 if waiting else min(count, _RECORDS_PER_TICK_FOR_A_PERSON)
        for row in range(tally.sent, min(tally.sent + count, len(digits))):
            vector = digits.vectors[row]
            meta = {"image": picture(vector)} if self._by_hand else None
            self._produce(self._topics.features, Feature(vector.tobytes(), row, meta))
            tally.sent += 1
        self._writer.flush()

    def _listen(self) -> None:
        tally, topics = self._tally, self._topics
        self._clients.pulse()
        for prediction in self._read(topics.predictions, Prediction):
            tally.note_prediction(prediction)
        for event in self._read(topics.events, Event):
            tally.note_event(event)
        tally.refusals += [letter.error for letter in self._read(topics.dead_letters, DeadLetter)]
        for request in self._read(topics.label_requests, LabelRequest):
            self._asked.add(request.request_id)
            row = int(request.id)
            if not self._by_hand and row < tally.digits.test_from:
                self._produce(topics.labels, Label(tally.digits.labels[row], request.request_id))
        for answer in self._read(topics.labels, Label):
            if answer.request_id and answer.reopen:
                self._answers.pop(answer.request_id, None)
            elif answer.request_id:
                self._answers[answer.request_id] = answer.label is not None
        tally.labels_used = sum(self._answers.values())

    def _read[Message](self, topic: str, kind: type[Message]) -> Iterator[Message]:
        for record in self._readers[topic].read(1000, 0):
            yield MSGPACK.read(record.value(), None, kind)

    def _produce(self, topic: str, message: Feature | Label) -> None:
        # One key, and so one partition: the story depends on the records' order.
        self._writer.send([Outgoing(topic, b"demo", MSGPACK.encode(message))])
