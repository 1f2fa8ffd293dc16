"""Topics and settings: what is made, what is checked, and what an operator is told."""

import socket

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from tests.support.bad_input import GOOD
from tests.support.broker import free_port
from tests.support.deployment import Deployment, wait_for

DAY_MS = 86_400_000


def assert_refused(finished, *words):
    assert finished.returncode != 0
    assert "Traceback" not in finished.stderr
    for word in words:
        assert word in finished.stderr.splitlines()[-1]


def create(deployment, role, partitions=1, **config):
    config = {key.replace("_", "."): value for key, value in config.items()}
    topic = NewTopic(deployment.topic(role), partitions, 1, config=config)
    deployment.admin.create_topics([topic])[topic.topic].result()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"dimension": "many"}, ["A2ING_DIMENSION"]),
        ({"label_budget": "nan"}, ["A2ING_LABEL_BUDGET"]),
        ({"method": "magic"}, ["A2ING_METHOD", "a2ing-paper"]),
        ({"label_buget": 0, "port": "tcp://service-link"}, ["did you mean A2ING_LABEL_BUDGET"]),
        ({"name": "a b"}, ["A2ING_NAME", "letters"]),
        ({"events_topic": "same", "journal_topic": "same"}, ["same topic"]),
        ({"kafka_isolation_level": "read_uncommitted"}, ["remove A2ING_KAFKA_ISOLATION_LEVEL"]),
        ({"kafka_no_such": "1"}, ["no.such", "A2ING_KAFKA_"]),
        ({"kafka_sasl_password_file": "/no/such/file"}, ["sasl.password.file"]),
        ({"startup_timeout_seconds": 1}, ["cannot reach Kafka", "A2ING_KAFKA_BOOTSTRAP_SERVERS"]),
    ],
)
def test_a_wrong_setting_gives_one_message_that_names_it(tmp_path, settings, words):
    nowhere = Deployment(f"127.0.0.1:{free_port()}", tmp_path)
    assert_refused(nowhere.run("serve", **settings), *words)


def test_a_port_in_use_names_the_setting(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        nowhere = Deployment(f"127.0.0.1:{free_port()}", tmp_path)
        assert_refused(nowhere.run("serve", http_port=taken.getsockname()[1]), "A2ING_HTTP_PORT")


def test_missing_topics_are_created_as_the_contract_says(deploy):
    deployment = deploy()
    deployment.start()

    def retention(role):
        resource = ConfigResource("topic", deployment.topic(role))
        return int(
            deployment.admin.describe_configs([resource])[resource].result()["retention.ms"].value
        )

    assert [len(deployment.offsets(role)) for role in ("features", "labels", "journal")] == [
        6,
        1,
        1,
    ]
    assert [retention(role) for role in ("journal", "checkpoints", "answers")] == [-1, -1, -1]
    assert retention("labels") == 30 * DAY_MS
    assert retention("label-requests") > 30 * DAY_MS


def test_topics_made_in_advance_keep_their_partition_counts(deploy):
    deployment = deploy()
    for role, partitions in (("features", 9), ("predictions", 2), ("labels", 3)):
        create(deployment, role, partitions)
    deployment.start()
    deployment.send("labels", [{"vector": GOOD, "label": "a"}], partition=2)
    deployment.settle()
    deployment.send("features", [{"vector": GOOD}], partition=8)
    assert [each["label"] for each in deployment.read("predictions", 1)] == ["a"]


@pytest.mark.parametrize(
    ("role", "config", "remedy"),
    [
        ("journal", {}, "retention.ms=-1"),
        ("journal", {"partitions": 2, "retention_ms": "-1"}, "recreate it with one"),
        (
            "checkpoints",
            {"retention_ms": "-1", "cleanup_policy": "compact"},
            "cleanup.policy=delete",
        ),
        ("answers", {}, "cleanup.policy=compact"),
        ("predictions", {"max_message_bytes": "1000"}, "max.message.bytes"),
    ],
)
def test_a_topic_that_could_lose_data_is_refused_with_the_remedy(deploy, role, config, remedy):
    deployment = deploy()
    create(deployment, role, **config)
    assert_refused(deployment.run("serve"), deployment.topic(role), remedy)


def test_an_output_that_outgrows_a_lowered_limit_stops_the_worker_and_is_not_lost(deploy):
    deployment = deploy()
    worker = deployment.start()

    def limit_predictions(size):
        entry = ConfigEntry(
            "max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET
        )
        resource = ConfigResource(
            "topic", deployment.topic("predictions"), incremental_configs=[entry]
        )
        deployment.admin.incremental_alter_configs([resource])[resource].result()
        wait_for(
            lambda: (
                deployment.admin.describe_configs([resource])[resource]
                .result()["max.message.bytes"]
                .value
                == str(size)
            )
        )

    limit_predictions(500)
    deployment.send("features", [{"id": "x" * 1000, "vector": GOOD}])
    assert worker.process.wait(60) == 1
    assert "max.message.bytes" in worker.log.splitlines()[-1]
    limit_predictions(1_048_588)
    deployment.start()
    assert len(deployment.read("predictions", 1)) == 1
