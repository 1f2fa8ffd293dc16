"""Checkpoints, the journal, and what a worker does when they are not as it left them."""

import contextlib
import signal
import sys
import zlib

import numpy as np
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from a2ing import storage
from a2ing.kafka import reader
from a2ing.state import journal
from a2ing.state.changes import Answer
from a2ing.worker import checkpoints
from a2ing.worker.replica import Replica
from tests.support.bad_input import GOOD
from tests.support.deployment import Tail, float32, wait_for
from tests.support.injection import open_transaction

TWO_CHECKPOINTS = 4  # records: each is a chunk and a manifest


def teach_and_checkpoint(deployment, worker, label, vector=None):
    deployment.teach([vector or [len(label), ord(label[0]), 0, 0]], [label])
    wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)


def with_history(deploy, **settings):
    """A stopped deployment that knows a, b and c, and whose journal is truncated."""
    deployment = deploy(checkpoint_interval_seconds=1, **settings)
    worker = deployment.start()
    for label in "abc":
        teach_and_checkpoint(deployment, worker, label)
    assert worker.stop() == 0
    assert deployment.offsets("journal", OffsetSpec.earliest())[0] > 0
    return deployment


def kept(deployment, role):
    return deployment.offsets(role)[0] - deployment.offsets(role, OffsetSpec.earliest())[0]


def delete_all(deployment, role):
    [result] = deployment.admin.delete_records(
        [TopicPartition(deployment.topic(role), 0, -1)]
    ).values()
    result.result()


def taught(label):
    return journal.encode(journal.Labelled([Answer(key=1, label=label, vector=float32(GOOD))]))


def test_the_journal_and_the_checkpoints_stay_bounded(deploy):
    deployment = deploy(checkpoint_interval_seconds=1)
    worker = deployment.start()
    for label in "abcde":
        teach_and_checkpoint(deployment, worker, label)

    wait_for(lambda: kept(deployment, "checkpoints") == TWO_CHECKPOINTS)
    assert kept(deployment, "journal") <= 8


def test_a_damaged_newest_checkpoint_falls_back_to_the_one_before(deploy):
    deployment = with_history(deploy)
    *older, chunk, manifest = deployment.tail("checkpoints").drain()
    delete_all(deployment, "checkpoints")
    for record in (*older, chunk, manifest):
        value = record.value()[:-1] if record is chunk else record.value()
        deployment.send("checkpoints", [value], key=record.key())

    worker = deployment.start()

    assert worker.metric("a2ing_classes") == 3
    assert "damaged checkpoint" in worker.log


def test_a_stale_checkpoint_written_last_does_not_win(deploy):
    deployment = with_history(deploy)
    clients = deployment.clients()
    newest = checkpoints.newest(clients)[0]
    for record in deployment.tail("checkpoints").drain()[:2]:
        deployment.send("checkpoints", [record.value()], key=record.key())
    assert checkpoints.newest(clients)[0] == newest


def test_without_a_checkpoint_a_truncated_journal_stops_the_service_until_a_rebuild(deploy):
    deployment = with_history(deploy)
    delete_all(deployment, "checkpoints")

    refused = deployment.run("serve")

    assert refused.returncode == 1
    assert "no intact checkpoint" in refused.stderr
    assert "a2ing rebuild" in refused.stderr
    assert deployment.run("rebuild").returncode == 0
    assert deployment.start().metric("a2ing_classes") == 3


def later_version(data):
    return data[:4] + b"\3\0" + zlib.crc32(data[10:], 3).to_bytes(4, "little") + data[10:]


@pytest.mark.parametrize(
    ("role", "value", "cause"),
    [
        ("journal", b"garbage", "cannot apply offset"),
        ("journal", later_version(taught("a")), "upgrade a2ing"),
        ("checkpoints", later_version(storage.pack({})), "upgrade a2ing"),
    ],
)
def test_state_that_cannot_be_read_stops_the_service(deploy, role, value, cause):
    deployment = deploy()
    deployment.start().stop()
    deployment.send(role, [value], key=b"name/manifest")
    refused = deployment.run("serve")
    assert refused.returncode == 1
    assert cause in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_rebuild_mends_an_unreadable_journal_and_names_an_unreadable_answer(deploy):
    deployment = deploy(method="fcm")
    worker = deployment.start()
    deployment.teach([GOOD], ["a"])
    deployment.send("journal", [b"garbage"])
    assert worker.process.wait(60) == 1
    deployment.send("answers", [b"garbage"], key=b"stray")
    assert "b'stray'" in deployment.run("rebuild").stderr
    deployment.send("answers", [None], key=b"stray")

    assert deployment.run("rebuild", method=None).returncode == 0

    assert deployment.start().metric("a2ing_classes") == 1


def test_logs_that_end_in_aborted_data_restore_whatever_the_offset_reset(deploy):
    deployment = deploy(kafka_auto_offset_reset="latest")
    deployment.start()
    deployment.teach([GOOD], ["kept"])
    deployment.workers[0].stop()
    for role in ("journal", "checkpoints"):
        open_transaction(deployment, role, taught("aborted")).abort_transaction()
    deployment.start()
    assert [each["label"] for each in deployment.classify([GOOD])] == ["kept"]


def test_a_restore_waits_for_an_open_transaction_live_but_not_ready_and_outside_the_group(deploy):
    deployment = deploy()
    deployment.start().stop()
    blocker = open_transaction(deployment, "journal", taught("late"))
    waiting, interrupted = deployment.spawn(), deployment.spawn()
    for worker in (waiting, interrupted):
        wait_for(lambda worker=worker: worker.get("/healthz")[0] == 200)
    with pytest.raises(AssertionError):
        wait_for(lambda: waiting.get("/readyz")[0] == 200, timeout=3)
    assert deployment.group().members == []
    assert interrupted.stop() == 0

    blocker.commit_transaction()

    assert waiting.wait_ready().metric("a2ing_classes") == 1


