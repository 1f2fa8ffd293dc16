"""A service and its consoles inside the test's process, on a real broker."""

import contextlib
import json
import secrets
import time
import urllib.error
import urllib.request
import uuid

from a2ing.console.access import Access
from a2ing.console.server import serving
from a2ing.demo.deployment import delete_topics, working
from a2ing.kafka.clients import Clients
from a2ing.settings import Settings
from a2ing.state import keys
from a2ing.worker.worker import Worker
from tests.support.deployment import Deployment, wait_for

TOKEN = "correct-horse-battery"
CENTRES = {"card lost": [9, 0, 0, 0], "refund": [0, 9, 0, 0], "transfer": [0, 0, 9, 0]}


def fetch(url, body=None, headers=None):
    """Return the status, the headers and the content."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    for name, value in (headers or {}).items():
        request.add_header(name, value)
    try:
        reply = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        is_json = reply.headers.get_content_type() == "application/json"
        return reply.status, reply.headers, json.load(reply) if is_json else reply.read()


class Console:
    def __init__(self, settings, **access):
        self._stack = contextlib.ExitStack()
        self.url = self._stack.enter_context(serving(settings, Access(**{"port": 0} | access))).url
        self.port = int(self.url.strip("/").rpartition(":")[2])

    def wait_ready(self):
        wait_for(lambda: fetch(self.url + "readyz")[0] == 200)
        return self

    def close(self):
        self._stack.close()

    def call(self, name, body=None):
        status, _, content = fetch(f"{self.url}api/{name}", body)
        assert status == 200, content
        return content

    def queue(self, count=None, **poll):
        """Return the head of the queue, once `count` requests are open."""
        wait_for(lambda: count in (None, self.call("poll", {})["open"]))
        return self.call("poll", poll)["requests"]

    def submit(self, kind, by="ada", **change):
        """Return the change's id, and the console's own refusal or None."""
        change = {"kind": kind, "id": uuid.uuid4().hex} | change
        refused = self.call("changes", {"by": by, "changes": [change]})["refused"]
        return change["id"], dict(refused).get(change["id"])

    def outcome(self, change_id):
        return self.call("poll", {"changes": [change_id]})["outcomes"].get(change_id)

    def change(self, kind, **change):
        """Return "applied", or the reason for refusing."""
        change_id, refusal = self.submit(kind, **change)
        if refusal:
            return refusal
        wait_for(lambda: (self.outcome(change_id) or {}).get("state") in ("applied", "refused"))
        return self.outcome(change_id).get("error", "applied")

    def answer(self, request_id, label, **change):
        return self.change("answer", request_id=request_id, label=label, creates=True, **change)

    def classes(self):
        return dict(self.call("overview")["classes"])

    def labels(self, **search):
        return {row["id"]: row for row in self.call("labels", search)["rows"]}


def near(label, step=0.25):
    return [*CENTRES[label][:3], step]


class Bench:
    def __init__(self, address, folder, **model):
        name, kafka = f"console-{secrets.token_hex(4)}", {"bootstrap.servers": address}
        self.settings = Settings(name, kafka, model=model or {"dimension": 4}, partitions=1)
        self._stack = stack = contextlib.ExitStack()
        stack.callback(delete_topics, Clients(self.settings))
        self._service = stack.enter_context(contextlib.ExitStack())
        self.start_service()
        self.deployment = stack.enter_context(Deployment(address, folder, name=name))
        self._asked = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start_service(self):
        self._service.enter_context(working(Worker(self.settings)))

    def stop_service(self):
        self._service.close()

    def console(self, **access):
        console = Console(self.settings, **access)
        self._stack.callback(console.close)
        return console.wait_ready()

    def teach(self, examples):
        self.deployment.send("labels", examples)
        self.deployment.settle()

    def teach_three_classes(self, each=6):
        self.teach(
            {"id": f"{label}-{step}", "vector": near(label, step / each), "label": label}
            for label in CENTRES
            for step in range(each)
        )

    def request(self, meta=None, candidates=(), age=0, **fields):
        """A request as the service would write it, so that no test depends on what it asks."""
        self._asked += 1
        asked_at, key = time.time() - age, secrets.randbits(63)
        return {
            "request_id": keys.request_id(self.settings.name, int(1000 * asked_at), key),
            "id": f"record-{self._asked}",
            "reason": "uncertain",
            "candidates": [{"label": label, "probability": 0.3} for label in candidates],
            "cluster": None,
            "meta": meta,
            "vector": [0, 0, 0, 9 + self._asked / 10],
            "expires_at": asked_at + 3600,
        } | fields

    def ask(self, *arguments, **fields):
        request = self.request(*arguments, **fields)
        self.deployment.send("label-requests", [request], key=request["request_id"])
        return request["request_id"]

    def written(self, count=0):
        """What people have put on the labels topic, once there are `count` messages."""

        def read():
            return [each for each in self.deployment.read("labels") if "by" in each]

        wait_for(lambda: len(read()) >= count)
        return read()

    def answers(self, count=0):
        """The same as pairs of request id and label."""
        return [
            (each.get("request_id"), "junk" if each.get("junk") else each.get("label"))
            for each in self.written(count)
        ]
