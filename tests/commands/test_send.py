import re

import msgpack
import numpy as np
import pytest
from confluent_kafka.admin import NewTopic

SEED = "a,b,label\n0,9,007\n1,9,007\n9,0,NA\n9,1,NA\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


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
    topics = [
        NewTopic(deployment.topic(role), 1, 1, config={"max.message.bytes": "2000"})
        for role in ("features", "labels")
    ]
    for created in deployment.admin.create_topics(topics).values():
        created.result()
    rows = [f"{line},1,{'m' * (5000 if line in (4, 5, 9) else 1)}\n" for line in range(2, 12)]
    result = deployment.run("send", file("id,a,meta\n" + "".join(rows)))

    assert result.returncode == 1
    spans = re.findall(r"(\d+)(?:-(\d+))?", result.stderr.partition("Not confirmed: lines")[2])
    reported = {n for first, last in spans for n in range(int(first), int(last or first) + 1)}
    records = deployment.tail("features").drain()
    arrived = {int(msgpack.unpackb(record.value())["id"]) for record in records}
    assert {4, 5, 9} <= reported == set(range(2, 12)) - arrived
    assert f"confirmed {len(arrived)} of 10 records" in result.stderr
