"""Transactions whose end markers Kafka really drops (KAFKA-20734).

The transaction coordinator is on one broker, which stays up. The other one stops just before a
commit, and so whatever it holds gets no marker.
"""

import signal
import sys
import uuid

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from a2ing.kafka.topics import PLANS
from tests.support import broker
from tests.support.deployment import Deployment, wait_for
from tests.support.injection import PAUSE, RECORDS, assert_each_answered_once, start_faulty

STAYS, STOPS = 0, 1
EVERYTHING = {"offsets", "predictions", "label_requests", "journal"}
PAUSE_AGAIN = 'print("commit returned", file=sys.stderr) or signal.raise_signal(signal.SIGSTOP)'
# Or else the worker would take its paused commit for a hung call, and start again.
PATIENT_CALLS = "from a2ing.kafka import writer; writer.CALL_TIMEOUT_SECONDS = 60"
# Gives up sooner on a blocked journal while it restores, and after `seconds` from then on.
IMPATIENT_SERVICE = """
from a2ing.cli import main
from a2ing.kafka import reader
from a2ing.worker import startup

def restore_impatiently(*arguments, restore=startup.restore):
    reader.NO_PROGRESS_SECONDS = 3
    state = restore(*arguments)
    reader.NO_PROGRESS_SECONDS = {seconds}
    return state

startup.restore = restore_impatiently
main(["serve"])
"""


def create(admin, topics):
    for result in admin.create_topics(topics).values():
        result.result()


@pytest.fixture(scope="module")
def cluster(java, tmp_path_factory):
    settings = broker.replication(1) | {"offsets.topic.num.partitions": 2}
    with broker.LocalKafka(tmp_path_factory.mktemp("hanging"), settings, brokers=2) as cluster:
        layout = {"__consumer_offsets": [[STAYS], [STOPS]], "__transaction_state": [[STAYS]]}
        topics = [
            NewTopic(name, len(nodes), replica_assignment=nodes) for name, nodes in layout.items()
        ]
        create(AdminClient({"bootstrap.servers": cluster.address}), topics)
        yield cluster


def deployment_that_loses(lost, cluster, folder, **settings):
    def node(role):
        return STOPS if role in lost else STAYS

    # Of two partitions, a group's offsets are in the one given by the parity of its name's bytes.
    names = (f"test-{uuid.uuid4().hex[:10]}" for _ in range(100))
    name = next(name for name in names if sum(name.encode()) % 2 == node("offsets"))
    deployment = Deployment(
        cluster.address, folder, name=name, kafka_transaction_timeout_ms=120_000, **settings
    )
    topics = [
        NewTopic(
            deployment.topic(role.replace("_", "-")),
            1,
            replica_assignment=[[node(role)]],
            config=plan.config,
        )
        for role, plan in PLANS.items()
    ]
    create(deployment.admin, topics)
    return deployment


def commit_while_a_broker_is_away(cluster, deployment, records=RECORDS):
    """Return the worker, paused just after its commit."""
    fault = f"{PAUSE} or {PAUSE_AGAIN}"
    worker = start_faulty(deployment, "commit_transaction", fault, PATIENT_CALLS)
    deployment.send("features", records)
    wait_for(lambda: "injected" in worker.log)
    cluster.stop(STOPS)
    try:
        worker.signal(signal.SIGCONT)
        wait_for(lambda: "commit returned" in worker.log)
        wait_for(lambda: f"markers for {deployment.name}." in cluster.log(STAYS))
    finally:
        cluster.start(STOPS)
    return worker


def test_a_worker_that_never_noticed_the_outage_redoes_its_hanging_transaction(cluster, tmp_path):
    patient = {"kafka_session_timeout_ms": 55_000}
    with deployment_that_loses(EVERYTHING, cluster, tmp_path, **patient) as deployment:
        worker = commit_while_a_broker_is_away(cluster, deployment)
        worker.signal(signal.SIGCONT)
        assert_each_answered_once(deployment)
        assert "aborting a hanging transaction" in worker.log


@pytest.mark.parametrize(
    ("lost", "seconds", "remedy"),
    [
        (EVERYTHING, 90, "aborting a hanging transaction"),
        ({"journal"}, 3, "the journal is blocked"),
    ],
    ids=["everything", "journal"],
)
def test_a_new_worker_ends_what_a_dead_one_left_hanging(cluster, tmp_path, lost, seconds, remedy):
    with deployment_that_loses(lost, cluster, tmp_path) as deployment:
        commit_while_a_broker_is_away(cluster, deployment).kill()
        script = IMPATIENT_SERVICE.format(seconds=seconds)
        successor = deployment.spawn([sys.executable, "-c", script]).wait_ready()
        assert_each_answered_once(deployment)
        assert remedy in successor.log


def test_hanging_predictions_are_reported_and_kept_by_the_next_commit(cluster, tmp_path):
    with deployment_that_loses({"predictions"}, cluster, tmp_path) as deployment:
        commit_while_a_broker_is_away(cluster, deployment, RECORDS[:1]).kill()
        successor = deployment.start()
        wait_for(lambda: successor.metric("a2ing_output_blocked_seconds") > 0)

        deployment.send("features", RECORDS[1:])

        assert_each_answered_once(deployment)
        wait_for(lambda: successor.metric("a2ing_output_blocked_seconds") == 0)
