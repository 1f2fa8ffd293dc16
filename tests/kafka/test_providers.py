"""What managed services do, played by a local broker: topic policies, IAM, and missing APIs."""

import os
import shutil
import time
import uuid
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import ConfigResource

from tests.support import provider
from tests.support.bad_input import GOOD
from tests.support.broker import LocalKafka, free_port
from tests.support.deployment import Deployment

OAUTH = "listener.name.iam.oauthbearer"


@pytest.fixture(scope="module")
def managed(java, missing, tmp_path_factory):
    if not shutil.which("javac"):
        missing("this test needs a Java compiler")
    folder = tmp_path_factory.mktemp("managed")
    iam, behind_relay, relay = (free_port() for _ in range(3))
    settings = {
        "create.topic.policy.class.name": "TopicPolicy",
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,IAM:SASL_PLAINTEXT,RELAYED:PLAINTEXT"
        ),
        "listener.name.iam.sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{OAUTH}.sasl.server.callback.handler.class": "SignedUrlValidator",
        f"{OAUTH}.connections.max.reauth.ms": 3000,
        f"{OAUTH}.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
    }
    broker = LocalKafka(
        folder,
        settings,
        listeners={"IAM": f"127.0.0.1:{iam}", "RELAYED": f"127.0.0.1:{behind_relay}"},
        advertised={"RELAYED": f"127.0.0.1:{relay}"},
        plugins=provider.compile_plugins(folder / "plugins"),
    )
    with broker, provider.ApiHider(relay, behind_relay) as hider:
        yield SimpleNamespace(
            address=broker.address, iam=f"127.0.0.1:{iam}", relay=f"127.0.0.1:{relay}", hider=hider
        )


@pytest.fixture
def deployment(managed, tmp_path, request):
    name = f"{getattr(request, 'param', 'test')}-{uuid.uuid4().hex[:8]}"
    with Deployment(managed.address, tmp_path, name=name) as deployment:
        yield deployment


def own_settings(deployment, role):
    resource = ConfigResource("topic", deployment.topic(role))
    entries = deployment.admin.describe_configs([resource])[resource].result()
    return {key: entry.value for key, entry in entries.items() if not entry.is_default}


@pytest.mark.parametrize("deployment", ["locked", "terse"], indirect=True)
def test_refused_preferences_give_way_and_the_rest_are_kept(deployment):
    checked = deployment.run("doctor")
    assert checked.returncode == 0, checked.stdout
    worker = deployment.start()

    assert len(deployment.classify([GOOD])) == 1
    journal, answers = own_settings(deployment, "journal"), own_settings(deployment, "answers")
    assert (journal["retention.ms"], answers["cleanup.policy"]) == ("-1", "compact")
    assert "segment.ms" not in journal
    assert ("max.compaction.lag.ms" in answers) == deployment.name.startswith("terse")
    assert "segment.ms" in {each["setting"] for each in worker.events("leaving out")}


@pytest.mark.parametrize("deployment", ["finite"], indirect=True)
def test_a_setting_that_the_guarantees_need_never_gives_way(deployment):
    message = deployment.spawn().last_words()
    assert f"{deployment.name}.journal" in message
    assert "retention.ms must be finite" in message
    assert deployment.topic("journal") not in deployment.admin.list_topics().topics


@pytest.fixture
def iam(managed, monkeypatch):
    """The settings of a worker on MSK. The AWS SDK can find nothing but what a test gives it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ALLOWED")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    return {
        "kafka_bootstrap_servers": managed.iam,
        "msk_iam_region": "eu-west-1",
        "kafka_security_protocol": "SASL_PLAINTEXT",
    }


def test_iam_signs_in_every_client_and_again_when_a_session_ends(deployment, iam):
    worker = deployment.start(**iam)
    deployment.teach([GOOD], ["a"])
    finished = deployment.run("doctor", **iam)
    assert finished.returncode == 0, finished.stdout
    assert "signed in with IAM" in finished.stdout
    time.sleep(3)

    assert deployment.classify([GOOD])[0]["label"] == "a"
    assert worker.metric("a2ing_transactions_total", outcome="failed") == 0
    assert "X-Amz" not in worker.log


def test_an_identity_that_is_not_allowed_is_named(deployment, iam, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ANOTHER")
    assert "Check the IAM policy" in deployment.spawn(**iam).last_words()


@pytest.mark.parametrize(
    ("api", "named"), [("InitProducerId", "lacks transactions"), ("DeleteRecords", "DeleteRecords")]
)
def test_a_broker_that_lacks_what_the_guarantees_need_is_named(managed, deployment, api, named):
    managed.hider.hidden = [api]
    assert named in deployment.spawn(kafka_bootstrap_servers=managed.relay).last_words()
    assert named in deployment.run("doctor", kafka_bootstrap_servers=managed.relay).stdout


def test_a_broker_that_hides_topic_settings_is_served_with_a_warning(managed, deployment):
    managed.hider.hidden = ["DescribeConfigs"]
    worker = deployment.start(kafka_bootstrap_servers=managed.relay)
    assert len(deployment.classify([GOOD])) == 1
    assert worker.events(f"{deployment.topic('journal')}; see that it has cleanup.policy=delete")
