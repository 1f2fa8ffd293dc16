"""How many replicas new topics get, and what is said when there are too few."""

import pytest

from a2ing.kafka.topics import PLANS
from tests.support import broker
from tests.support.deployment import Deployment, wait_for


@pytest.fixture(scope="module")
def cluster(java, tmp_path_factory):
    settings = broker.replication(1) | {"default.replication.factor": 2}
    with broker.LocalKafka(tmp_path_factory.mktemp("replicas"), settings, brokers=2) as cluster:
        yield cluster


def replicas(deployment, role):
    topic = deployment.admin.list_topics(deployment.topic(role), 30).topics[deployment.topic(role)]
    return len(topic.partitions[0].replicas)


def test_a_first_start_while_a_broker_is_away_keeps_the_clusters_default(cluster, tmp_path):
    cluster.stop(1)
    with Deployment(cluster.addresses[0], tmp_path, startup_timeout_seconds=120) as deployment:
        worker = deployment.spawn()
        wait_for(lambda: deployment.topic("journal") in deployment.admin.list_topics().topics)
        cluster.start(1)
        worker.wait_ready()
        assert {replicas(deployment, role.replace("_", "-")) for role in PLANS} == {2}
        wait_for(lambda: worker.metric("a2ing_model_replicas") == 2)


def test_a_stated_factor_is_honoured_or_refused_by_name(cluster, tmp_path):
    with Deployment(cluster.address, tmp_path, startup_timeout_seconds=1) as deployment:
        assert "A2ING_REPLICATION_FACTOR" in deployment.spawn(replication_factor=3).last_words()
        worker = deployment.start(replication_factor=1)
        assert replicas(deployment, "journal") == 1
        assert not worker.events("too few replicas")


def test_too_few_replicas_under_the_model_are_reported(cluster, tmp_path):
    with Deployment(cluster.address, tmp_path) as deployment:
        deployment.create("answers", replicas=1, cleanup_policy="compact")
        worker = deployment.start()
        complaint = f"{deployment.topic('answers')} has 1 of the 2 replicas"
        assert complaint in worker.events("too few replicas")[0]["cause"]
        assert complaint in deployment.run("doctor").stdout
        wait_for(lambda: worker.metric("a2ing_wanted_model_replicas") == 2)
        assert worker.metric("a2ing_model_replicas") == 1


def test_a_lone_broker_with_kafkas_default_factors_is_named(own_kafka, tmp_path):
    lone = own_kafka(settings=broker.replication(3))
    with Deployment(lone.address, tmp_path) as deployment:
        worker = deployment.spawn()
        [warning] = wait_for(lambda: worker.events("no worker can serve"))
        assert "transaction.state.log.replication.factor is 3" in warning["cause"]
