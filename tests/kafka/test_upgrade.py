"""Upgrading from the released commit, whose own code runs here, taken from the history."""

import io
import subprocess
import sys
import tarfile
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from a2ing import Learner
from tests.support.deployment import float32, wait_for
from tests.support.digits import error_of, split_digits
from tests.support.listing import listed

RELEASE = "f822516"
MAX_NODES = 100


@pytest.fixture(scope="module")
def released(tmp_path_factory, missing):
    """The released `a2ing` command."""
    folder, git = tmp_path_factory.mktemp("released"), ["git", "archive", RELEASE, "service"]
    archive = subprocess.run(git, cwd=Path(__file__).parents[2], capture_output=True, check=False)
    if archive.returncode:
        missing(f"this test needs a clone whose history has the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    path = str(folder / "service")
    program = f"import sys; sys.path.insert(0, {path!r}); from a2ing.cli import main; main()"
    return [sys.executable, "-c", program]


def released_deployment(deploy, released, workers):
    """It has more labels than nodes, a correction, a retraction, a merge and open requests."""
    X, y, *_ = split_digits()
    deployment = deploy(
        dimension=64, max_nodes=MAX_NODES, checkpoint_interval_seconds=1, label_budget=0.2
    )
    for _ in range(workers):
        deployment.spawn([*released, "serve"]).wait_ready()
    misspelt = np.where((y == "7") & (np.arange(len(y)) % 2 == 0), "seven", y)
    deployment.teach(X[:400], ["wrong", "gone", *misspelt[2:400]])
    changes = [
        {"rename": "seven", "to": 7},
        {"vector": float32(X[0]), "label": str(y[0])},
        {"vector": float32(X[1]), "label": None},
    ]
    deployment.send("labels", changes)
    deployment.settle()
    deployment.send(
        "features", [{"id": n, "vector": float32(X[n]), "meta": n} for n in range(400, 700)]
    )
    deployment.settle()
    return deployment, Counter(np.delete(y[:400], 1).tolist())


def test_a_stopped_deployment_and_its_export_open_whole(deploy, released, tmp_path):
    _, y, holdout_X, holdout_y = split_digits()
    deployment, classes = released_deployment(deploy, released, workers=1)
    first, *others = deployment.read("label-requests", 3)
    export = deployment.spawn([*released, "export", str(tmp_path / "old.model")])
    assert export.process.wait(60) == 0
    assert deployment.workers[0].stop() == 0
    assert Counter(each["label"] for each in listed(deployment)) == classes
    deployment.send("labels", [{"request_id": first["request_id"], "label": str(y[first["id"]])}])

    worker = deployment.start(label_budget=0)
    deployment.settle()

    status = deployment.status()
    assert status["classes"] == classes + Counter([y[first["id"]]])
    assert status["pending_requests"] == len(others)
    rows = listed(deployment)
    assert all(each["at"] for each in rows)
    assert rows[-1]["meta"] == first["id"]
    assert error_of(deployment.classify(holdout_X), holdout_y) < 0.1
    assert len(deployment.read("predictions")) == 300 + len(holdout_X)
    assert worker.stop() == 0
    deployment.delete_group()
    deployment.start(label_budget=0)
    deployment.settle()
    assert deployment.status()["classes"] == status["classes"]
    assert len(deployment.read("predictions")) == 300 + len(holdout_X)

    Learner.load(tmp_path / "old.model").save(tmp_path / "new.model")
    for name in ("old.model", "new.model"):
        other = deploy(dimension=None)
        assert other.run("import", tmp_path / name).returncode == 0
        assert other.status()["classes"] == classes
        assert Counter(each["label"] for each in listed(other)) == classes


def test_a_rolling_upgrade_under_load_loses_and_repeats_nothing(deploy, released):
    X, y, *_ = split_digits()
    deployment, classes = released_deployment(deploy, released, workers=2)
    old = list(deployment.workers)
    oracle = deployment.oracle(lambda request: str(y[request["id"] % len(y)]))
    stopping, sent = threading.Event(), list(range(400, 700))

    def stream():
        rng = np.random.default_rng(0)
        while not stopping.wait(0.05):
            ids = range(sent[-1] + 1, sent[-1] + 11)
            rows = {n: X[n % len(y)] + rng.normal(size=64) for n in ids}
            deployment.send("features", [{"id": n, "vector": float32(rows[n])} for n in ids])
            sent.extend(ids)

    streaming = threading.Thread(target=stream)
    streaming.start()
    try:
        wait_for(lambda: oracle.answers)
        for worker in [deployment.spawn(), deployment.spawn()]:
            worker.wait_ready()
        for worker in old:
            assert worker.process.wait(60) == 1
            assert "upgrade a2ing" in worker.log
        answered = len(oracle.answers)
        wait_for(lambda: len(oracle.answers) > answered)
    finally:
        stopping.set()
        streaming.join()
    deployment.settle()
    oracle.stop()
    deployment.settle()

    assert sorted(each["id"] for each in deployment.read("predictions")) == sent
    assert deployment.read("dead-letters") == []
    assert deployment.status()["classes"] == classes + Counter(e["label"] for e in oracle.answers)
    stored = [each["request_id"] for each in listed(deployment) if each["request_id"]]
    assert stored == [each["request_id"] for each in oracle.answers]
    learned = [e["label"] for e in deployment.read("events") if e["type"] == "class_learned"]
    assert len(learned) == len(set(learned)) == 13
