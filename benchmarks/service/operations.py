"""Latency, idling, recovery, and what replicas cost each other."""

import time

import msgpack
import numpy as np

from benchmarks.service.rig import blobs, committed, discard, resident_megabytes, table
from tests.support.deployment import float32, wait_for


def oracle_for(deployment, y):
    return deployment.oracle(
        lambda request: int(y[id % len(y)]) if isinstance(id := request["id"], int) else None
    )


def latency(rig):
    X, y = blobs(20_000, 64, seed=2)

    def measure(rate, seconds, answering):
        with rig.deployment(64, 1000) as deployment:
            deployment.start()
            deployment.classify(X[:10])
            if answering:
                oracle_for(deployment, y)
            tail, sent_at, delays = deployment.tail("predictions"), [], []
            start, topic = time.monotonic(), deployment.topic("features")
            while len(delays) < rate * seconds:
                for id in range(len(sent_at), int(min(seconds, time.monotonic() - start) * rate)):
                    sent_at.append(time.monotonic())
                    message = {"id": id, "vector": float32(X[id % len(X)])}
                    deployment.producer.produce(topic, msgpack.packb(message), partition=id % 6)
                deployment.producer.poll(0)
                ids = [msgpack.unpackb(record.value())["id"] for record in tail.poll(0.002)]
                delays += [time.monotonic() - sent_at[id] for id in ids]
        quantiles = (f"{1000 * q:.0f}" for q in np.quantile(delays, [0.5, 0.99]))
        return f"{rate:,}", "yes" if answering else "no", *quantiles

    cases = [(10, 15, True), (5000, 10, False), (5000, 10, True)]
    header = ["Records/s", "Every request answered at once", "p50 (ms)", "p99 (ms)"]
    table(header, (measure(*case) for case in cases))


def idle(rig):
    with rig.deployment(64, 1000) as deployment:
        worker = deployment.start()
        time.sleep(3)
        names = "process_cpu_seconds_total", "a2ing_transactions_total"
        before = [worker.metric(name) for name in names]
        time.sleep(20)
        cpu, transactions = (
            worker.metric(name) - was for name, was in zip(names, before, strict=True)
        )
    table(
        ["Idle for 20 s: share of a core", "Transactions"], [(f"{cpu / 20:.1%}", int(transactions))]
    )


def memory(rig):
    """While it drains a backlog and learns at the node cap."""
    _, y = blobs(20_000, 384, seed=2)
    with rig.deployment(384, 2000, checkpoint_interval_seconds=2) as deployment:
        rig.backlog(deployment, 600_000, 384)
        oracle_for(deployment, y)
        worker, peaks, start = deployment.start(), [0] * 4, time.monotonic()
        while (done := committed(deployment, deployment.name)) < 600_000:
            peaks[done // 150_000] = max(peaks[done // 150_000], resident_megabytes(worker))
            time.sleep(0.05)
        rate, answers = done / (time.monotonic() - start), worker.metric("a2ing_answers_total")
        discard(deployment)
    table(
        ["Peak MB in each quarter of the backlog", "Records/s", "Answers learned"],
        [(", ".join(f"{peak:.0f}" for peak in peaks), f"{rate:,.0f}", f"{answers:,.0f}")],
    )


def recovery(rig):
    row = float32(blobs(1, 64)[0][0])

    def takeover(end):
        with rig.deployment(64, 1000) as deployment:
            workers = [deployment.spawn(), deployment.spawn()]
            wait_for(lambda: [w.metric("a2ing_assigned_partitions") for w in workers] == [3, 3])
            rig.backlog(deployment, 60_000, 64)  # so that a transaction is open
            start = time.monotonic()
            end(workers[0])
            for partition in range(6):
                deployment.send("features", [{"vector": row}], partition=partition)
            tail = deployment.tail("predictions")
            wait_for(lambda: tail.poll() is None or len(tail.records) >= 60_006)
            return f"{time.monotonic() - start:.1f}"

    def start_up(dimension, nodes):
        with rig.deployment(dimension, nodes) as deployment:
            worker = deployment.start()
            size = wait_for(lambda: worker.metric("a2ing_checkpoint_size_bytes"))
            worker.stop()
            start = time.monotonic()
            deployment.start()
            return (
                f"Process start to ready, {size / 1e6:.1f} MB model",
                f"{time.monotonic() - start:.1f}",
            )

    rows = [
        (
            "SIGTERM, until the other worker has answered everything",
            takeover(lambda w: w.signal(15)),
        ),
        ("`kill -9`, the same", takeover(lambda worker: worker.kill())),
        start_up(64, 1000),
        start_up(4096, 3200),
    ]
    table(["Event", "Seconds"], rows)


def journal(rig):
    """Every replica applies every other replica's requests and answers."""

    def measure(dimension):
        _, y = blobs(20_000, dimension, seed=2)
        with rig.deployment(dimension, 2000) as deployment:
            worker = deployment.start()
            oracle_for(deployment, y)
            while worker.metric("a2ing_answers_total") < 2000:
                rig.backlog(deployment, 6000, dimension)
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
    table(header, map(measure, (16, 64, 384)))
