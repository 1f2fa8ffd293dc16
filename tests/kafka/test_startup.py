"""Topics and settings: what is made, what is checked, and what an operator is told."""

import socket

import pytest
from confluent_kafka.admin import ConfigResource

from a2ing.kafka import topics
from tests.support.bad_input import GOOD
from tests.support.broker import free_port
from tests.support.deployment import Deployment, wait_for

DAY_MS = 86_400_000


def assert_refused(finished, *words):
    assert finished.returncode != 0
    assert "Traceback" not in finished.stderr
    for word in words:
        assert word in finished.stderr.splitlines()[-1]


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
        ({"kafka_no_such": "1"}, ["no.such", "A2ING_KAFKA_NO_SUCH"]),
        ({"format": "avro"}, ["A2ING_SCHEMA_REGISTRY_URL"]),
        ({"text_field": "a..b"}, ["A2ING_TEXT_FIELD", "dotted path"]),
        ({"kafka_sasl_password_file": "/no/such/file"}, ["sasl.password.file"]),
        ({"startup_timeout_seconds": 1}, ["cannot reach Kafka", "A2ING_KAFKA_BOOTSTRAP_SERVERS"]),
    ],
)
@pytest.mark.slow
def test_a_wrong_setting_gives_one_message_that_names_it(tmp_path, settings, words):
    nowhere = Deployment(f"127.0.0.1:{free_port()}", tmp_path)
    assert_refused(nowhere.run("serve", **settings), *words)


def test_a_port_in_use_names_the_setting(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        nowhere = Deployment(f"127.0.0.1:{free_port()}", tmp_path)
        assert_refused(nowhere.run("serve", http_port=taken.getsockname()[1]), "A2ING_HTTP_PORT")


def test_missing_topics_are_created_as_the_contract_says(deploy):
    deployment = deploy()
    assert {each["level"] for each in deployment.start().events("")} == {"info"}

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
        deployment.create(role, partitions)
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
    deployment.create(role, **config)
    assert_refused(deployment.run("serve"), deployment.topic(role), remedy)


def test_an_output_that_outgrows_a_lowered_limit_stops_the_worker_and_is_not_lost(deploy):
    deployment = deploy()
    worker = deployment.start()

    deployment.configure("predictions", "max.message.bytes", 500)
    deployment.send("features", [{"id": "x" * 1000, "vector": GOOD}])
    assert worker.process.wait(60) == 1
    assert "max.message.bytes" in worker.log.splitlines()[-1]
    deployment.configure("predictions", "max.message.bytes", 1_048_588)
    deployment.start()
    assert len(deployment.read("predictions", 1)) == 1


def test_a_new_model_needs_a_dimension_and_a_stored_one_does_not(deploy):
    deployment = deploy()
    assert_refused(deployment.run("serve", dimension=None), "A2ING_DIMENSION")
    assert deployment.topic("journal") not in deployment.admin.list_topics().topics
    deployment.start().stop()

    deployment.start(dimension=None)

    assert len(deployment.classify([GOOD])) == 1


def test_settings_that_suit_other_commands_do_not_stop_the_service(deploy, kafka, tmp_path):
    (tmp_path / "brokers").write_text(f"{kafka}\n")
    deployment = deploy(
        kafka_bootstrap_servers=None,
        kafka_bootstrap_servers_file=tmp_path / "brokers",
        kafka_delivery_timeout_ms=60_000,
        kafka_socket_timeout_ms=60_000,
        kafka_session_timeout_ms=90_000,
        kafka_sasl_oauthbearer_assertion_file="/not/read/without/oauth",
    )
    deployment.start()
    assert len(deployment.classify([GOOD])) == 1


@pytest.mark.parametrize("name", ["kafka_max_poll_interval_ms", "kafka_linger_ms"])
def test_a_property_that_conflicts_with_one_of_the_services_is_named(deploy, name):
    value = {"kafka_max_poll_interval_ms": 1000, "kafka_linger_ms": 60_000}[name]
    assert_refused(deploy().run("serve", **{name: value}), f"A2ING_{name.upper()}")


def test_waiting_labels_are_learned_before_a_waiting_backlog_by_every_worker(deploy):
    deployment = deploy(label_budget=0)
    topics.prepare(deployment.clients())
    seeds = [{"id": n, "vector": [0, 0, n / 1e4, 0], "label": "early"} for n in range(2500)]
    seeds += [{"id": -n, "vector": [9, 9, n / 1e4, 0], "label": "last"} for n in range(1, 9)]
    deployment.send("labels", seeds)
    for partition in range(6):
        deployment.send("features", [{"vector": [9, 9, 0, 0]}] * 50, partition=partition)

    for _ in range(2):
        deployment.spawn()

    assert {each["label"] for each in deployment.read("predictions", 300)} == {"last"}


def test_a_first_start_waits_for_the_model_hub_and_is_live_but_not_ready(
    deploy, monkeypatch, tmp_path
):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    worker = deploy(dimension=None, encoder="some/model").spawn()
    wait_for(lambda: len(worker.events("waiting for a service")) > 1 or worker.process.poll())
    assert [worker.get(probe)[0] for probe in ("/healthz", "/readyz")] == [200, 503]
    assert worker.stop() == 0
