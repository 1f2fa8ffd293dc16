"""The contract, through a real broker."""

import json
import time

import msgpack
import numpy as np
import pytest
from confluent_kafka import Producer, TopicPartition

from a2ing.learning import METHODS
from tests.support.bad_input import BAD_FEATURES, BAD_LABELS, GOOD
from tests.support.deployment import float32, wait_for
from tests.support.digits import error_of, split_digits


def stream_digits(deployment, rows):
    """Send the rows in small batches, letting the oracle answer between them."""
    X, y, *_ = split_digits()
    oracle = deployment.oracle(
        lambda ask: str(y[ask["id"]]) if isinstance(ask["id"], int) else None
    )
    for start in range(0, len(rows), 60):
        batch = [{"id": int(row), "vector": float32(X[row])} for row in rows[start : start + 60]]
        deployment.send("features", batch)
        asked = sum(
            bool(p["request_id"]) for p in deployment.read("predictions", start + len(batch))
        )
        wait_for(lambda asked=asked: len(oracle.answers) == asked)
        deployment.settle()
    oracle.stop()
    return oracle


def test_late_classes_are_learned_within_the_budget(deploy):
    _, y, holdout_X, holdout_y = split_digits()
    deployment = deploy(dimension=64)
    worker = deployment.start()
    enters = np.select([y == "8", y == "9"], [0.35, 0.55], 0)
    rows = np.argsort(np.random.default_rng(0).uniform(enters, 1))

    oracle = stream_digits(deployment, rows)

    predictions = deployment.read("predictions", len(rows))
    assert sorted(each["id"] for each in predictions) == list(range(len(rows)))
    assert len(oracle.requests) <= 0.1 * len(rows)
    events = deployment.read("events", 10)
    learned = [event["label"] for event in events if event["type"] == "class_learned"]
    assert sorted(learned) == list("0123456789")
    assert worker.metric("a2ing_records_total") == len(rows)
    assert worker.metric("a2ing_answers_total", kind="answer") == len(oracle.answers)
    assert worker.metric("a2ing_classes") == 10
    assert error_of(deployment.classify(holdout_X), holdout_y) <= 0.07


def test_a_class_that_nobody_has_named_is_flagged_and_announced_with_examples(deploy):
    X, y, *_ = split_digits()
    deployment = deploy(dimension=64)
    deployment.start()
    known = np.flatnonzero(y != "7")[:400]
    deployment.teach(X[known], y[known])

    rows = range(600, 1400)
    records = [{"id": row, "vector": float32(X[row]), "meta": {"row": row}} for row in rows]
    deployment.send("features", records, partition=0)

    sevens = [each for each in deployment.read("predictions", 800) if y[each["id"]] == "7"]
    assert np.mean([each["novel"] for each in sevens]) > 0.7
    event = deployment.read("events", 10)[9]  # after the nine classes that were taught
    assert event["type"] == "class_suspected"
    # A burst may be classified before its samples reach the graph, where the cluster forms.
    later = deployment.classify(X[:600][y[:600] == "7"])
    assert np.mean([each["cluster"] == event["cluster"] for each in later]) > 0.5
    assert np.mean([y[example["meta"]["row"]] == "7" for example in event["examples"]]) > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_after_a_kill_a_new_process_predicts_the_same_and_takes_old_answers(deploy, method):
    X, y, holdout_X, holdout_y = split_digits()
    deployment = deploy(
        dimension=64, method=method, checkpoint_interval_seconds=1, kafka_session_timeout_ms=6000
    )
    worker = deployment.start()
    deployment.teach(X[:400], y[:400])
    wait_for(lambda: worker.metric("a2ing_checkpoint_size_bytes") > 50_000)
    deployment.teach(X[400:500], y[400:500])
    before = deployment.classify(holdout_X)
    deployment.classify(np.random.default_rng(0).uniform(0, 16, (200, 64)))
    request = deployment.read("label-requests", 1)[-1]
    deployment.settle()
    model = deployment.exported()

    worker.kill()
    deployment.start()

    assert deployment.exported().predict(holdout_X).tolist() == model.predict(holdout_X).tolist()
    after = deployment.classify(holdout_X)
    assert error_of(after, holdout_y) <= min(0.12, error_of(before, holdout_y) + 0.01)
    deployment.send("labels", [{"request_id": request["request_id"], "label": "noise"}])
    deployment.settle()
    assert "noise" in deployment.status()["classes"]
    assert deployment.read("dead-letters") == []


def test_json_keys_and_tracing_headers_and_renamed_topics(deploy):
    deployment = deploy(format="json", label_budget=1)
    deployment.settings["predictions_topic"] = f"{deployment.name}-out"
    deployment.start()
    headers = [("traceparent", b"00-ab-cd-01"), ("content-type", b"application/msgpack")]

    deployment.send("features", [{"id": "j", "vector": GOOD, "meta": "<b>"}], partition=4)
    deployment.send(
        "features", [msgpack.packb({"vector": GOOD})], key=b"k", headers=headers, partition=4
    )

    ids = [each["id"] for each in deployment.read("predictions", 2)]
    assert ids == ["j", f"{deployment.name}.features:4:1"]
    plain, traced = deployment.tail("predictions").records
    assert (plain.key(), plain.headers(), plain.partition()) == (None, None, 4)
    assert (traced.key(), traced.headers()) == (b"k", headers[:1])
    assert deployment.read("label-requests", 1)[0]["meta"] == "<b>"


