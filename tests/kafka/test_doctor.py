import json
import re
from contextlib import closing

from confluent_kafka import Consumer

from tests.deploy.chart import ROOT
from tests.support.bad_input import GOOD
from tests.support.broker import free_port
from tests.support.deployment import Deployment, wait_for


def lines(finished, level):
    assert "Traceback" not in finished.stderr
    return [line for line in finished.stdout.splitlines() if line.startswith(level)]


def test_before_a_first_deployment_it_reads_the_input_and_creates_nothing(deploy):
    deployment = deploy()
    deployment.create("features", 2)
    deployment.send("features", [{"vector": GOOD}] * 3)

    finished = deployment.run("doctor")

    assert (finished.returncode, lines(finished, "FAILED")) == (0, [])
    assert "read the 3 newest records" in finished.stdout
    assert f"can create {deployment.topic('labels')}" in finished.stdout
    made = [name for name in deployment.admin.list_topics().topics if deployment.name in name]
    assert made == [deployment.topic("features")]


def test_beside_a_worker_it_changes_nothing_and_covers_the_subjects_that_the_manual_shows(deploy):
    deployment = deploy(label_budget=0)
    worker = deployment.start()
    deployment.teach([GOOD], ["a"])
    deployment.classify([GOOD])

    finished = deployment.run("doctor", dimension=None)

    assert (finished.returncode, lines(finished, "FAILED")) == (0, [])
    assert "one copy of the model" in lines(finished, "warning")[0]
    assert len(deployment.classify([GOOD])) == 1
    assert worker.metric("a2ing_transactions_total", outcome="failed") == 0
    subjects = re.compile(r"^(?:ok|warning|FAILED) +([\w ]+):", re.MULTILINE)
    shown = subjects.findall((ROOT / "docs/deploy.md").read_text())
    assert set(subjects.findall(finished.stdout)) == set(shown)


def test_it_lists_every_problem_at_once_with_its_remedy(deploy):
    deployment = deploy()
    deployment.create("features")
    deployment.create("answers")
    wrong = [{"vector": [1, 2]}] * 2 + [json.dumps({"\x1b[2J": 1}).encode(), {"vector": GOOD}]
    deployment.send("features", wrong)
    with closing(Consumer(deployment.client | {"group.id": deployment.name})) as stranger:
        stranger.subscribe([deployment.topic("answers")])
        wait_for(lambda: stranger.poll(0.1) or stranger.assignment())
        finished = deployment.run("doctor")

    assert finished.returncode == 1
    group, setting, dimension, other = lines(finished, "FAILED")
    assert "another A2ING_NAME" in group
    assert "--add-config cleanup.policy=compact" in setting
    assert "2 of the 4 newest records" in dimension
    assert "offset 2 of partition 0" in other
    assert "\x1b" not in finished.stdout


def test_it_names_a_setting_that_differs_from_the_stored_model(deploy):
    deployment = deploy()
    deployment.start().stop()
    [problem] = lines(deployment.run("doctor", dimension=5), "FAILED")
    assert "A2ING_DIMENSION is 5, but the model has 4" in problem


def test_without_a_broker_it_stops_at_the_connection(tmp_path):
    nowhere = Deployment(f"127.0.0.1:{free_port()}", tmp_path, startup_timeout_seconds=1)
    finished = nowhere.run("doctor")
    assert finished.returncode == 1
    assert finished.stdout.splitlines() == lines(finished, "FAILED  connection: cannot reach")
    assert "A2ING_KAFKA_BOOTSTRAP_SERVERS" in finished.stdout
