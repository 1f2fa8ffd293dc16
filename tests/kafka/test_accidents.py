"""What operators do to topics and groups, on purpose or not."""

import signal
from contextlib import closing

import pytest
from confluent_kafka import Consumer, TopicPartition

from a2ing.kafka import topics
from tests.support.bad_input import GOOD
from tests.support.deployment import wait_for

LEFT, RIGHT = [0, 0, 0, 0], [9, 9, 9, 9]


def records(ids):
    return [{"id": id, "vector": GOOD} for id in ids]


def examples(ids):
    return [{"id": id, "vector": [id % 2 * 9, id / 1e4, 0, 0], "label": id % 2} for id in ids]


def predicted(deployment, count):
    deployment.read("predictions", count)
    deployment.settle()
    return [each["id"] for each in deployment.read("predictions")]


def rewind(deployment, role):
    with closing(Consumer(deployment.client | {"group.id": deployment.name})) as tool:
        tool.commit(offsets=[TopicPartition(deployment.topic(role), 0, 0)], asynchronous=False)


@pytest.mark.parametrize("worker_is", ["running", "paused", "stopped"])
def test_every_record_of_a_recreated_input_is_read_once(deploy, worker_is):
    deployment = deploy(partitions=1, label_budget=0)
    worker = deployment.start()
    deployment.send("features", records(range(1000)))
    deployment.send("labels", examples(range(10)))
    deployment.settle()
    if worker_is == "paused":  # so that it wakes to a topic that is longer than the old one
        worker.signal(signal.SIGSTOP)
    elif worker_is == "stopped":
        worker.stop()

    for role in ("features", "labels"):
        deployment.recreate(role)
    deployment.send("features", records(range(1000, 4000)))
    deployment.send("labels", examples(range(10, 40)))
    worker.signal(signal.SIGCONT)
    if worker_is == "stopped":
        worker = deployment.start()

    assert predicted(deployment, 4000) == list(range(4000))
    assert deployment.status()["labels_learned"] == 40
    for role in ("features", "labels"):
        assert worker.metric("a2ing_recreated_topics_total", topic=role) == 1
    assert worker.metric("a2ing_skipped_offsets_total") == 0


def test_records_that_go_with_their_topic_are_counted(deploy):
    deployment = deploy(partitions=2, min_labels=1)
    worker = deployment.start()
    deployment.send("features", records(range(70)))
    wait_for(lambda: worker.metric("a2ing_consumer_lag_records") == 70)

    deployment.delete("features")
    wait_for(lambda: worker.events("a topic is missing"))
    deployment.create("features", 1)
    deployment.send("labels", examples([0]))
    deployment.send("features", records([70]))

    assert predicted(deployment, 1) == [70]
    assert worker.metric("a2ing_skipped_offsets_total", cause="recreated") == 70
    assert worker.events("went with their topic")[0]["at_least"] == 70


def test_records_that_left_a_recreated_topic_before_any_worker_ran_are_counted(deploy):
    deployment = deploy(partitions=1)
    worker = deployment.start()
    wait_for(lambda: worker.metric("a2ing_transactions_total"))
    worker.stop()
    deployment.recreate("features")
    deployment.send("features", records(range(10)))
    cut = TopicPartition(deployment.topic("features"), 0, 7)
    deployment.admin.delete_records([cut])[cut].result()

    worker = deployment.start()

    assert predicted(deployment, 3) == [7, 8, 9]
    assert worker.metric("a2ing_skipped_offsets_total", cause="deleted") == 7


def test_latest_skips_only_the_first_backlog_and_not_a_partition_that_is_added(deploy):
    deployment = deploy(partitions=2, kafka_auto_offset_reset="latest")
    topics.prepare(deployment.clients())
    deployment.recreate("features", 2)
    deployment.send("features", records(range(10)))
    worker = deployment.start()
    assert worker.metric("a2ing_skipped_offsets_total", cause="latest") == 10

    deployment.add_partitions("features", 3)
    deployment.send("features", records(range(10, 20)), partition=2)
    assert predicted(deployment, 10) == list(range(10, 20))

    worker.stop()
    deployment.delete_group()
    deployment.add_partitions("features", 4)
    deployment.send("features", records(range(20, 30)), partition=3)
    deployment.start()
    assert sorted(predicted(deployment, 20)) == list(range(10, 30))


