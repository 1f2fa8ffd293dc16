"""A service and its consoles inside the test's process, on a real broker."""

import contextlib
import json
import time
import urllib.error
import urllib.request

from a2ing.console.access import Access
from a2ing.console.server import serving
from a2ing.demo.deployment import running
from a2ing.state import request_ids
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

    def queue(self, count=None, **look):
        """Return the head of the queue, once `count` requests are open."""
        wait_for(lambda: count in (None, self.call("queue", {})["open"]))
        return self.call("queue", look)["requests"]

    def classes(self):
        return dict(self.call("overview")["classes"])


class Bench:
    def __init__(self, address, folder):
        self._stack = stack = contextlib.ExitStack()
        self.settings = stack.enter_context(running({"bootstrap.servers": address}, 4)).settings
        self.deployment = stack.enter_context(Deployment(address, folder, name=self.settings.name))
        self._asked = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def console(self, **access):
        console = Console(self.settings, **access)
        self._stack.callback(console.close)
        return console.wait_ready()

    def teach_three_classes(self):
        """Six labels each."""
        examples = [
            {"id": f"{label}-{step}", "vector": [*centre[:3], step / 10], "label": label}
            for label, centre in CENTRES.items()
            for step in range(6)
        ]
        self.deployment.send("labels", examples)
        self.deployment.read("events", len(CENTRES))

    def request(self, meta=None, candidates=(), age=0, **fields):
        """A request as the service would write it, so that no test depends on what it asks."""
        self._asked += 1
        asked_at = time.time() - age
        return {
            "request_id": request_ids.new(self.settings.name, int(1000 * asked_at)),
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
        self.deployment.send("label-requests", [request])
        return request["request_id"]

    def answers(self, count=0):
        """The pairs of request id and label on the labels topic, once there are `count`."""

        def read():
            messages = self.deployment.read("labels")
            return [
                (each["request_id"], each["label"]) for each in messages if "request_id" in each
            ]

        wait_for(lambda: len(read()) >= count)
        return read()
