"""Labelling by ref, and listing, reverting, explaining and re-encoding the stored labels."""

import csv
import json
import time
from datetime import UTC, datetime

import numpy as np
import pyarrow.parquet as pq
from confluent_kafka import TopicPartition

from a2ing import Learner
from tests.support.bad_input import GOOD
from tests.support.deployment import float32, wait_for
from tests.support.digits import split_digits
from tests.support.listing import listed

QUESTIONS = {
    "card": ["I lost my card", "my card was stolen", "where is my new card"],
    "fee": ["why was I charged a fee", "what is this extra fee", "=fee on my statement"],
}


def now():
    time.sleep(0.002)  # Kafka's timestamps are in milliseconds
    moment = datetime.now(UTC).isoformat()
    time.sleep(0.002)
    return moment


def succeed(deployment, *arguments, **settings):
    finished = deployment.run(*arguments, **settings)
    assert finished.returncode == 0, finished.stderr
    return finished


def teach_questions(deployment, message=lambda text: {"text": text}):
    examples = [(label, text) for label, texts in QUESTIONS.items() for text in texts]
    deployment.send(
        "labels",
        [
            message(text) | {"id": number, "label": label, "by": "ana"}
            for number, (label, text) in enumerate(examples)
        ],
    )
    deployment.settle()


def predict_text(deployment, text):
    seen = len(deployment.read("predictions"))
    deployment.send("features", [{"text": text}])
    return deployment.read("predictions", seen + 1)[-1]


def test_refs_label_records_all_over_the_topic_until_kafka_deletes_them(deploy):
    deployment = deploy(label_budget=0)
    deployment.start()
    records = [{"id": n, "vector": [n, 0, 0, 0], "meta": f"row {n}"} for n in range(9000)]
    deployment.send("features", records[:8000], partition=1)
    deployment.send("features", records[8000:], partition=4)
    refs = {each["id"]: each["ref"] for each in deployment.read("predictions", 9000)}
    cut = TopicPartition(deployment.topic("features"), 1, 5)
    [deletion] = deployment.admin.delete_records([cut]).values()
    deletion.result()

    chosen = [8999, 7999, 5, 4, 3000, 3001, 8000]
    deployment.send("labels", [{"ref": refs[n], "label": n % 2} for n in chosen])
    deployment.settle()

    rows = [(each["id"], each["meta"], each["vector"][0]) for each in listed(deployment)]
    assert rows == [(n, f"row {n}", n) for n in chosen if n != 4]
    [letter] = deployment.read("dead-letters", 1)
    assert refs[4] in letter["error"]


def test_shuffled_answers_to_expired_requests_are_all_learned(deploy):
    deployment = deploy(dimension=32, label_budget=1, max_pending=10_000, request_ttl_seconds=1)
    worker, rng = deployment.start(), np.random.default_rng(0)
    while len(requests := deployment.read("label-requests")) < 300:
        deployment.classify(100 * rng.normal(size=(1000, 32)))
    wait_for(lambda: worker.metric("a2ing_pending_requests") == 0)
    answered = rng.permutation(requests)[:100]

    deployment.send("labels", [{"request_id": e["request_id"], "label": "a"} for e in answered])
    deployment.settle()

    assert [(each["request_id"], each["id"]) for each in listed(deployment)] == [
        (each["request_id"], each["id"]) for each in answered
    ]


def test_labels_are_listed_in_three_formats_that_the_file_commands_read_back(deploy, tmp_path):
    deployment = deploy(dimension=None, encoder="words")
    deployment.start()
    teach_questions(deployment)
    since = now()
    changes = [
        {"id": 0, "text": "I lost my card", "label": "lost", "by": "bo"},
        {"text": "asdf", "junk": True, "meta": {"from": "web"}},
    ]
    deployment.send("labels", changes)
    deployment.settle()

    corrected, junk = listed(deployment, "--since", since)
    assert (corrected["label"], corrected["replaced"], corrected["by"]) == ("lost", "card", "bo")
    assert (junk["label"], junk["junk"], junk["meta"]) == (None, True, {"from": "web"})
    assert [each["id"] for each in listed(deployment, "--class", "card", "--by", "ana")] == [1, 2]

    texts = [each["text"] for each in listed(deployment)]
    for name in ("labels.jsonl", "labels.csv", "labels.parquet"):
        succeed(deployment, "labels", "--output", tmp_path / name)
        other = deploy(dimension=None, encoder="words")
        other.start()
        succeed(other, "send", tmp_path / name)
        other.settle()
        assert [(each["text"], each["label"], each["junk"]) for each in listed(other)] == [
            (each["text"], each["label"], each["junk"]) for each in listed(deployment)
        ]
    assert pq.read_table(tmp_path / "labels.parquet")["text"].to_pylist() == texts
    with (tmp_path / "labels.csv").open(newline="") as file:
        assert "'=fee on my statement" in [row["text"] for row in csv.DictReader(file)]


