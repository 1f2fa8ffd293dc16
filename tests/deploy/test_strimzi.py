"""The Strimzi examples agree with the service and with each other."""

from dataclasses import asdict

import yaml

from a2ing.kafka.topics import PLANS
from a2ing.settings import Settings
from tests.deploy.chart import ROOT
from tests.kafka.test_security import TOPIC_ACLS

FOLDER = ROOT / "deploy/strimzi"
TOPICS = asdict(Settings().topics)


def specs(file):
    documents = yaml.safe_load_all((FOLDER / file).read_text())
    return {each["metadata"]["name"]: each["spec"] for each in documents}


def test_the_topics_are_those_that_the_service_would_create():
    assert specs("topics.yaml") == {
        TOPICS[role]: {
            "partitions": Settings.partitions if plan.follows_features else 1,
            "replicas": 3,
            "config": plan.config | {"min.insync.replicas": "2"},
        }
        for role, plan in PLANS.items()
    }


def test_workers_have_the_acls_that_are_tested_on_a_real_authorizer():
    granted = {
        tuple(acl["resource"].values()): " ".join(acl["operations"]).upper()
        for acl in specs("users.yaml")["a2ing-worker"]["authorization"]["acls"]
    }
    assert granted == {
        ("group", "a2ing"): "READ",
        ("transactionalId", "a2ing.", "prefix"): "WRITE",
        **{("topic", f"a2ing.{role}"): acl.replace("_", "") for role, acl in TOPIC_ACLS.items()},
    }


def test_only_workers_may_change_internal_topics():
    internal = {TOPICS[role] for role, plan in PLANS.items() if plan.internal}
    writers = set()
    for user, spec in specs("users.yaml").items():
        for acl in spec["authorization"]["acls"]:
            resource = acl["resource"]
            assert resource["type"] != "topic" or resource["name"] in TOPICS.values()
            if resource["name"] in internal and acl["operations"] != ["Read"]:
                writers.add(user)
    assert writers == {"a2ing-worker"}


def test_the_values_sign_in_as_the_example_users(chart):
    console = "console.enabled=true,console.token.existingSecret=token"
    release = chart.render("dimension=4", console, values=FOLDER / "values.yaml")
    for component in ("worker", "console"):
        variables = release.environment(component)
        user = specs("users.yaml")[variables["A2ING_KAFKA_SASL_USERNAME"]]
        assert variables["A2ING_KAFKA_SASL_USERNAME"] == f"a2ing-{component}"
        assert variables["A2ING_KAFKA_SASL_MECHANISM"] == user["authentication"]["type"].upper()
        assert variables["A2ING_NAME"] == Settings.name
