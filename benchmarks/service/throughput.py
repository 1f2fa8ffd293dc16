"""Draining a backlog: against the limit and the peers, then in other shapes and sizes."""

import statistics
import sys
from pathlib import Path

import numpy as np

from benchmarks.service.rig import blobs, discard, drain_rate, resident_megabytes, table
from tests.support.deployment import float32

QUIX = ["uv", "run", "--no-project", "--isolated", "--quiet"]
QUIX += ["--with=quixstreams", "--with=river", "--with=msgpack", "python"]
ROUNDS = 3


def peers(rig):
    X, y = blobs(1000, 64, seed=1)
    np.savez(nodes := rig.folder / "nodes.npz", X=X, y=y)
    quix = [*QUIX, Path(__file__).with_name("quix_peer.py")]
    references = {
        "bare loop": ([sys.executable, "-m", "benchmarks.service.bare_loop"], [nodes]),
        "Quix Streams, no model": (quix, []),
        "Quix Streams with River KNN": (quix, [nodes]),
    }
    rates = {name: [] for name in ("a2ing serve", *references)}
    with rig.deployment(64) as source:
        rig.backlog(source, 1_500_000, 64)
        features = source.topic("features")
        for round in range(ROUNDS):
            with rig.deployment(64, 1000, features_topic=features) as ours:
                rates["a2ing serve"].append(drain_rate(ours, ours.name))
            for number, (name, (command, more)) in enumerate(references.items()):
                group = f"{source.name}-{round}-{number}"
                arguments = [rig.address, group, features, ours.topic("predictions"), *more]
                rates[name].append(drain_rate(source, group, [*command, *arguments]))
        discard(source)
    ours = statistics.median(rates["a2ing serve"])
    table(
        ["One worker", "Records/s (median)", "Range", "a2ing's ratio to it"],
        (
            (
                name,
                f"{(rate := statistics.median(runs)):,.0f}",
                f"{min(runs):,.0f}-{max(runs):,.0f}",
                f"{ours / rate:.2f}x",
            )
            for name, runs in rates.items()
        ),
    )


def measure(
    rig, records, dimension=64, nodes=1000, classes=10, model=None, format="msgpack", **sent
):
    memory = []
    with rig.deployment(dimension, nodes, classes, model, format=format) as deployment:
        rig.backlog(deployment, records, dimension, classes, **sent)
        rate = drain_rate(
            deployment,
            deployment.name,
            watch=lambda worker: memory.append(resident_megabytes(worker)),
        )
        discard(deployment)
    return f"{rate:,.0f}", f"{max(memory):.0f}"


def as_array(id, row):
    return {"id": id, "vector": row.astype(float).round(5).tolist()}


def as_sparse(id, row):
    kept = np.sort(np.argsort(-np.abs(row))[:50])
    return {"id": id, "vector": {"indices": kept.tolist(), "values": row[kept].tolist()}}


def with_meta(id, row):
    return {"id": f"ticket-{id}", "vector": float32(row), "meta": {"text": "Where is my card?" * 5}}


def shapes(rig):
    traced = {"shape": with_meta, "key": b"customer", "headers": {"traceparent": b"0" * 55}}
    cases = {
        "float32 bytes": {},
        "with a key, `meta` and a tracing header": traced,
        "msgpack array": {"shape": as_array},
        "JSON array": {"shape": as_array, "format": "json"},
        "sparse, 50 of 64": {"shape": as_sparse},
        **{
            f"method `{method}`": {"model": {"method": method}}
            for method in ("a2ing-paper", "fcm", "kernel-fcm", "rotation-forest")
        },
    }
    rows = ((name, *measure(rig, 450_000, **case)) for name, case in cases.items())
    table(["64 features, 1,000 labels", "Records/s", "Memory (MB)"], rows)


def sizes(rig):
    cases = [(16, 1000, 10), (64, 2000, 10), (64, 2000, 100), (384, 1000, 10), (384, 2000, 77)]
    cases += [(1536, 2000, 10), (64, 10_000, 10)]
    rows = ((*case, *measure(rig, min(600_000, 90_000_000 // case[0]), *case)) for case in cases)
    table(["Features", "Nodes", "Classes", "Records/s", "Memory (MB)"], rows)
