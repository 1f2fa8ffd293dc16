"""SASL/SCRAM over TLS, with exactly the ACLs of docs/deploy.md and topics made in advance."""

import subprocess

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from a2ing.kafka import topics
from tests.support import broker
from tests.support.bad_input import GOOD
from tests.support.console import fetch
from tests.support.deployment import A2ING, Deployment, wait_for

PASSWORD = "correct-horse-battery"
TOPIC_ACLS = {
    "features": "READ",
    "labels": "READ",
    "predictions": "WRITE DESCRIBE_CONFIGS",
    "events": "WRITE DESCRIBE_CONFIGS",
    "dead-letters": "WRITE DESCRIBE_CONFIGS",
    "label-requests": "READ WRITE DESCRIBE_CONFIGS",
    "answers": "READ WRITE DESCRIBE_CONFIGS",
    "journal": "READ WRITE DELETE DESCRIBE_CONFIGS",
    "checkpoints": "READ WRITE DELETE DESCRIBE_CONFIGS",
}


@pytest.fixture(scope="module")
def secured(java, tmp_path_factory):
    """The broker's plain address, for the test's own superuser, and the service's settings."""
    folder = tmp_path_factory.mktemp("secured")
    store = ["-keystore", folder / "store.p12", "-storepass", "storepass", "-alias", "broker"]
    new_key = ["-genkeypair", "-keyalg", "RSA", "-dname", "CN=broker", "-ext", "SAN=ip:127.0.0.1"]
    for step in (new_key, ["-exportcert", "-rfc", "-file", folder / "ca.pem"]):
        subprocess.run(["keytool", *step, *store], check=True, capture_output=True)
    (folder / "password").write_text(f"{PASSWORD}\n")
    address = f"127.0.0.1:{broker.free_port()}"
    properties = {
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"
        ),
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "ssl.keystore.location": folder / "store.p12",
        "ssl.keystore.password": "storepass",
        "ssl.keystore.type": "PKCS12",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with broker.LocalKafka(folder, properties, {"SASL_SSL": address}) as kafka:
        admin = Deployment(kafka.address, folder).admin
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        user = UserScramCredentialUpsertion("service", scram, PASSWORD.encode())
        admin.alter_user_scram_credentials([user])["service"].result()
        yield (
            kafka.address,
            {
                "kafka_bootstrap_servers": address,
                "kafka_security_protocol": "SASL_SSL",
                "kafka_ssl_ca_location": folder / "ca.pem",
                "kafka_sasl_mechanism": "SCRAM-SHA-512",
                "kafka_sasl_username": "service",
                "kafka_sasl_password_file": folder / "password",
            },
        )


@pytest.fixture
def deployment(secured, tmp_path):
    address, settings = secured
    with Deployment(address, tmp_path, **settings) as deployment:
        yield deployment


def grant(deployment, without=()):
    rules = [
        ("GROUP", deployment.name, "LITERAL", "READ"),
        ("TRANSACTIONAL_ID", f"{deployment.name}.", "PREFIXED", "WRITE"),
        *(
            ("TOPIC", deployment.topic(role), "LITERAL", operation)
            for role, operations in TOPIC_ACLS.items()
            for operation in operations.split()
        ),
    ]
    allow(deployment, [rule for rule in rules if not set(without) & set(rule)])


def allow(deployment, rules):
    bindings = [
        AclBinding(kind, name, pattern, "User:service", "*", operation, "ALLOW")
        for kind, name, pattern, operation in rules
    ]
    for result in deployment.admin.create_acls(bindings).values():
        result.result()


def test_the_service_and_its_commands_work_with_the_documented_acls(deployment, tmp_path):
    topics.prepare(deployment.clients())
    grant(deployment)
    worker = deployment.start(log_level="debug", checkpoint_interval_seconds=1, label_budget=1)
    # The answer then owes a second checkpoint, which is the first to delete records.
    wait_for(lambda: worker.metric("a2ing_checkpoints_total", outcome="written") == 1)

    deployment.oracle(lambda _: "a")
    deployment.send("features", [{"vector": GOOD}, b"bad"])

    assert deployment.read("events", 1)[-1]["label"] == "a"
    assert len(deployment.read("dead-letters", 1)) == 1
    wait_for(lambda: worker.metric("a2ing_checkpoints_total", outcome="written") >= 2)
    assert worker.metric("a2ing_checkpoints_total", outcome="failed") == 0
    assert worker.metric("a2ing_truncations_total", outcome="failed") == 0
    for partition in range(6):  # so that the doctor's sample holds no bad record
        deployment.send("features", [{"vector": GOOD}] * 5, partition=partition)
    path = tmp_path / "model"
    for command in (
        ["status"],
        ["doctor"],
        ["export", path],
        ["import", path, "--replace"],
        ["rebuild"],
    ):
        finished = deployment.run(*command)
        assert finished.returncode == 0, finished.stderr
    assert PASSWORD not in worker.log + worker.get("/metrics")[1]


