"""What the brokers know of the workers' consumer group."""

from confluent_kafka import KafkaError, KafkaException

from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.workarounds.stale_coordinator import ask_coordinator


def count_workers(clients: Clients, timeout: float = ADMIN_TIMEOUT_SECONDS) -> int:
    name = clients.settings.name

    def count() -> int:
        admin = clients.group_admin  # held, so that it outlives the request
        groups = admin.describe_consumer_groups([name], request_timeout=timeout)
        try:
            return len(groups[name].result().members)
        except KafkaException as failure:
            if failure.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
                return 0
            raise

    return ask_coordinator(clients, count)
