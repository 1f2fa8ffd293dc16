"""Latency, idling, memory, recovery, a large model, and what replicas cost each other."""

import time

import msgpack
import numpy as np

from benchmarks.service import data
from benchmarks.service.rig import PARTITIONS, as_bytes, committed, discard, fill, megabytes, table
from tests.support.deployment import wait_for


def oracle_for(deployment, y):
    return deployment.oracle(
        lambda request: str(y[id]) if isinstance(id := request["id"], int) else None
    )


def latency(rig):
    taught, (X, y) = data.taught_and_stream(data.real(rig.data, 64), 50_000)
    model = rig.model(*taught)

    def measure(rate, seconds, answering):
        count = min(len(X), rig.size(rate * seconds))
        with rig.deployment(model) as deployment:
            worker = deployment.start()
            deployment.classify(taught.X[:10])
            if answering:
                oracle_for(deployment, y)
            tail, sent_at, delays = deployment.tail("predictions"), [], []
            start, topic = time.monotonic(), deployment.topic("features")
            while len(delays) < count:
                assert worker.process.poll() is None, worker.log
                for id in range(len(sent_at), min(count, int((time.monotonic() - start) * rate))):
                    sent_at.append(time.monotonic())
                    value = msgpack.packb(as_bytes(id, X[id]))
                    deployment.producer.produce(topic, value, partition=id % PARTITIONS)
                deployment.producer.poll(0)
                ids = [msgpack.unpackb(record.value())["id"] for record in tail.poll(0.002)]
                delays += [time.monotonic() - sent_at[id] for id in ids]
            answers = worker.metric("a2ing_answers_total")
        quantiles = (f"{1000 * q:.0f}" for q in np.quantile(delays, [0.5, 0.99]))
        return f"{rate:,}", "yes" if answering else "no", f"{answers:,.0f}", *quantiles

    cases = [(10, 10, True), (5000, 10, False), (5000, 10, True)]
    header = ["Records/s", "Every request answered at once", "Answers", "p50 (ms)", "p99 (ms)"]
    table(header, (measure(*case) for case in cases))


def idle(rig):
    seconds = rig.size(20)
    with rig.deployment(rig.model(*data.blobs(1000, 64))) as deployment:
        worker = deployment.start()
        time.sleep(3)
        names = "process_cpu_seconds_total", "a2ing_transactions_total"
        before = [worker.metric(name) for name in names]
        time.sleep(seconds)
        cpu, transactions = (
            worker.metric(name) - was for name, was in zip(names, before, strict=True)
        )
    header = [f"Idle for {seconds} s: share of a core", "Transactions"]
    table(header, [(f"{cpu / seconds:.1%}", int(transactions))])


def memory(rig):
    """While it drains a backlog and learns."""
    taught, (X, y) = data.taught_and_stream(data.real(rig.data, 384), rig.size(300_000))
    with rig.deployment(rig.model(*taught), checkpoint_interval_seconds=2) as deployment:
        fill(deployment, X)
        oracle_for(deployment, y)
        worker, peaks, start = deployment.start(), [0] * 4, time.monotonic()
        while (done := committed(deployment, deployment.name)) < len(y):
            quarter = 4 * done // len(y)
            peaks[quarter] = max(peaks[quarter], megabytes(worker, "VmRSS"))
            time.sleep(0.05)
        rate, answers = done / (time.monotonic() - start), worker.metric("a2ing_answers_total")
        discard(deployment)
    table(
        ["Peak MB in each quarter of the backlog", "Records/s", "Answers learned"],
        [(", ".join(f"{peak:.0f}" for peak in peaks), f"{rate:,.0f}", f"{answers:,.0f}")],
    )


