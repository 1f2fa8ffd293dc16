"""Counting the workers, as the console does for as long as it runs."""

from a2ing.kafka.groups import count_workers
from tests.support.deployment import Deployment, wait_for


def test_workers_are_still_counted_after_their_coordinator_has_restarted(own_kafka, tmp_path):
    cluster = own_kafka(brokers=3)
    with Deployment(",".join(cluster.addresses), tmp_path, dimension=2) as deployment:
        deployment.start()
        clients = deployment.clients()
        assert count_workers(clients) == 1
        coordinator = deployment.group().coordinator.id
        cluster.stop(coordinator)
        cluster.start(coordinator)
        wait_for(lambda: count_workers(clients, timeout=5) == 1)
