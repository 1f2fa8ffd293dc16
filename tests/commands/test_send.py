import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest
from confluent_kafka.admin import NewTopic

from a2ing import Learner
from a2ing.kafka import topics
from tests.support.deployment import Deployment, float32, wait_for

SEED = "a,b,label\n0,9,007\n1,9,007\n9,0,NA\n9,1,NA\n"
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["clevercsv", "pyarrow", "rich", "sklearn"]))
from a2ing.cli import main
main()
"""


@pytest.fixture
def file(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def run_without_extras(deployment, *arguments):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments]
    return subprocess.run(command, env=deployment.environment(), capture_output=True, text=True)


def unconfirmed_lines(report):
    spans = re.findall(r"(\d+)(?:-(\d+))?", report.partition("Not confirmed: lines")[2])
    return {n for first, last in spans for n in range(int(first), int(last or first) + 1)}


def arrived_lines(deployment):
    records = deployment.tail("features").drain()
    return [int(msgpack.unpackb(record.value())["id"]) for record in records]


@pytest.mark.parametrize("format", ["msgpack", "json"])
def test_a_seed_file_teaches_and_a_reordered_file_is_lined_up(deploy, file, format):
    deployment = deploy(dimension=2)
    seeded = deployment.run("send", file(SEED), "--label-column", "label", format=format)
    assert f"Sent 4 records to {deployment.topic('labels')}" in seeded.stderr
    deployment.start()
    deployment.settle()

    features = file("id,b,a,text\nx,9,0,near\n,0,9,near\nz,900,900,far\n")
    sent = deployment.run("send", features, "--meta-column", "text", format=format, dimension=None)
    assert (sent.returncode, sent.stdout) == (0, "")
    labels = {each["id"]: each["label"] for each in deployment.read("predictions", 3)}
    assert (labels["x"], labels["data.csv:1"]) == ("007", "NA")
    metas = {each["id"]: each["meta"] for each in deployment.read("label-requests", 1)}
    assert metas["z"] == {"text": "far"}
    assert deployment.read("dead-letters") == []


def test_the_deployments_dimension_is_checked_and_sparse_rows_stay_sparse(deploy, file):
    deployment = deploy(dimension=50_000)
    assert "set A2ING_DIMENSION" in deployment.run("send", file("4,5\n"), dimension=None).stderr
    deployment.start()
    assert "dimension is 50000" in deployment.run("send", file("4,5\n"), dimension=None).stderr
    deployment.run("send", file("1 0:2 49999:3\n", "data.svm"), dimension=None)
    assert deployment.read("features")[0]["vector"] == {"indices": [0, 49_999], "values": [2, 3]}
    assert deployment.read("predictions", 1)[0]["id"] == "data.svm:0"


def test_records_without_a_label_go_to_the_features_topic(deploy, file):
    deployment = deploy(dimension=2)
    deployment.run("send", file(SEED + "5,5,\n"), "--label-column", "label")
    assert [each["label"] for each in deployment.read("labels")] == ["007", "007", "NA", "NA"]
    assert [each["id"] for each in deployment.read("features")] == ["data.csv:4"]


def test_equal_rows_of_one_file_are_sent_as_separate_examples(deploy, file):
    deployment = deploy(dimension=1)
    repeated = file("a,label\n0,ok\n0,ok\n0,fraud\n5,other\n")
    deployment.run("send", repeated, "--label-column", "label", "--by", "import")
    sent = [(each.get("id"), each["by"]) for each in deployment.read("labels")]
    assert sent == [(id, "import") for id in (None, "repeat-1", "repeat-2", None)]


def test_texts_go_out_under_the_deployments_field_names(deploy, file):
    deployment = deploy(dimension=None, encoder="words", text_field="body", id_field="ticket")
    deployment.run(
        "send", file("id,message,label\nx,disk full,disk\ny,who am i,\n"), "--label-column", "2"
    )
    assert deployment.read("labels") == [{"id": "x", "text": "disk full", "label": "disk"}]
    assert deployment.read("features") == [{"ticket": "y", "body": "who am i"}]


def test_the_first_file_tells_a_new_deployment_its_fields(deploy, file):
    deployment = deploy(dimension=None)
    seed = file("size,port,label\n1,web,ok\nNA,web,ok\n900,ssh,bad\n800,,bad\n")
    deployment.run("send", seed, "--label-column", "label", "--encoder", "fields")
    deployment.start()
    deployment.settle()
    deployment.run("send", file("id,port,size\nx,ssh,850\ny,web,\n"))
    labels = {each["id"]: each["label"] for each in deployment.read("predictions", 2)}
    assert labels == {"x": "bad", "y": "ok"}
    refused = deployment.run("send", file("text\nhello\n"), "--encoder", "words")
    assert "the model has fields" in refused.stderr


def test_a_file_larger_than_the_producers_queue_arrives_once(deploy, tmp_path):
    deployment = deploy(dimension=3, kafka_queue_buffering_max_messages=1000)
    X = np.random.default_rng(0).random((45_000, 3), np.float32)
    np.save(tmp_path / "X.npy", X)
    assert deployment.run("send", tmp_path / "X.npy").returncode == 0
    arrived = sorted((each["id"], each["vector"]) for each in deployment.read("features"))
    assert arrived == sorted((f"X.npy:{n}", row.tobytes()) for n, row in enumerate(X))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,oops,", "not a number"),
        (f"{'x' * 2000},1,", "id has over"),
        (f"x,1,{'m' * 70_000}", "meta"),
    ],
    ids=["number", "id", "meta"],
)
def test_a_bad_row_late_in_the_file_means_that_nothing_is_sent(deploy, file, row, message):
    deployment = deploy(dimension=1)
    deployment.run("send", file("a\n1\n"))
    result = deployment.run("send", file("id,a,meta\n" + "x,1,m\n" * 50_000 + row))
    assert result.returncode == 1
    assert re.search(f"line 50002.*{message}", result.stderr)
    assert len(deployment.read("features")) == 1


def test_exactly_the_undelivered_lines_are_reported(deploy, file):
    deployment = deploy(dimension=1, kafka_batch_num_messages=1)
    small = [
        NewTopic(deployment.topic(role), 1, 1, config={"max.message.bytes": "2000"})
        for role in ("features", "labels")
    ]
    for created in deployment.admin.create_topics(small).values():
        created.result()
    rows = [f"{line},1,{'m' * (5000 if line in (4, 5, 9) else 1)}\n" for line in range(2, 12)]
    result = deployment.run("send", file("id,a,meta\n" + "".join(rows)))

    assert result.returncode == 1
    arrived = arrived_lines(deployment)
    assert {4, 5, 9} <= unconfirmed_lines(result.stderr) == set(range(2, 12)) - set(arrived)
    assert f"confirmed {len(arrived)} of 10 records" in result.stderr


def test_a_broker_that_stops_midway_leaves_no_line_unaccounted_for(own_kafka, file, tmp_path):
    broker = own_kafka()
    lines = range(2, 100_002)
    path = file("id,a\n" + "".join(f"{line},1\n" for line in lines))
    # A short queue keeps the file from being gone before the broker is.
    slow = {"kafka_queue_buffering_max_messages": 20, "kafka_delivery_timeout_ms": 10_000}
    with Deployment(broker.address, tmp_path, dimension=1) as deployment:
        topics.prepare(deployment.clients())
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(deployment.run, "send", path, **slow)
            wait_for(lambda: sum(deployment.offsets("features").values()) > 200)
            broker.kill()
        result = sending.result()
    broker.start()
    with Deployment(broker.address, tmp_path, name=deployment.name) as restarted:
        arrived = arrived_lines(restarted)

    assert result.returncode == 1
    reported = unconfirmed_lines(result.stderr)
    assert 0 < len(reported) < len(lines)
    assert f"confirmed {len(lines) - len(reported):,} of 100,000 records" in result.stderr
    assert reported | set(arrived) == set(lines)
    assert len(arrived) == len(set(arrived))
    # Only what was in flight can have arrived unconfirmed.
    assert len(reported & set(arrived)) <= 20


def test_column_names_travel_through_import_and_export_without_extras(deploy, file, tmp_path):
    deployment = deploy(dimension=2)
    deployment.run("send", file("b,a\n5,5\n", "earlier.csv"))
    model, backup = tmp_path / "model", tmp_path / "backup"
    deployment.run("run", file(SEED), "--model", model, "--label-column", "label")
    for step in (["import", model], ["export", backup]):
        finished = run_without_extras(deployment, *step)
        assert finished.returncode == 0, finished.stderr

    reordered = file("id,b,a\nx,9,0\n")
    deployment.run("send", reordered)
    vectors = {each["id"]: each["vector"] for each in deployment.read("features", 2)}
    assert vectors["x"] == float32([0, 9])
    assert "\nx,007," in deployment.run("run", reordered, "--model", backup).stdout


def test_a_missing_extra_is_named(deploy, file):
    result = run_without_extras(deploy(dimension=1), "send", file("a\n1\n"))
    assert re.fullmatch(r"Error: .*needs the package clevercsv.*`files` extra.*\n", result.stderr)


def test_listed_labels_seed_another_deployment_and_a_model_file(deploy, file, tmp_path):
    first, second = (deploy(dimension=None, encoder="words") for _ in range(2))
    seed = file("text,label\ndisk full,disk\ndisk full,disk\n=user in,login\n")
    first.run("send", seed, "--label-column", "label", "--by", "ann")
    first.start()
    first.settle()
    first.run("labels", "--output", listed := tmp_path / "labels.csv")

    second.run("send", listed)
    original = [each | {"meta": {"text": each["text"]}} for each in first.read("labels")]
    assert sorted(map(str, second.read("labels"))) == sorted(map(str, original))
    second.run("run", listed, "--encoder", "words", "--model", tmp_path / "model")
    assert Learner.load(tmp_path / "model").classes == {"disk": 2, "login": 1}
