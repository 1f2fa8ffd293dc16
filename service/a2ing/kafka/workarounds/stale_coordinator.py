"""The admin client stays with a group's former coordinator, as after a broker's restart.

Its requests are then refused, or time out, for good. No report was found.
https://github.com/confluentinc/librdkafka/issues/2791 describes the like in the consumer.
"""

from collections.abc import Callable

from a2ing.kafka.clients import Clients
from a2ing.kafka.workarounds.stale_metadata import ask_again_after


def ask_coordinator[Answer](clients: Clients, ask: Callable[[], Answer]) -> Answer:
    """Only a new client looks for the coordinator again."""
    return ask_again_after(lambda: vars(clients).pop("group_admin", None), ask)
