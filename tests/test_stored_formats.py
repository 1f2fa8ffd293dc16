"""What a released version stored opens whole. Never rewrite a fixture: write a migration."""

import uuid

import msgpack
import pytest

from a2ing import Learner, storage
from a2ing.kafka import topics
from a2ing.settings import TOPIC_ROLES
from tests.support.stored_state import CENTRES, FIXTURES, UNSEEN

VERSIONS = range(1, storage.FORMAT_VERSION + 1)
METHODS_OF_FORMAT_1 = ("a2ing", "a2ing-paper", "fcm", "kernel-fcm", "rotation-forest")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("method", METHODS_OF_FORMAT_1)
def test_a_saved_model_opens_and_goes_on_learning(version, method):
    learner = Learner.load(FIXTURES / f"format-{version}" / f"{method}.model")
    assert (learner.settings.method, learner.classes) == (method, dict.fromkeys(CENTRES, 15))
    assert learner.observe(list(CENTRES.values())).label.tolist() == list(CENTRES)
    learner.teach([[0, 0, 0, 29 + n / 2] for n in range(5)], ["new"] * 5)
    assert learner.predict([UNSEEN]).tolist() == ["new"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_deployment_restores_takes_old_answers_and_rebuilds(deploy, version):
    stored = msgpack.unpackb((FIXTURES / f"format-{version}" / "deployment.msgpack").read_bytes())
    # Request ids belong to the name, so only the topics can be fresh.
    prefix = uuid.uuid4().hex
    deployment = deploy(
        name="stored", **{f"{role}_topic": f"{prefix}.{role}" for role in TOPIC_ROLES}
    )
    topics.prepare(deployment.clients())
    for role, records in stored["topics"].items():
        for key, value in records:
            deployment.send(role, [value], key=key)

    worker = deployment.start()

    status = deployment.status()
    assert status["classes"] == dict.fromkeys(CENTRES, 25)
    assert status["pending_requests"] == len(stored["pending"]) > 0
    assert [each["label"] for each in deployment.classify(CENTRES.values())] == list(CENTRES)
    deployment.send("labels", [{"request_id": stored["pending"][0], "label": "new"}])
    deployment.settle()
    assert deployment.run("rebuild").returncode == 0
    assert deployment.status()["classes"] == dict.fromkeys(CENTRES, 25) | {"new": 1}
    assert worker.stop() == 0