def test_the_console_works_with_the_acls_of_its_page(deployment):
    read = ("label-requests", "events", "journal", "checkpoints", "answers", "labels")
    rules = [("TOPIC", deployment.topic(role), "LITERAL", "READ") for role in read]
    rules.append(("TOPIC", deployment.topic("labels"), "LITERAL", "WRITE"))
    allow(deployment, [*rules, ("GROUP", deployment.name, "LITERAL", "DESCRIBE")])
    as_superuser = {name: None for name in deployment.settings if name.startswith("kafka_")}
    as_superuser["kafka_bootstrap_servers"] = deployment.client["bootstrap.servers"]
    deployment.start(label_budget=1, **as_superuser)
    deployment.teach([GOOD], ["old"])
    port = broker.free_port()
    url = f"http://127.0.0.1:{port}"
    console = deployment.spawn([*A2ING, "console"], console_port=port)
    console.port = port
    console.wait_ready()

    wait_for(lambda: fetch(f"{url}/api/overview")[2].get("classes") == [["old", 1]])
    rename = {"kind": "rename", "id": "1", "old": "old", "to": "new"}
    assert fetch(f"{url}/api/changes", {"by": "ada", "changes": [rename]})[2] == {"refused": []}

    wait_for(lambda: fetch(f"{url}/api/overview")[2].get("classes") == [["new", 1]])


def test_a_wrong_password_is_named_and_not_shown(deployment):
    refused = deployment.run("serve", kafka_sasl_password_file=None, kafka_sasl_password="hunter2")
    assert refused.returncode == 1
    assert "A2ING_KAFKA_SASL_" in refused.stderr
    assert "hunter2" not in refused.stderr


def test_topics_that_it_may_not_create_are_listed(deployment):
    refused = deployment.run("serve")
    assert refused.returncode == 1
    assert f"{deployment.name}.journal" in refused.stderr
    assert "in advance" in refused.stderr


@pytest.mark.parametrize("kind", ["GROUP", "TRANSACTIONAL_ID", "DELETE"])
def test_a_missing_acl_stops_the_service_with_the_remedy(deployment, kind):
    topics.prepare(deployment.clients())
    grant(deployment, without=[kind])
    refused = deployment.run("serve")
    assert refused.returncode == 1
    assert "grant the ACLs" in refused.stderr.splitlines()[-1]


def test_losing_the_right_to_truncate_stops_a_running_worker(deployment):
    topics.prepare(deployment.clients())
    grant(deployment)
    worker = deployment.start(checkpoint_interval_seconds=1)
    wait_for(lambda: worker.metric("a2ing_checkpoints_total", outcome="written") == 1)
    journal = deployment.topic("journal")
    rule = AclBindingFilter("TOPIC", journal, "LITERAL", "User:service", "*", "DELETE", "ALLOW")
    deployment.admin.delete_acls([rule])[rule].result()

    deployment.send("labels", [{"vector": GOOD, "label": "a"}])

    assert "grant the ACLs" in worker.last_words()


def test_the_doctor_names_each_missing_acl(deployment):
    topics.prepare(deployment.clients())
    grant(deployment, without=["GROUP", "TRANSACTIONAL_ID", "DELETE", deployment.topic("events")])
    finished = deployment.run("doctor")
    assert finished.returncode == 1
    for remedy in (
        "signed in with SCRAM-SHA-512",
        f"grant Read on the group {deployment.name}",
        f"grant Write on the transactional ids with the prefix {deployment.name}.",
        f"grant Delete on the topic {deployment.name}.journal",
        f"grant Write, DescribeConfigs on the topic {deployment.name}.events",
    ):
        assert remedy in finished.stdout
    assert f"on the topic {deployment.name}.answers" not in finished.stdout