def many_labels(rig):
    """100,000 labels of 384 features wait on the labels topic, sorted by class."""
    rows, count = data.real(rig.data, 384), rig.size(100_000)
    held, rest = np.split(np.random.default_rng(0).permutation(len(rows.y)), [1000])
    X, y = data.varied(rows.take(rest), count + 1)

    def teach(ids):
        deployment.send("labels", (as_bytes(int(id), X[id]) | {"label": str(y[id])} for id in ids))

    def error():
        labels = [each["label"] for each in deployment.classify(rows.X[held])]
        return f"{np.mean(labels != rows.y[held]):.1%}"

    def checkpoints():
        return deployment.tail("checkpoints").drain()

    with rig.deployment(dimension=384, checkpoint_interval_seconds=5) as deployment:
        teach(np.argsort(y[:count], kind="stable"))
        start = time.monotonic()
        first = deployment.spawn()
        deployment.settle()
        learned = time.monotonic() - start
        results = {
            "Seconds to learn them": f"{learned:.0f}",
            "CPU seconds for that": f"{first.metric('process_cpu_seconds_total'):.0f}",
            "Error on 1,000 held-out rows": error(),
        }
        deployment.settle()
        time.sleep(6)
        before = len(checkpoints())
        teach([count])
        deployment.settle()
        time.sleep(6)
        written = sum(len(record.value() or b"") for record in checkpoints()[before:])
        results["MB of checkpoints in the interval after one more label"] = f"{written / 1e6:.1f}"
        results["Peak MB of the worker that learned them"] = f"{megabytes(first):.0f}"
        first.stop()
        start = time.monotonic()
        second = deployment.start()
        results["Seconds from a new worker's start to ready"] = f"{time.monotonic() - start:.1f}"
        results["Its error on the same rows"] = error()
        results["Its peak MB"] = f"{megabytes(second):.0f}"
    table([f"{count:,} labels of 384 features", ""], results.items())


def recovery(rig):
    model, X = rig.model(*data.blobs(1000, 64)), data.blobs(rig.size(60_000), 64, seed=2).X

    def takeover(end):
        with rig.deployment(model) as deployment:
            workers = [deployment.spawn(), deployment.spawn()]
            wait_for(lambda: [w.metric("a2ing_assigned_partitions") for w in workers] == [3, 3])
            fill(deployment, X)  # so that a transaction is open
            start = time.monotonic()
            end(workers[0])
            fill(deployment, X[:PARTITIONS])
            tail = deployment.tail("predictions")
            wait_for(lambda: tail.poll() is None or len(tail.records) >= len(X) + PARTITIONS)
            return f"{time.monotonic() - start:.1f}"

    def start_up():
        with rig.deployment(model) as deployment:
            deployment.start().stop()
            start = time.monotonic()
            deployment.start()
            return f"{time.monotonic() - start:.1f}"

    rows = {
        "SIGTERM, until the other worker has answered everything": takeover(lambda w: w.signal(15)),
        "`kill -9`, the same": takeover(lambda worker: worker.kill()),
        "Process start to ready, with 1,000 labels of 64 features": start_up(),
    }
    table(["Event", "Seconds"], rows.items())


def journal(rig):
    """Every replica applies every other replica's requests and answers."""

    def measure(dimension):
        taught, (X, y) = data.taught_and_stream(data.real(rig.data, dimension), rig.size(30_000))
        with rig.deployment(rig.model(*taught)) as deployment:
            worker, oracle = deployment.start(), oracle_for(deployment, y)
            for ids in np.array_split(np.arange(len(y)), 10):
                fill(deployment, ids.tolist(), lambda _, id: as_bytes(id, X[id]))
                deployment.settle()
            oracle.stop()
            deployment.settle()
            answers = worker.metric("a2ing_answers_total")
            size = worker.metric("a2ing_journal_bytes_total") / answers
            seconds = worker.metric("a2ing_journal_apply_seconds_total") / answers
        return dimension, f"{size:,.0f}", f"{1000 * seconds:.2f}", f"{0.5 / seconds:,.0f}"

    header = [
        "Features",
        "Journal bytes per label",
        "Apply ms per label",
        "Labels/s at half a core",
    ]
    table(header, map(measure, (64, 384)))
