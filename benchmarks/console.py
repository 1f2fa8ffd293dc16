"""Times `a2ing console` on real Kafka: python -m benchmarks.console [--labels N] [--requests N]

The records are generated: the times depend on their number and width, not on what they mean.
"""

import argparse
import http.client
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from a2ing.state import keys
from tests.support import broker, browsers
from tests.support.deployment import A2ING, Deployment, float32, wait_for

# From the key's own time stamp to the first frame after the record has been replaced.
NEXT_RECORD = """() => {
  window.delays = [];
  addEventListener("keydown", ({ key, timeStamp }) => {
    if (key !== "Enter") return;
    const shown = () => document.querySelector("#record .main-text")?.textContent;
    const before = shown();
    const painted = () => delays.push(performance.now() - timeStamp);
    const check = () => (shown() === before ? requestAnimationFrame(check) : setTimeout(painted));
    requestAnimationFrame(check);
  }, { capture: true });
}"""
# From a change of the search field to the first frame with its results.
SEARCH = """async (text) => {
  const field = document.querySelector("#search");
  const shown = () => document.querySelector("#results").textContent;
  const [before, started] = [shown(), performance.now()];
  field.value = text;
  field.dispatchEvent(new Event("input"));
  while (shown() === before) await new Promise(requestAnimationFrame);
  await new Promise((painted) => setTimeout(painted));
  return performance.now() - started;
}"""


class Records:
    def __init__(self, classes, dimension):
        self.rng = np.random.default_rng(0)
        self.centres = self.rng.normal(size=(classes, dimension))
        self.words = ["".join(self.rng.choice(list("aeioulmnrst"), 7)) for _ in range(5000)]

    def draw(self, count):
        """A label, a vector and a text for each."""
        for number in self.rng.integers(len(self.centres), size=count):
            vector = self.centres[number] + self.rng.normal(size=self.centres.shape[1])
            text = " ".join(self.words[place] for place in self.rng.integers(5000, size=20))
            yield f"{self.words[number]}_class_{number}", vector, text


def fill(deployment, records, options):
    deployment.start()
    examples = (
        {"id": id, "label": label, "vector": float32(x), "meta": text, "by": f"person {id % 7}"}
        for id, (label, x, text) in enumerate(records.draw(options.labels))
    )
    deployment.send("labels", examples)
    deployment.settle()
    now = time.time()
    requests = (
        {
            "request_id": keys.request_id(deployment.name, int(1000 * now), id),
            "id": id,
            "reason": "uncertain",
            "candidates": [{"label": label, "probability": 0.5}],
            "cluster": None,
            "meta": text,
            "vector": float32(x),
            "expires_at": now + 3600,
        }
        for id, (label, x, text) in enumerate(records.draw(options.requests))
    )
    topic, producer = deployment.topic("label-requests"), deployment.producer
    for request in requests:
        producer.produce(topic, deployment.encode(request), request["request_id"])
        producer.poll(0)
    assert producer.flush(120) == 0


def report(name, milliseconds):
    median, high = np.percentile(milliseconds, [50, 95])
    print(f"| {name} | {median:.1f} | {high:.1f} | {len(milliseconds)} |", flush=True)


def time_calls(port, name, path, bodies):
    connection, times = http.client.HTTPConnection("127.0.0.1", port), []
    for body in bodies:
        encoded, started = body and json.dumps(body).encode(), time.perf_counter()
        method = "POST" if body else "GET"
        connection.request(method, f"/api/{path}", encoded, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        content = reply.read()
        times.append(1000 * (time.perf_counter() - started))
        assert reply.status == 200, content
    report(name, times)


def time_api(port, records):
    rows = [{"vector": x.tolist()} for _, x, _ in records.draw(300)]
    time_calls(port, "Predict one vector", "predict", rows)
    time_calls(port, "Predict one vector, explained", "predict?explain=true", rows[:30])
    time_calls(port, "Predict 100 vectors", "predict", [rows[:100]] * 10)
    time_calls(port, "Poll the queue", "poll", [{"tab": "benchmark"}] * 10)


def time_page(port, records, answers):
    with sync_playwright() as playwright:
        page = browsers.chromium(playwright).new_page()
        page.goto(f"http://127.0.0.1:{port}/#labels")
        page.fill("#person", "benchmark")
        page.keyboard.press("Enter")
        page.wait_for_selector(".label-row")
        texts = [text for word in records.words[:8] for text in (word, word[:2])]
        report("Search, in the page", [page.evaluate(SEARCH, text) for text in texts])
        page.click("nav >> text=Queue")
        page.wait_for_selector(".option.candidate")
        page.evaluate(NEXT_RECORD)
        for _ in range(answers):
            page.wait_for_timeout(700)
            page.keyboard.press("Enter")
        page.wait_for_selector("#last >> text=applied", timeout=120_000)
        report("From an answer to the next record", page.evaluate("delays"))


def run(address, folder, options):
    records = Records(options.classes, options.dimension)
    with Deployment(address, folder, options.dimension) as deployment:
        fill(deployment, records, options)
        port, started = broker.free_port(), time.perf_counter()
        console = deployment.spawn([*A2ING, "console"], console_port=port)
        console.port = port
        wait_for(lambda: console.get("/readyz")[0] == 200, 300)
        print(f"{vars(options)}\nThe console was ready in {time.perf_counter() - started:.1f} s")
        print("| Call | Median, ms | 95th percentile, ms | Calls |\n|---|---|---|---|")
        time_api(port, records)
        time_page(port, records, options.answers)
        time_calls(port, "The overview, first call", "overview", [None])
        time_calls(port, "The graph, first call", "graph", [None])
        status = Path(f"/proc/{console.process.pid}/status")
        if status.exists():
            print(*(line for line in status.read_text().splitlines() if "VmHWM" in line))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=20_000, help="open ones")
    parser.add_argument("--classes", type=int, default=77)
    parser.add_argument("--dimension", type=int, default=384)
    parser.add_argument("--answers", type=int, default=15)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        if address := os.environ.get("KAFKA_TEST_BROKER"):
            run(address, folder, options)
        else:
            with broker.LocalKafka(folder) as kafka:
                run(kafka.address, folder, options)
