"""Late answers, corrections, retractions, renames, and export, import and rebuild."""

import time

import numpy as np
from confluent_kafka import TopicPartition

from a2ing import Learner
from a2ing.worker.replacing import Replacement
from a2ing.worker.replica import Replica
from tests.support.bad_input import GOOD
from tests.support.deployment import A2ING, Tail, float32, wait_for
from tests.support.digits import error_of, split_digits
from tests.support.listing import listed


def labels_for(deployment, X):
    return [each["label"] for each in deployment.classify(X)]


def test_a_new_process_learns_answers_and_corrections_to_expired_requests(deploy):
    deployment = deploy(label_budget=1, request_ttl_seconds=1)
    worker = deployment.start(checkpoint_interval_seconds=1)
    deployment.classify(100 * np.random.default_rng(0).normal(size=(12, 4)).round(2))
    first, *_, last = deployment.read("label-requests", 2)
    wait_for(lambda: worker.metric("a2ing_released_requests_total", cause="expired") >= 2)
    deployment.settle()
    wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)
    worker.stop()
    deployment.start(format="json")  # the requests on the topic stay msgpack

    answers = [(last, "wrong"), (first, "first"), (last, None), (last, "last")]
    messages = [{"request_id": ask["request_id"], "label": label} for ask, label in answers]
    deployment.send("labels", messages, headers={"content-type": "application/msgpack"})
    deployment.settle()

    model = deployment.exported()
    assert model.predict([first["vector"], last["vector"]]).tolist() == ["first", "last"]
    assert model.classes == {"first": 1, "last": 1}


def test_an_answer_to_a_request_that_kafka_deleted_gets_a_dead_letter_with_the_remedy(deploy):
    deployment = deploy(label_budget=1, request_ttl_seconds=1)
    worker = deployment.start(checkpoint_interval_seconds=1)
    deployment.classify([GOOD])
    [request] = deployment.read("label-requests", 1)
    wait_for(lambda: worker.metric("a2ing_released_requests_total") == 1)
    deployment.settle()
    wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)
    worker.stop()
    everything = TopicPartition(deployment.topic("label-requests"), 0, -1)
    [deletion] = deployment.admin.delete_records([everything]).values()
    deletion.result()
    deployment.start()

    deployment.send("labels", [{"request_id": request["request_id"], "label": "a"}])

    assert "send {id, vector, label}" in deployment.read("dead-letters", 1)[0]["error"]


def test_a_retracted_answer_leaves_the_journal_the_checkpoints_and_exports(deploy, tmp_path):
    deployment = deploy(checkpoint_interval_seconds=1, label_budget=0)
    deployment.start()
    secret = [3.14159, 2.71828, 1.41421, 1.73205]
    deployment.teach([secret, GOOD], ["secret", "plain"])

    def holders():
        deployment.run("export", tmp_path / "model")
        stored = {"export": (tmp_path / "model").read_bytes()}
        for role in ("journal", "checkpoints"):
            tail = Tail(deployment, role)
            stored[role] = b"".join(record.value() for record in tail.drain())
            tail.close()
        return {place for place, data in stored.items() if float32(secret) in data}

    wait_for(lambda: holders() >= {"export", "checkpoints"})
    deployment.send("labels", [{"vector": secret, "label": None}])

    wait_for(lambda: holders() == set())
    assert labels_for(deployment, [secret]) == ["plain"]
    stored = {record.key(): record.value() or b"" for record in deployment.tail("answers").drain()}
    assert not any(float32(secret) in value for value in stored.values())


def test_a_rebuild_keeps_corrections_and_merges_and_running_workers_switch_to_it(deploy):
    X, y, holdout_X, holdout_y = split_digits()
    deployment = deploy(dimension=64)
    worker = deployment.start()
    misspelt = np.where((y == "7") & (np.arange(len(y)) % 2 == 0), "seven", y)
    deployment.teach(X[:600], np.concatenate([["wrong", "gone"], misspelt[2:600]]))
    changes = [
        {"rename": "seven", "to": 7},
        {"vector": float32(X[0]), "label": str(y[0])},
        {"vector": float32(X[1]), "label": None},
    ]
    deployment.send("labels", changes)
    deployment.classify(np.random.default_rng(0).uniform(0, 16, (100, 64)))
    deployment.settle()
    before = deployment.status()
    assert sorted(before["classes"]) == list("0123456789")

    assert deployment.run("rebuild", "--method", "fcm").returncode == 0

    wait_for(lambda: worker.metric("a2ing_model_reloads_total") == 1)
    after = deployment.status()
    assert (after["method"], after["classes"]) == ("fcm", before["classes"])
    assert after["pending_requests"] == before["pending_requests"] > 0
    assert after["model_version"] > before["model_version"]
    assert error_of(deployment.classify(holdout_X), holdout_y) < 0.1
    learned = [event for event in deployment.read("events") if event["type"] == "class_learned"]
    assert len(learned) == 13


