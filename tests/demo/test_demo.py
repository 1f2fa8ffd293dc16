import dataclasses
import re
import signal
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from confluent_kafka.admin import AdminClient

from a2ing.cli import main
from a2ing.demo import digits, player
from a2ing.errors import UserError
from a2ing.processing.features import FeatureProcessor
from tests.support.console import fetch
from tests.support.deployment import A2ING, wait_for


def figure(output, name):
    return float(re.search(rf"{name} +([\d,.]+)", output)[1].replace(",", ""))


@pytest.fixture
def short_stream(monkeypatch):
    full = digits.load(0)
    rows = [*range(50), *map(full.labels.index, digits.HELD_BACK)]
    labels = [full.labels[row] for row in rows]
    short = dataclasses.replace(full, vectors=full.vectors[rows], labels=labels, test_from=50)
    monkeypatch.setattr(digits, "load", lambda seed: short)
    return short


def test_held_back_digits_come_late_and_every_digit_comes_once():
    stream = digits.load(3)
    assert sorted(stream.rows) == list(range(1797))
    firsts = [stream.labels.index(label) for label in "0123456789"]
    assert max(firsts[:7]) < 100 < firsts[7] < firsts[8] < firsts[9] < stream.test_from


@pytest.mark.slow
def test_the_demo_learns_all_ten_digits_within_its_budget_without_a_broker():
    finished = subprocess.run([*A2ING, "demo"], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    report = finished.stdout
    assert figure(report, "Records answered") == 1797
    assert figure(report, "Classes learned") == 10
    assert figure(report, "Labels used") <= 150
    assert figure(report, "Accuracy at the end") >= 90
    for label in digits.HELD_BACK:
        assert re.search(rf"^{label} +record .* seen\) +[\d,]+ \(\d+ seen\)$", report, re.MULTILINE)
    assert not re.search("[\x1b\r]", report + finished.stderr)


def test_on_a_given_broker_it_runs_and_leaves_no_topics(kafka, short_stream):
    admin = AdminClient({"bootstrap.servers": kafka})

    def demo_topics():
        return {name for name in admin.list_topics(timeout=30).topics if "a2ing-demo" in name}

    before = demo_topics()
    result = CliRunner().invoke(main, ["demo", "--bootstrap-servers", kafka])
    assert result.exit_code == 0, result.output
    assert figure(result.stdout, "Records answered") == len(short_stream)
    wait_for(lambda: demo_topics() <= before)


@pytest.mark.slow
def test_a_refused_record_fails_the_demo_with_the_cause(short_stream):
    short_stream.vectors[5, 0] = np.nan
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 1
    assert "1 of 53 records got no prediction: the vector holds NaN" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("copies", "complaint"), [(0, "no prediction"), (2, "more than one prediction")]
)
def test_a_lost_or_repeated_prediction_fails_the_demo(short_stream, monkeypatch, copies, complaint):
    process = FeatureProcessor.process

    def faulty(*arguments):
        for row, prediction in process(*arguments):
            yield from [(row, prediction)] * (copies if row[1].id == 7 else 1)

    monkeypatch.setattr(FeatureProcessor, "process", faulty)
    monkeypatch.setattr(player, "PATIENCE_SECONDS", 3)
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 1
    assert f"1 of 53 records got {complaint}" in result.stderr


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_demo_with_its_error(short_stream, monkeypatch):
    def fail(*_):
        raise UserError("out of order")

    monkeypatch.setattr(FeatureProcessor, "process", fail)
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 1
    assert "out of order" in result.stderr


@pytest.mark.slow
def test_with_the_console_a_person_is_the_only_oracle_until_ctrl_c():
    command = [*A2ING, "demo", "--console"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as demo:
        try:
            url = next(found[0] for line in demo.stderr if (found := re.search(r"http\S+", line)))
            row, *_ = wait_for(lambda: fetch(url + "api/poll", {})[2].get("requests"))
            assert [part["kind"] for part in row["parts"]] == ["image"]
            answer = {"kind": "answer", "id": "1", "request_id": row["request_id"], "label": "4"}
            fetch(url + "api/changes", {"by": "ada", "changes": [answer | {"creates": True}]})
            applied = {"1": {"state": "applied"}}
            wait_for(lambda: fetch(url + "api/poll", {"changes": ["1"]})[2]["outcomes"] == applied)
            wait_for(lambda: fetch(url + "api/overview")[2]["events"])
        finally:
            demo.send_signal(signal.SIGINT)
        report, _ = demo.communicate(timeout=30)
    assert demo.returncode == 0
    assert figure(report, "Labels used") == 1


def test_attached_it_feeds_and_teaches_a_running_deployment_until_sigterm(deploy, kafka):
    deployment = deploy(dimension=64, format="json")
    deployment.start()
    demo = deployment.spawn(
        [*A2ING, "demo", "--attach", deployment.name, "--bootstrap-servers", kafka]
    )
    assert deployment.read("events", 2)[0]["label"] in "0123456"
    assert demo.stop() == 0
    assert deployment.read("dead-letters") == []
