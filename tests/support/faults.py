"""A seeded storm of faults against three workers, under a live stream and a live oracle.

The long run: python -m tests.support.faults --faults 200 --records 1000000
"""

import argparse
import json
import signal
import sys
import tempfile
import threading
import time
from collections import Counter

import msgpack
import numpy as np

from tests.support import checker
from tests.support.broker import LocalKafka
from tests.support.deployment import Deployment, Tail, float32, wait_for
from tests.support.digits import error_of, split_digits

# Shorter than the defaults, so that more faults fit in a run.
SETTINGS = {
    "dimension": 64,
    "label_budget": 0.1,
    "max_pending": 60,
    "checkpoint_interval_seconds": 5,
    "kafka_session_timeout_ms": 3000,
    "kafka_max_poll_interval_ms": 15_000,
    "kafka_heartbeat_interval_ms": 300,
    "kafka_transaction_timeout_ms": 3000,
}
PAUSE_SECONDS = 5
PARTITIONS = 6
STOPPED = {0, -signal.SIGTERM}  # the second while Python itself is still starting
FAULTS = ("kill", "pause", "terminate", "scale", "restart_broker")
INVALID = {
    b"\xc1",
    msgpack.packb({"vector": [1.0]}),
    msgpack.packb({"request_id": "?", "label": 1}),
}