def test_a_follower_whose_journal_was_truncated_under_it_reloads_the_checkpoint(deploy):
    deployment = deploy(checkpoint_interval_seconds=1, kafka_session_timeout_ms=6000)
    sleeper = deployment.start()
    sleeper.signal(signal.SIGSTOP)
    deployment.workers.remove(sleeper)
    try:
        worker = deployment.start()
        for label in "abcd":
            teach_and_checkpoint(deployment, worker, label)
    finally:
        deployment.workers.append(sleeper)
        sleeper.signal(signal.SIGCONT)
    wait_for(lambda: sleeper.metric("a2ing_classes") == 4)


@pytest.mark.parametrize(
    ("module", "step"),
    [(reader, "first_offsets"), (checkpoints, "newest")],
    ids=["before reading the checkpoints", "before reading the journal"],
)
def test_a_restore_that_the_keeper_keeps_overtaking_ends_with_the_newest_model(
    deploy, monkeypatch, module, step
):
    deployment = deploy(checkpoint_interval_seconds=1)
    worker = deployment.start()
    teach_and_checkpoint(deployment, worker, "a")
    real, rounds = getattr(module, step), iter(["bc", "de"])

    def overtaken(*arguments):
        outdated = real(*arguments)
        for label in next(rounds, ""):
            teach_and_checkpoint(deployment, worker, label)
        wait_for(lambda: kept(deployment, "checkpoints") == TWO_CHECKPOINTS)
        return outdated

    monkeypatch.setattr(module, step, overtaken)

    with Replica(deployment.clients()) as replica:
        assert sorted(replica.catch_up().learner.classes) == list("abcde")


def test_a_replica_that_drifted_adopts_the_keepers_checkpoint(deploy):
    deployment = deploy(checkpoint_interval_seconds=1)
    drifting = """
from a2ing import Learner
from a2ing.cli import main
teach = Learner.teach
Learner.teach = lambda self, X, *rest: teach(self, X * 1.001, *rest)
main(["serve"])
"""
    workers = [deployment.start(), deployment.spawn([sys.executable, "-c", drifting]).wait_ready()]
    wait_for(lambda: [each.metric("a2ing_assigned_partitions") for each in workers] == [3, 3])
    deployment.teach(np.random.default_rng(0).random((40, 4)), np.arange(40) % 2)
    wait_for(lambda: sum(each.metric("a2ing_model_reloads_total") for each in workers) == 1)
    wait_for(lambda: workers[0].metric("a2ing_radius") == workers[1].metric("a2ing_radius") > 0)


def test_a_model_of_many_chunks_restores(deploy):
    deployment = deploy(dimension=2000, checkpoint_interval_seconds=1)
    worker = deployment.start()
    deployment.teach(np.random.default_rng(0).random((400, 2000)), np.arange(400) % 4)
    wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)
    assert checkpoints.newest(deployment.clients())[0].size > 3_000_000
    with Replica(deployment.clients()) as replica:
        assert sum(replica.catch_up().learner.classes.values()) == 400


def test_a_large_models_labels_are_written_again_only_to_erase_one(deploy):
    deployment = deploy(dimension=2000, max_nodes=50, checkpoint_interval_seconds=1)
    worker, X = deployment.start(), np.random.default_rng(0).random((3003, 2000), np.float32)

    def chunks_written_for(messages):
        before = deployment.offsets("checkpoints")[0]
        deployment.send("labels", messages)
        deployment.settle()
        wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)
        return deployment.offsets("checkpoints")[0] - before

    examples = [{"vector": float32(x), "label": n % 4} for n, x in enumerate(X)]
    whole = X.nbytes / 900_000
    assert chunks_written_for(examples[:3000]) > whole
    cheap = [chunks_written_for([each]) for each in (*examples[3000:], examples[0] | {"label": 1})]
    assert sorted(cheap)[-2] < whole / 2
    chunks_written_for([examples[1] | {"label": None}])

    wait_for(lambda: not holds(deployment, "checkpoints", float32(X[1])[:400]))
    assert holds(deployment, "checkpoints", float32(X[2])[:400])
    with Replica(deployment.clients()) as replica:
        np.testing.assert_array_equal(replica.catch_up().learner.examples()[1], np.delete(X, 1, 0))


def holds(deployment, role, data):
    with contextlib.closing(Tail(deployment, role)) as tail:
        return any(data in record.value() for record in tail.drain())


def test_a_changed_model_setting_is_refused_with_the_remedy(deploy):
    deployment = deploy(max_nodes=500)
    deployment.start().stop()
    refused = deployment.run("serve", max_nodes=600)
    assert refused.returncode == 1
    assert "a2ing rebuild --max-nodes 600" in refused.stderr
    assert deployment.start(max_nodes=None).stop() == 0


def test_method_options_are_pinned_and_changed_by_a_rebuild(deploy):
    deployment = deploy(method="fcm", method_options="training_set=replace-oldest,class_size=5")
    deployment.start()
    deployment.teach(np.random.default_rng(0).random((20, 4)), ["a"] * 20)
    assert deployment.exported().settings.options["class_size"] == 5
    assert (
        "--method-options class_size=9"
        in deployment.run("serve", method_options="class_size=9").stderr
    )
    assert deployment.run("rebuild", method_options="class_size=9").returncode == 0
    rebuilt = deployment.exported()
    assert (rebuilt.settings.options["class_size"], rebuilt.classes) == (9, {"a": 20})
