"""Draining a backlog of vectors: against the bare loop and the peers, and in other shapes."""

import functools
import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.service import data
from benchmarks.service.rig import as_bytes, discard, fill, megabytes, table

BARE_LOOP = [sys.executable, "-m", "benchmarks.service.bare_loop"]
QUIX = ["uv", "run", "--no-project", "--isolated", "--quiet"]
QUIX += ["--with=quixstreams", "--with=river", "--with=msgpack", "python"]
QUIX += [Path(__file__).with_name("quix_peer.py")]


def _against_bare_loop(rig, title, dimension, records, unknown_share=0, with_quix=False):
    rows = data.real(rig.data, dimension)
    taught, stream = data.taught_and_stream(rows, rig.size(records), unknown_share)
    model, nodes = rig.model(*taught), rig.folder / "nodes.npz"
    np.savez(nodes, X=taught.X, y=np.unique(taught.y, return_inverse=True)[1])
    flagged = []

    def watch(worker):
        counts = (worker.metric(f"a2ing_{name}_total") for name in ("novel_records", "records"))
        flagged.append(f"{next(counts) / next(counts):.1%} novel, {megabytes(worker):.0f} MB")

    with rig.deployment() as source:
        fill(source, stream.X)
        contenders = {
            "`a2ing serve`": lambda: rig.serve(source, model, watch),
            "The bare loop": lambda: rig.peer(source, BARE_LOOP, nodes),
        }
        if with_quix:
            examples = rig.folder / "examples.json"
            examples.write_text(json.dumps([taught.X.tolist(), taught.y.tolist()]))
            contenders = {
                "`a2ing serve`": contenders["`a2ing serve`"],
                "Quix Streams, no model": lambda: rig.peer(source, QUIX),
                "Quix Streams with River": lambda: rig.peer(source, QUIX, "vector", examples),
            }
        rig.compare(title, contenders)
        discard(source)
    print("\na2ing's runs:", "; ".join(flagged))


def quiet(rig):
    _against_bare_loop(rig, "64 features, quiet", 64, 600_000)


def alarm(rig):
    _against_bare_loop(rig, "64 features, 30% of unknown classes", 64, 600_000, unknown_share=0.3)


def wide(rig):
    _against_bare_loop(rig, "384 features, 77 classes", 384, 300_000)


def wide_alarm(rig):
    _against_bare_loop(rig, "384 features, 30% of unknown classes", 384, 300_000, unknown_share=0.3)


def widest(rig):
    _against_bare_loop(rig, "1,536 features, 77 classes", 1536, 120_000)


def peers(rig):
    _against_bare_loop(rig, "64 features, quiet", 64, 600_000, with_quix=True)


def _alone(rig, model, X, **sent):
    memory = []
    with rig.deployment(format=sent.pop("format", "msgpack")) as source:
        fill(source, X, **sent)
        format = source.settings["format"]
        rate = rig.serve(source, model, lambda each: memory.append(megabytes(each)), format=format)
        discard(source)
    return f"{rate:,.0f}", f"{memory[0]:.0f}"


def as_array(id, row):
    return {"id": id, "vector": row.astype(float).round(5).tolist()}


def as_sparse(id, row):
    kept = np.flatnonzero(row)
    return {"id": id, "vector": {"indices": kept.tolist(), "values": row[kept].tolist()}}


def with_meta(id, row):
    return as_bytes(f"ticket-{id}", row) | {"meta": {"text": "Where is my card?" * 5}}


def shapes(rig):
    taught, stream = data.taught_and_stream(data.real(rig.data, 64), rig.size(200_000))
    measure = functools.partial(_alone, rig, rig.model(*taught), stream.X)
    traced = {"shape": with_meta, "key": b"customer", "headers": {"traceparent": b"0" * 55}}
    cases = {
        "float32 bytes": {},
        "with a key, `meta` and a tracing header": traced,
        "msgpack array": {"shape": as_array},
        "JSON array": {"shape": as_array, "format": "json"},
        "sparse": {"shape": as_sparse},
    }
    rows = ((name, *measure(**case)) for name, case in cases.items())
    table(["64 features, 2,000 labels", "Records/s", "Peak MB"], rows)


def methods(rig):
    taught, stream = data.taught_and_stream(data.real(rig.data, 64), rig.size(200_000))
    names = "a2ing", "a2ing-paper", "fcm", "kernel-fcm", "rotation-forest"
    rows = ((name, *_alone(rig, rig.model(*taught, method=name), stream.X)) for name in names)
    table(["Method", "Records/s", "Peak MB"], rows)


def sizes(rig):
    def measure(dimension, nodes, classes):
        model = rig.model(*data.blobs(nodes, dimension, classes, seed=1))
        return _alone(rig, model, data.blobs(rig.size(250_000), dimension, classes, seed=2).X)

    cases = [(16, 1000, 10), (64, 2000, 10), (64, 2000, 100), (64, 10_000, 10)]
    rows = ((*case, *measure(*case)) for case in cases)
    table(["Synthetic features", "Nodes", "Classes", "Records/s", "Peak MB"], rows)