def test_no_answer_is_lost_to_a_rebuild_that_runs_while_they_arrive(deploy):
    deployment = deploy(checkpoint_interval_seconds=1, max_nodes=5000)
    worker = deployment.start()
    rng = np.random.default_rng(0)
    rebuild, sent = deployment.spawn([*A2ING, "rebuild"]), 0
    while rebuild.process.poll() is None or sent < 20:
        deployment.send("labels", [{"vector": rng.random(4).tolist(), "label": sent % 2}])
        sent += 1
        time.sleep(0.02)
    assert rebuild.process.returncode == 0, rebuild.log
    deployment.settle()
    assert sum(deployment.status()["classes"].values()) == sent
    assert worker.metric("a2ing_model_reloads_total") == 1


def test_workers_cannot_truncate_the_journal_behind_a_slow_replacement(deploy):
    deployment = deploy(checkpoint_interval_seconds=1)
    worker, clients = deployment.start(), deployment.clients()

    with Replica(clients) as replica, Replacement(clients, replica) as replacement:
        for second in range(5):
            deployment.send("labels", [{"vector": [second, 0, 0, 0], "label": "meanwhile"}])
            assert labels_for(deployment, [GOOD]) == [None]
            time.sleep(1)
        replacement.commit(Learner("fcm", dimension=4))

    deployment.settle()
    status = deployment.status()
    assert (status["method"], status["classes"]) == ("fcm", {"meanwhile": 5})
    assert worker.metric("a2ing_classes") == 1


def test_export_and_import_move_the_model_and_all_its_answers(deploy, tmp_path):
    X, y, holdout_X, _ = split_digits()
    source, target, path = (
        deploy(dimension=64, max_nodes=100),
        deploy(dimension=None),
        tmp_path / "m",
    )
    source.start(label_budget=0)
    source.teach(X[:300], y[:300])

    assert source.run("export", path).returncode == 0
    assert target.run("import", path).returncode == 0

    target.start(dimension=64)
    expected = labels_for(source, holdout_X)
    assert (
        labels_for(target, holdout_X) == Learner.load(path).predict(holdout_X).tolist() == expected
    )
    assert target.run("rebuild", "--max-nodes", 1000).returncode == 0
    assert sum(target.status()["classes"].values()) == 300


def test_import_replaces_a_live_model_only_when_asked(deploy, tmp_path):
    deployment, learner, path = deploy(), Learner(), tmp_path / "model"
    learner.teach([GOOD], ["imported"])
    learner.save(path)
    worker = deployment.start()
    deployment.teach([[0, 0, 0, 0]], ["live"])

    refused = deployment.run("import", path)
    assert refused.returncode == 1
    assert "--replace" in refused.stderr
    assert labels_for(deployment, [GOOD]) == ["live"]

    assert deployment.run("import", path, "--replace").returncode == 0
    wait_for(lambda: worker.metric("a2ing_model_reloads_total") == 1)
    assert labels_for(deployment, [GOOD]) == ["imported"]
    assert [each["label"] for each in listed(deployment)] == ["imported"]


def test_a_mistaken_dimension_can_be_changed_once_the_workers_are_stopped(deploy):
    deployment = deploy(dimension=3)
    worker = deployment.start()
    assert "stop it first" in deployment.run("rebuild", dimension=4).stderr
    worker.stop()
    assert deployment.run("rebuild", dimension=4).returncode == 0
    deployment.start(dimension=4)
    assert labels_for(deployment, [GOOD]) == [None]


def test_status_reports_lag_and_keeps_class_names_harmless(deploy):
    deployment = deploy()
    assert "no deployment named" in deployment.run("status").stderr
    deployment.start()
    deployment.teach([GOOD], ["red\x1b[31m"])
    deployment.workers[0].stop()
    deployment.send("features", [{"vector": GOOD}] * 5)

    status, text = deployment.status(), deployment.run("status").stdout

    assert (status["lag"], status["workers"], status["nodes"]) == (5, 0, 1)
    assert r"red\x1b[31m" in text
