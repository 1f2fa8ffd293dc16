"""Asking the admin client for a group's offsets can abort the process when a broker restarts.

https://github.com/confluentinc/librdkafka/issues/5040 and
https://github.com/confluentinc/librdkafka/pull/5397. It can also lose its coordinator for good.
"""

from confluent_kafka import Consumer

from a2ing.kafka.clients import Clients


def offsets_client(clients: Clients) -> Consumer:
    """Like the admin client, it gets the offsets without waiting for open transactions."""
    return clients.consumer({"isolation.level": "read_uncommitted"})
