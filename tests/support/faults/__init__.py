"""A seeded storm of faults and accidents against three workers, under a live stream and labels."""

import json
import signal
import sys
from collections import Counter

import msgpack

from tests.support import checker
from tests.support.deployment import Deployment, float32, wait_for
from tests.support.digits import error_of, split_digits
from tests.support.faults.storm import ALONE, SESSION_SECONDS, Storm
from tests.support.faults.traffic import Traffic

# Shorter than the defaults, so that more faults fit in a run.
SETTINGS = {
    "dimension": 64,
    "label_budget": 0.1,
    "max_pending": 60,
    "request_ttl_seconds": 2,
    "checkpoint_interval_seconds": 5,
    "kafka_session_timeout_ms": SESSION_SECONDS * 1000,
    "kafka_max_poll_interval_ms": 15_000,
    "kafka_heartbeat_interval_ms": 300,
    "kafka_transaction_timeout_ms": SESSION_SECONDS * 1000,
}
STOPPED = {0, -signal.SIGTERM}  # the second while Python itself is still starting
OUTPUTS = ("predictions", "label-requests", "events", "dead-letters", "answers")


def probe(deployment, partitions):
    """Each partition's verdicts on the holdout, once the probe itself changes the model no more."""
    *_, X, _ = split_digits()
    tail = deployment.tail("predictions")
    for _ in range(10):
        seen = len(tail.drain())
        for partition in range(partitions):
            records = [{"id": f"{partition}/{n}", "vector": float32(x)} for n, x in enumerate(X)]
            deployment.send("features", records, partition=partition)
        deployment.settle()
        made = [msgpack.unpackb(record.value()) for record in tail.drain()[seen:]]
        if len({each["model_version"] for each in made}) == 1:
            break
    by_id = {each["id"]: each for each in made}
    return [[by_id[f"{partition}/{n}"] for n in range(len(X))] for partition in range(partitions)]


def label_violations(deployment, storm):
    inputs = {role: [*old, deployment.tail(role).drain()] for role, old in storm.deleted.items()}
    history = checker.History(
        **inputs,
        outputs={role: deployment.tail(role).drain() for role in OUTPUTS},
        invalid=storm.traffic.invalid,
        label_budget=deployment.settings["label_budget"],
        transaction_seconds=SESSION_SECONDS,
        group_deleted_at=storm.group_deleted_at,
    )
    listed = deployment.run("labels")
    assert listed.returncode == 0, listed.stderr
    labels = list(map(json.loads, listed.stdout.splitlines()))
    stored = {each["id"]: each["label"] for each in labels}
    yield from checker.violations(history, {"the store": stored})
    if deployment.status()["classes"] != Counter(each["label"] for each in labels):
        yield "learning: the model's labels are not the store's"


def run(broker, folder, schedule, records, seed, rate=1000, command=None, burst=2, **settings):
    """Return a report whose `violations` is empty if every guarantee held.

    Faults come `burst` at a time, so all but the first land on the recovery from another.
    """
    *_, holdout = split_digits()
    with Deployment(broker.address, folder, **SETTINGS | settings) as deployment:
        storm = Storm(deployment, broker, seed, rate, command)
        traffic = storm.traffic
        for number, fault in enumerate(schedule):
            if number % burst == 0 or ALONE.intersection(schedule[number - 1 : number + 1]):
                storm.wait_for_predictions()
            print(f"fault {number + 1}: {fault}, after {traffic.sent} records", file=sys.stderr)
            storm.strike(fault)
        storm.wait_for_predictions()
        wait_for(lambda: traffic.sent >= records, 10 + 5 * records / rate)
        succeeded = storm.finish()
        found = list(label_violations(deployment, storm))
        if storm.most_pending > deployment.settings["max_pending"]:
            found.append(f"pending ceiling: {storm.most_pending} requests were open at once")
        predictions = len(deployment.tail("predictions").records)
        verdicts = probe(deployment, traffic.partitions)
        models = {tuple((p["label"], p["model_version"]) for p in each) for each in verdicts}
        logs = "".join(each.log for each in deployment.workers + storm.commands)
        if len(models) > 1 or "adopting" in logs:
            found.append("replicas: their models differed")
        if storm.exits - STOPPED or "Traceback" in logs:
            found.append(f"crashes: exit codes {storm.exits}, or a traceback in a log")
        return {
            "violations": found,
            "faults": dict(Counter(map(str, schedule))),
            "records": traffic.sent,
            "predictions": predictions,  # a deleted topic loses some; a deleted group repeats
            "dead_letters": len(deployment.tail("dead-letters").records),
            "answers": len(deployment.tail("answers").records),
            "most_pending": storm.most_pending,
            "rebuilds_and_reverts_that_succeeded": succeeded,
            "recoveries": logs.count("resuming from the last commit"),
            "hanging_aborted": logs.count("aborting a hanging transaction"),
            "holdout_error": error_of(verdicts[0], holdout),
        }


def calm_error(broker, folder, records, seed, rate=1000, **settings):
    """The holdout error of one undisturbed worker on the same stream."""
    *_, X, y = split_digits()
    with Deployment(broker.address, folder, **SETTINGS | settings) as deployment:
        deployment.start()
        traffic = Traffic(deployment, seed, rate)
        wait_for(lambda: traffic.sent >= records, 10 + 5 * records / rate)
        traffic.finish()
        return error_of(deployment.classify(X), y)