def test_a_bad_afternoon_is_listed_and_then_reverted_on_a_running_deployment(deploy):
    deployment = deploy(dimension=None, encoder="words")
    deployment.start()
    teach_questions(deployment)
    before, since = listed(deployment), now()
    mistakes = [
        {"id": 0, "text": "I lost my card", "label": "oops"},
        {"text": "a new question", "label": "oops"},
        {"rename": "card", "to": "fee"},
    ]
    deployment.send("labels", [each | {"by": "bo"} for each in mistakes])
    deployment.send("labels", [{"text": "refund me", "label": "refund", "by": "ana"}])

    shown = succeed(deployment, "revert", "--since", since, "--by", "bo").stdout
    assert "undo the merge of 'card' to 'fee' by 'bo'" in shown
    assert "restore 0: 'oops' -> 'card'" in shown
    assert deployment.status()["classes"] == {"fee": 5, "oops": 2, "refund": 1}

    succeed(deployment, "revert", "--since", since, "--by", "bo", "--yes")

    assert listed(deployment)[:-1] == before
    assert deployment.status()["classes"] == {"card": 3, "fee": 3, "refund": 1}
    deployment.settle()
    assert predict_text(deployment, "I lost my card")["label"] == "card"
    assert "Nothing" in succeed(deployment, "revert", "--since", since, "--by", "bo").stderr


def test_an_export_that_is_loaded_changed_and_saved_keeps_its_history(deploy, tmp_path):
    source, target = deploy(dimension=None, encoder="words"), deploy(dimension=None)
    source.start()
    teach_questions(source)
    since, path = now(), tmp_path / "model"
    source.send("labels", [{"rename": "card", "to": "fee"}])
    source.settle()
    succeed(source, "export", path)
    *kept, retracted = listed(source)

    learner = Learner.load(path)
    learner.retract([int(retracted["key"])])
    learner.save(path)
    succeed(target, "import", path)

    assert retracted["text"].encode() not in path.read_bytes()
    assert listed(target) == kept
    target.start()
    succeed(target, "revert", "--since", since, "--yes")
    assert target.status()["classes"] == {"card": 3, "fee": 2}


def test_a_running_deployment_moves_from_vectors_to_text_with_its_open_requests(deploy):
    deployment = deploy(label_budget=1)
    worker = deployment.start()
    teach_questions(deployment, lambda text: {"vector": [len(text), 0, 0, 0], "meta": text})
    deployment.send("features", [{"vector": [0, 99, 0, 0], "meta": "send my refund"}])
    [request] = deployment.read("label-requests", 1)
    deployment.teach([GOOD], ["no text"])
    refused = deployment.run("rebuild", "--encoder", "words", dimension=None)
    assert refused.returncode == 1
    assert "cannot read the stored label" in refused.stderr
    deployment.send("labels", [{"vector": GOOD, "label": None}])
    deployment.settle()

    succeed(deployment, "rebuild", "--encoder", "words", dimension=None)

    wait_for(lambda: worker.metric("a2ing_model_reloads_total") == 1)
    deployment.send("labels", [{"request_id": request["request_id"], "label": "refund"}])
    deployment.settle()
    texts = ["my card was stolen", "what is this extra fee", "send my refund"]
    assert [predict_text(deployment, text)["label"] for text in texts] == ["card", "fee", "refund"]


def test_explain_shows_the_nearest_examples_with_their_text_and_who_labelled_them(deploy):
    deployment = deploy(dimension=None, encoder="words", label_budget=0)
    deployment.start()
    teach_questions(deployment)
    prediction = predict_text(deployment, "my card was stolen \x1b[31m")

    told = json.loads(succeed(deployment, "explain", prediction["ref"], "--json").stdout)
    text = succeed(deployment, "explain", prediction["ref"]).stdout

    assert told["label"] == told["candidates"][0]["label"] == prediction["label"] == "card"
    nearest = min(told["neighbours"], key=lambda each: each["distance"])
    assert (nearest["record"], nearest["by"]) == ("my card was stolen", "ana")
    assert "'my card was stolen'  by 'ana'" in text
    assert "\x1b" not in text
    assert (
        "no longer on the topic"
        in deployment.run("explain", prediction["ref"].rpartition("-")[0] + "-99").stderr
    )


def test_the_report_reaches_status_and_prometheus_and_survives_a_rebuild(deploy):
    X, y, *_ = split_digits()
    deployment = deploy(dimension=64)
    worker = deployment.start()
    deployment.teach(X[:50], y[:50])
    assert deployment.status()["report"] is None
    deployment.teach(X[50:400], y[50:400])

    report = deployment.status()["report"]
    assert 0.8 < report["low"] <= report["accuracy"] <= report["high"]
    assert len(report["classes"]) == 10
    wait_for(lambda: worker.metric("a2ing_accuracy") == report["accuracy"])
    assert f"{report['accuracy']:.1%}" in succeed(deployment, "status").stdout

    succeed(deployment, "rebuild")

    assert report["low"] <= deployment.status()["report"]["accuracy"] <= report["high"]


def test_after_the_journal_and_the_group_are_lost_a_rebuild_applies_no_label_twice(deploy):
    deployment = deploy()
    worker = deployment.start()
    deployment.teach([GOOD], ["a"])
    deployment.send("labels", [{"rename": "a", "to": "b"}, {"vector": float32(GOOD), "label": "b"}])
    deployment.settle()
    worker.stop()
    stored = deployment.offsets("answers")
    deployment.delete_group()
    for role in ("journal", "checkpoints"):
        deployment.recreate(role)

    succeed(deployment, "rebuild")
    deployment.start()
    deployment.settle()

    assert deployment.offsets("answers") == stored
    assert deployment.status()["classes"] == {"b": 1}
