"""A live stream of noisy digits with a few invalid records, and people who label it."""

import contextlib
import threading

import msgpack
import numpy as np

from tests.support.checker import REVERTED
from tests.support.deployment import float32
from tests.support.digits import split_digits

PARTITIONS = 6
TICKS_PER_SECOND = 20
FLOOD = 1000


class Traffic:
    def __init__(self, deployment, seed, rate):
        self.sent = 0
        self.partitions = PARTITIONS
        self.invalid = set()
        self._deployment = deployment
        self._rng = np.random.default_rng(seed)
        self._rate = rate
        self._X, self._y, *_ = split_digits()
        self._requests = deployment.tail("label-requests")
        self._predictions = deployment.tail("predictions")
        self._overdue = []
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        for tick in range(10**9):
            if self._stopping.wait(1 / TICKS_PER_SECOND):
                return
            with self._lock:
                self.send(self._rate // TICKS_PER_SECOND)
                # Answering in bursts lets requests pile up against their ceiling.
                if tick % 8 == 0:
                    self._answer()
                    self._label_by_ref(self._predictions.poll(0)[-1:])

    @contextlib.contextmanager
    def halted(self):
        """With all that was sent so far delivered."""
        with self._lock:
            assert self._deployment.producer.flush(120) == 0
            yield

    def send(self, count):
        ids = range(self.sent, self.sent + count)
        rows = self._X[np.array(ids) % len(self._X)] + self._rng.normal(0, 1, (count, 64))
        for id, row in zip(ids, rows, strict=True):
            self._produce("features", {"id": id, "vector": float32(row)}, id % self.partitions)
            if id % 500 == 0:
                self._send_invalid(id)
        self.sent += count

    def _send_invalid(self, id):
        maps = [{"id": id, "vector": [1.0]}, {"request_id": f"?{id}", "label": 1}]
        value = [b"\xc1%d" % id, *map(msgpack.packb, maps)][id // 500 % 7 % 3]
        self.invalid.add(value)
        self._produce("labels" if id % 1500 == 0 else "features", value)

    def _truth(self, message):
        return {"label": str(self._y[message["id"] % len(self._y)]), "by": "oracle"}

    def _answer(self):
        """Every fourth answer is kept back, until long after its request has expired."""
        for record in self._requests.poll(0):
            request = msgpack.unpackb(record.value())
            answer = {"request_id": request["request_id"], **self._truth(request)}
            if self._rng.random() < 0.25:
                self._overdue.append(answer)
            else:
                self._produce("labels", answer)

    def _label_by_ref(self, records, **instead):
        for record in records:
            prediction = msgpack.unpackb(record.value())
            self._produce(
                "labels", {"ref": prediction["ref"], **self._truth(prediction), **instead}
            )

    def flood(self):
        """The overdue answers, and repeats of old ones to make up the number, shuffled."""
        with self._lock:
            answers, self._overdue = self._overdue, []
            old = self._rng.permutation(len(self._requests.records))[: max(0, FLOOD - len(answers))]
            for request in (msgpack.unpackb(self._requests.records[n].value()) for n in old):
                answers.append({"request_id": request["request_id"], **self._truth(request)})
            for number in self._rng.permutation(len(answers)):
                self._produce("labels", answers[number])

    def vandalise(self):
        """Wrong labels, for new records and over right ones."""
        with self._lock:
            self._label_by_ref(self._predictions.records[-20:], label="spam", by=REVERTED)
            for record in self._requests.records[-20:]:
                request_id = msgpack.unpackb(record.value())["request_id"]
                self._produce("labels", {"request_id": request_id, "label": "spam", "by": REVERTED})

    def _produce(self, role, message, partition=-1):
        producer = self._deployment.producer
        value = message if isinstance(message, bytes) else msgpack.packb(message)
        while len(producer) > 50_000:
            producer.poll(0.05)
        producer.produce(self._deployment.topic(role), value, partition=partition)
        producer.poll(0)

    def finish(self):
        self._stopping.set()
        self._thread.join()
        for _ in range(3):
            self._answer()
            with self.halted():
                self._deployment.settle()
        for answer in self._overdue:
            self._produce("labels", answer)
        with self.halted():
            self._deployment.settle()
