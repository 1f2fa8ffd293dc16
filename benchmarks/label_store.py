"""Measures the label store on real Kafka: python -m benchmarks.label_store [commands] [late]

`commands` gives the time and the peak memory of each command that goes through all labels. `late`
gives the longest pause in predictions while expired requests are answered in shuffled order.
KAFKA_TEST_BROKER names a broker that is running already; otherwise one is started.
"""

import argparse
import contextlib
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from a2ing import Learner, storage
from a2ing.state.labels import file_record
from benchmarks.service.rig import table
from tests.support.broker import running_kafka
from tests.support.deployment import A2ING, Deployment, float32, wait_for

DIMENSION, CLASSES = 384, 77


def commands(address, folder, scale):
    count, rng = round(100_000 * scale), np.random.default_rng(0)
    y = rng.integers(CLASSES, size=count)
    X = rng.standard_normal((count, DIMENSION), np.float32)
    X += rng.standard_normal((CLASSES, DIMENSION), np.float32)[y]
    learner = Learner()
    learner.teach(X, y, np.arange(count))
    records = (file_record(n, str(y[n]), n, None, {"text": "word " * 20}) for n in range(count))
    storage.write_file(folder / "seed", learner.state() | {"records": records})
    del learner, X

    with Deployment(address, folder, dimension=None) as deployment:

        def measure(*arguments):
            start, command = time.monotonic(), deployment.spawn([*A2ING, *map(str, arguments)])
            peak = 0
            # Not the child's rusage, which starts from this process's own peak.
            while command.process.poll() is None:
                with contextlib.suppress(OSError, IndexError):
                    status = Path(f"/proc/{command.process.pid}/status").read_text()
                    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
                time.sleep(0.02)
            assert command.process.returncode == 0, command.log
            return f"`a2ing {arguments[0]}`", f"{time.monotonic() - start:.1f}", f"{peak:.0f}"

        steps = [
            ("import", folder / "seed"),
            ("export", folder / "exported"),
            ("labels", "--output", folder / "labels.jsonl"),
            ("rebuild",),
        ]
        header = [f"{count:,} labels of {DIMENSION} features", "Seconds", "Peak MB"]
        table(header, (measure(*step) for step in steps))


def late(address, folder, scale):
    wanted, rng = round(20_000 * scale), np.random.default_rng(0)
    settings = {"label_budget": 1, "max_pending": 100_000, "request_ttl_seconds": 1}

    def rows(count):
        return [{"vector": float32(row)} for row in rng.normal(size=(count, 64))]

    with Deployment(address, folder, dimension=64, **settings) as deployment:
        worker = deployment.start()
        while worker.metric("a2ing_label_requests_total") < wanted:
            deployment.send("features", rows(5000))
            deployment.settle()
        wait_for(lambda: worker.metric("a2ing_pending_requests") == 0)
        requests, tail = deployment.read("label-requests"), deployment.tail("predictions")
        chosen = rng.permutation(len(requests))[: wanted // 20]
        tail.drain()
        answers = [{"request_id": requests[n]["request_id"], "label": int(n % 4)} for n in chosen]
        deployment.send("labels", answers)
        start = last = time.monotonic()
        pauses, learned = [], 0
        while learned < len(answers) or len(pauses) < 10:
            deployment.send("features", rows(1))
            while not tail.poll(0.005):
                pass
            pauses.append(time.monotonic() - last)
            learned, last = worker.metric("a2ing_answers_total"), time.monotonic()
    table(
        [f"{len(answers):,} answers to {len(requests):,} expired requests", "Seconds"],
        [
            ("Until all are stored, at most", f"{last - start:.1f}"),
            ("Longest wait for a prediction meanwhile", f"{max(pauses):.2f}"),
        ],
    )


if __name__ == "__main__":
    parts = {"commands": commands, "late": late}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="commands, late; both by default")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of labels")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    given = os.environ.get("KAFKA_TEST_BROKER")
    broker = contextlib.nullcontext(given) if given else running_kafka()
    with broker as address, tempfile.TemporaryDirectory() as folder:
        for name in options.parts or parts:
            parts[name](address, Path(folder), options.scale)