class Traffic:
    """Sends noisy digits, a few invalid records among them, and answers every request."""

    def __init__(self, deployment, seed, rate):
        self.sent = 0
        self.most_unanswered = 0
        self._deployment = deployment
        self._rng = np.random.default_rng(seed)
        self._rate = rate
        self._X, self._y, *_ = split_digits()
        self._requests = Tail(deployment, "label-requests")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        for tick in range(10**9):
            if self._stopping.wait(0.02):
                return
            self.send(self._rate // 50)
            # Answering in bursts lets requests pile up against their ceiling.
            if tick % 20 == 0:
                self.answer()

    def send(self, count):
        ids = range(self.sent, self.sent + count)
        rows = self._X[np.array(ids) % len(self._X)] + self._rng.normal(0, 1, (count, 64))
        for id, row in zip(ids, rows, strict=True):
            self._produce("features", {"id": id, "vector": float32(row)}, id % PARTITIONS)
            if id % 500 == 0:
                role = "labels" if id % 1500 == 0 else "features"
                self._produce(role, sorted(INVALID)[id // 500 % 7 % 3])
        self.sent += count

    def answer(self):
        requests = [msgpack.unpackb(record.value()) for record in self._requests.poll(0)]
        self.most_unanswered = max(self.most_unanswered, len(requests))
        for request in requests:
            label = str(self._y[request["id"] % len(self._y)])
            self._produce("labels", {"request_id": request["request_id"], "label": label})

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
        for _ in range(2):
            assert self._deployment.producer.flush(120) == 0
            self._deployment.settle()
            self.answer()
        assert self._deployment.producer.flush(120) == 0
        self._deployment.settle()
        self._requests.close()


class Storm:
    def __init__(self, deployment, broker, seed, command=None):
        self._deployment = deployment
        self._broker = broker
        self._command = command
        self._rng = np.random.default_rng(seed)
        self._restarts = 0
        self.exits = set()
        self.workers = [deployment.spawn(command) for _ in range(3)]
        self.wait_until_working()

    def strike(self, fault):
        time.sleep(self._rng.uniform(0, 1))
        getattr(self, fault)(int(self._rng.integers(3)))

    def wait_until_working(self, workers=None):
        """Until all partitions are shared out, so that the next fault meets work in progress."""
        workers = workers or self.workers

        def shared_out():
            assert all(each.process.poll() is None for each in workers), [
                each.log for each in workers
            ]
            shares = [each.metric("a2ing_assigned_partitions") for each in workers]
            return shares == [PARTITIONS / len(workers)] * len(workers)

        wait_for(shared_out, 180)

    def wait_for_predictions(self):
        self.wait_until_working()
        for worker in self.workers:
            before = worker.metric("a2ing_records_total")
            wait_for(lambda w=worker, b=before: w.metric("a2ing_records_total") > b, 180)

    def kill(self, victim):
        self.workers[victim].kill()
        self.workers[victim] = self._deployment.spawn(self._command)

    def terminate(self, victim):
        self.exits.add(self.workers[victim].stop())
        self.workers[victim] = self._deployment.spawn(self._command)

    def pause(self, victim):
        self.workers[victim].signal(signal.SIGSTOP)
        time.sleep(PAUSE_SECONDS)
        self.workers[victim].signal(signal.SIGCONT)

    def scale(self, survivor):
        kept = self.workers.pop(survivor)
        self.exits |= {worker.stop() for worker in self.workers}
        self.wait_until_working([kept])
        self.workers = [kept, *(self._deployment.spawn(self._command) for _ in range(2))]

    def restart_broker(self, choice):
        node = choice % len(self._broker.addresses)
        self._restarts += 1
        self._broker.stop(node) if self._restarts % 2 else self._broker.kill(node)
        self._broker.start(node)


def probe(deployment):
    """Each partition's verdicts on the holdout, by workers that are no longer being taught."""
    *_, X, _ = split_digits()
    tail = deployment.tail("predictions")
    seen = len(tail.drain())
    for partition in range(PARTITIONS):
        deployment.send("features", [{"vector": float32(row)} for row in X], partition=partition)
    deployment.settle()
    verdicts = {partition: [] for partition in range(PARTITIONS)}
    for record in tail.drain()[seen:]:
        verdicts[record.partition()].append(msgpack.unpackb(record.value()))
    return list(verdicts.values())


def run(broker, folder, schedule, records, seed, rate=1000, command=None):
    """Return a report whose `violations` is empty if every guarantee held."""
    *_, holdout = split_digits()
    with Deployment(broker.address, folder, **SETTINGS) as deployment:
        storm = Storm(deployment, broker, seed, command)
        traffic = Traffic(deployment, seed, rate)
        for number, fault in enumerate(schedule, 1):
            # Every second fault lands on the recovery from the one before. A worker that is
            # starting exits without a broker, so restarts of the broker stand alone.
            if number % 2 or "restart_broker" in schedule[number - 2 : number]:
                storm.wait_for_predictions()
            print(f"fault {number}: {fault}, after {traffic.sent} records", file=sys.stderr)
            storm.strike(fault)
        storm.wait_for_predictions()
        wait_for(lambda: traffic.sent >= records, 10 + 5 * records / rate)
        traffic.finish()
        found = checker.violations(deployment, INVALID, traffic.most_unanswered)
        verdicts = probe(deployment)
        models = {(tuple(p["label"] for p in each), each[-1]["model_version"]) for each in verdicts}
        logs = "".join(worker.log for worker in deployment.workers)
        if len(models) > 1 or "adopting" in logs:
            found.append("replicas: their models differed")
        if storm.exits - STOPPED or "Traceback" in logs:
            found.append(f"crashes: exit codes {storm.exits}, or a traceback in a log")
        return {
            "violations": found,
            "faults": dict(Counter(map(str, schedule))),
            "records": traffic.sent,
            "dead_letters": len(deployment.tail("dead-letters").records),
            "answers": len(deployment.tail("answers").records),
            "most_unanswered": traffic.most_unanswered,
            "recoveries": logs.count("resuming from the last commit"),
            "hanging_aborted": logs.count("aborting a hanging transaction"),
            "holdout_error": error_of(verdicts[0], holdout),
        }


def calm_error(broker, folder, records, seed, rate=1000):
    """The holdout error of one undisturbed worker on the same stream."""
    *_, X, y = split_digits()
    with Deployment(broker.address, folder, **SETTINGS) as deployment:
        deployment.start()
        traffic = Traffic(deployment, seed, rate)
        wait_for(lambda: traffic.sent >= records, 10 + 5 * records / rate)
        traffic.finish()
        return error_of(deployment.classify(X), y)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=1200, help="records a second")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--brokers", type=int, default=3)
    parser.add_argument("--only", choices=FAULTS, help="one kind of fault")
    options = parser.parse_args()
    shares = [0.35, 0.25, 0.25, 0.12, 0.03]
    schedule = np.random.default_rng(options.seed).choice(FAULTS, options.faults, p=shares)
    if options.only:
        schedule = [options.only] * options.faults
    folder = tempfile.mkdtemp(prefix="a2ing-faults-")
    print(f"logs are kept in {folder}", file=sys.stderr)
    with LocalKafka(folder, brokers=options.brokers) as broker:
        report = run(broker, folder, schedule, options.records, options.seed, options.rate)
        print(json.dumps(report, indent=2), flush=True)
        calm = calm_error(broker, folder, report["records"], options.seed, rate=10_000)
        print(f"holdout error of one undisturbed worker: {calm:.4f}")
    raise SystemExit(bool(report["violations"]))


if __name__ == "__main__":
    main()