@pytest.mark.parametrize("accident", ["deleted", "rewound"])
def test_no_label_is_applied_twice_whatever_happens_to_the_group(deploy, accident):
    deployment = deploy(partitions=1, label_budget=0)
    worker = deployment.start()
    deployment.teach([LEFT, RIGHT], ["a", "b"])
    swap = [("a", "spare"), ("b", "a"), ("spare", "b")]
    deployment.send("labels", [{"rename": old, "to": new} for old, new in swap])
    deployment.settle()
    before = [each["label"] for each in deployment.classify([LEFT, RIGHT])]
    assert worker.stop() == 0
    deployment.delete_group() if accident == "deleted" else rewind(deployment, "labels")

    worker = deployment.start()

    assert [each["label"] for each in deployment.classify([LEFT, RIGHT])] == before == ["b", "a"]
    assert worker.metric("a2ing_answers_total") == 0
    assert len(predicted(deployment, 4)) == 4
    assert worker.events("resuming at the journal's")


def test_after_a_crash_and_a_deleted_group_features_resume_from_the_floor(deploy):
    deployment = deploy(partitions=1, kafka_session_timeout_ms=6000)
    topics.prepare(deployment.clients())
    deployment.send("features", records(range(100)), partition=0)
    deployment.start()
    deployment.settle()
    deployment.workers[0].stop()
    worker = deployment.start()
    for id in (100, 101):  # only the first goes to the journal at once
        deployment.send("features", records([id]), partition=0)
        deployment.settle()
    worker.kill()
    deployment.delete_group()
    deployment.send("features", records([102]), partition=0)

    deployment.start()

    assert predicted(deployment, 103) in ([*range(103)], [*range(102), 101, 102])


def test_features_are_classified_again_if_an_operator_rewinds_them(deploy):
    deployment = deploy(partitions=1)
    worker = deployment.start()
    deployment.send("features", records(range(5)))
    deployment.settle()
    worker.stop()
    rewind(deployment, "features")
    deployment.start()
    assert predicted(deployment, 10) == [*range(5), *range(5)]


def started_with_two_classes(deploy):
    deployment = deploy(checkpoint_interval_seconds=1, label_budget=0)
    worker = deployment.start()
    deployment.teach([LEFT, RIGHT], ["a", "b"])
    wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)
    wait_for(lambda: worker.metric("a2ing_checkpoints_total", outcome="written") >= 1)
    return deployment, worker


def assert_knows_both_classes(deployment):
    deployment.start()
    assert [each["label"] for each in deployment.classify([LEFT, RIGHT])] == ["a", "b"]


@pytest.mark.parametrize("roles", [["journal"], ["journal", "checkpoints"]], ids="+".join)
def test_a_recreated_journal_stops_the_workers_and_the_named_remedy_works(deploy, roles):
    deployment, worker = started_with_two_classes(deploy)

    for role in roles:
        deployment.recreate(role)

    assert "a2ing rebuild" in worker.last_words()
    assert "a2ing rebuild" in deployment.spawn().last_words()
    assert deployment.run("rebuild").returncode == 0
    assert_knows_both_classes(deployment)


def test_a_recreated_label_store_stops_the_workers_and_the_named_remedy_works(deploy, tmp_path):
    deployment, worker = started_with_two_classes(deploy)

    deployment.recreate("answers")

    assert "a2ing import --replace" in worker.last_words()
    assert "a2ing import --replace" in deployment.spawn().last_words()
    for command in (["export", tmp_path / "saved"], ["import", "--replace", tmp_path / "saved"]):
        finished = deployment.run(*command)
        assert finished.returncode == 0, finished.stderr
    assert_knows_both_classes(deployment)
    assert deployment.status()["labels_learned"] == 2


def test_recreated_checkpoints_and_outputs_are_reported_and_written_to_again(deploy):
    deployment, worker = started_with_two_classes(deploy)
    wait_for(lambda: worker.metric("a2ing_checkpoints_total", outcome="written") >= 1)

    deployment.recreate("checkpoints")
    deployment.recreate("predictions", 2)

    wait_for(lambda: worker.metric("a2ing_recreated_topics_total") == 2)
    wait_for(lambda: deployment.offsets("checkpoints")[0] >= 2)
    deployment.send("features", records([0]), partition=5)
    assert predicted(deployment, 1) == [0]
    worker.stop()
    assert_knows_both_classes(deployment)


def test_a_truncation_that_kafka_refuses_is_counted_and_made_once_it_can_be(deploy):
    deployment, worker = started_with_two_classes(deploy)

    deployment.configure("checkpoints", "cleanup.policy", "compact")
    deployment.teach([GOOD], ["c"])
    wait_for(lambda: worker.metric("a2ing_truncations_total", outcome="failed"))
    assert "cleanup.policy=delete" in deployment.run("doctor").stdout

    done = worker.metric("a2ing_truncations_total", outcome="done")
    deployment.configure("checkpoints", "cleanup.policy", "delete")
    deployment.teach([GOOD], ["d"])
    wait_for(lambda: worker.metric("a2ing_truncations_total", outcome="done") > done)
    assert worker.metric("a2ing_checkpoints_total", outcome="failed") == 0
