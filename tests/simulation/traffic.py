"""Records from three blobs, and every kind of message on the labels topic."""

import msgpack

CLASSES = "abc"


class Traffic:
    def __init__(self, cluster, topics):
        self.invalid = set()
        self._cluster, self._topics = cluster, topics
        self._random = cluster.scheduler.random
        self._sent = 0
        self._answered = set()

    def step(self):
        self.send(self._random.choice([0, 2, 5]))
        requests = self._read(self._topics.label_requests)
        for request in requests:
            if request["request_id"] not in self._answered and self._random.random() < 0.3:
                self._answered.add(request["request_id"])
                self._label({"request_id": request["request_id"]}, CLASSES[request["id"] % 3])
        chance, label = self._random.random(), self._random.choice([*CLASSES, None])
        if chance < 0.15 and requests:  # late, or a correction, a retraction or a skip
            self._label({"request_id": self._random.choice(requests)["request_id"]}, label)
        elif chance < 0.3 and (predictions := self._read(self._topics.predictions)):
            self._label({"ref": self._random.choice(predictions)["ref"]}, label)
        elif chance < 0.45:
            number = self._random.randrange(4)
            self._label({"id": f"example-{number}", "vector": [number * 5.0, 1.0]}, label)
        elif chance < 0.55:  # applied twice, this swap would undo itself
            for old, new in ("a", "spare"), ("b", "a"), ("spare", "b"):
                self._append(self._topics.labels, msgpack.packb({"rename": old, "to": new}))
        elif chance < 0.65:
            self.invalid.add(value := b"\xc1%d" % len(self.invalid))
            self._append(self._random.choice([self._topics.features, self._topics.labels]), value)

    def send(self, count):
        for id in range(self._sent, self._sent + count):
            vector = [id % 3 * 5 + self._random.gauss(0, 1), self._random.gauss(0, 1)]
            self._append(self._topics.features, msgpack.packb({"id": id, "vector": vector}))
        self._sent += count

    def _label(self, subject, label):
        self._append(self._topics.labels, msgpack.packb(subject | {"label": label, "by": "ann"}))

    def _append(self, topic, value):
        partition = self._random.randrange(len(self._cluster.topics[topic].logs))
        self._cluster.append(topic, partition, value)

    def _read(self, topic):
        return [msgpack.unpackb(each.value()) for each in self._cluster.topics[topic].committed()]