def test_bad_input_on_either_topic_gets_one_dead_letter_and_leaves_the_model_alone(deploy):
    deployment = deploy(label_budget=0)
    worker = deployment.start()
    deployment.teach([GOOD, [0, 0, 0, 0]], ["a", "b"])
    [before] = deployment.classify([GOOD])

    for role, cases in (("features", BAD_FEATURES), ("labels", BAD_LABELS)):
        deployment.send(role, [message for message, _ in cases.values()], partition=0)

    letters = deployment.read("dead-letters", len(BAD_FEATURES) + len(BAD_LABELS))
    for role, cases in (("features", BAD_FEATURES), ("labels", BAD_LABELS)):
        own = [each for each in letters if each["origin"]["topic"] == deployment.topic(role)]
        own.sort(key=lambda letter: letter["origin"]["offset"])
        for letter, (_, cause) in zip(own, cases.values(), strict=True):
            assert cause in letter["error"]
        assert worker.metric("a2ing_dead_letters_total", source=role) == len(cases)
    [after] = deployment.classify([GOOD])
    for field in ("label", "confidence", "model_version"):
        assert after[field] == before[field]


def test_records_that_upstream_aborted_are_not_classified_and_leave_no_lag(deploy):
    deployment = deploy()
    worker = deployment.start()
    upstream = Producer(deployment.client | {"transactional.id": deployment.name})
    upstream.init_transactions(60)
    for id, end in (("kept", upstream.commit_transaction), ("aborted", upstream.abort_transaction)):
        upstream.begin_transaction()
        upstream.produce(deployment.topic("features"), msgpack.packb({"id": id, "vector": GOOD}))
        upstream.flush()
        end()
    deployment.settle()
    assert [each["id"] for each in deployment.read("predictions")] == ["kept"]
    wait_for(lambda: worker.metric("a2ing_consumer_lag_records") == 0)


def test_a_full_producer_queue_slows_the_worker_and_loses_nothing(deploy):
    deployment = deploy()
    deployment.start(kafka_queue_buffering_max_messages=20)
    deployment.send("features", [{"id": id, "vector": GOOD} for id in range(2000)], partition=1)
    assert [each["id"] for each in deployment.read("predictions", 2000)] == list(range(2000))


def test_features_wait_for_the_first_labels_when_asked_to(deploy):
    deployment = deploy(min_labels=2)
    worker = deployment.start()
    deployment.send("features", [{"vector": GOOD}])
    deployment.send("labels", [{"vector": GOOD, "label": "a"}])
    wait_for(lambda: worker.metric("a2ing_classes") == 1)
    wait_for(lambda: worker.metric("a2ing_consumer_lag_records") == 1)
    assert worker.metric("a2ing_features_held") == 1

    deployment.send("labels", [{"vector": [9, 9, 0, 0], "label": "b"}])

    assert [each["label"] for each in deployment.read("predictions", 1)] == ["a"]


def test_answers_do_not_queue_behind_a_backlog_of_features(deploy):
    deployment = deploy()
    deployment.start().stop()
    deployment.send("features", [msgpack.packb({"vector": GOOD})] * 100_000)
    deployment.send("labels", [{"vector": GOOD, "label": "a"}])
    deployment.start()
    labels = [each["label"] for each in deployment.read("predictions", 100_000)]
    assert labels.count("a") > 30_000


def test_offsets_that_aged_out_are_counted_and_the_oldest_record_is_next(deploy):
    deployment = deploy()
    deployment.start()
    deployment.send("features", [{"id": 0, "vector": GOOD}], partition=0)
    deployment.settle()
    deployment.workers[0].stop()
    deployment.send("features", [{"id": id, "vector": GOOD} for id in range(1, 10)], partition=0)
    [deletion] = deployment.admin.delete_records(
        [TopicPartition(deployment.topic("features"), 0, 7)]
    ).values()
    deletion.result()

    worker = deployment.start()

    assert [each["id"] for each in deployment.read("predictions", 4)] == [0, 7, 8, 9]
    assert worker.metric("a2ing_skipped_offsets_total") == 6
    assert "no longer on the topic" in worker.log


def test_class_names_never_become_series_and_logs_are_json(deploy):
    deployment = deploy(max_classes=50)
    worker = deployment.start()
    series = len(worker.samples())
    deployment.teach(np.random.default_rng(0).random((10_000, 4)), range(10_000))
    assert worker.metric("a2ing_classes") == 50
    assert worker.metric("a2ing_dead_letters_total") == 9950
    assert len(worker.samples()) == series
    assert worker.stop() == 0
    assert [json.loads(line)["event"] for line in worker.log.splitlines()][-1] == "stopped"


def test_an_idle_worker_opens_no_transaction(deploy):
    deployment = deploy(checkpoint_interval_seconds=1)
    worker = deployment.start()
    deployment.teach([GOOD], ["a"])
    deployment.read("events", 1)
    deployment.settle()
    wait_for(lambda: worker.metric("a2ing_unsaved_changes_age_seconds") == 0)
    before = worker.metric("a2ing_transactions_total"), deployment.offsets("journal")
    time.sleep(2.5)
    assert (worker.metric("a2ing_transactions_total"), deployment.offsets("journal")) == before
