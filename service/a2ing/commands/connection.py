"""Reaching a deployment from a command that runs once."""

import contextlib
from collections.abc import Iterator

from a2ing import logs
from a2ing.kafka import topics
from a2ing.kafka.clients import Clients
from a2ing.kafka.failures import explained
from a2ing.settings import Settings


@contextlib.contextmanager
def connected(settings: Settings, create_topics: bool = False) -> Iterator[Clients]:
    logs.configure("warning")
    clients = Clients(settings)
    with explained():
        clients.wait_for_broker()
        (topics.prepare if create_topics else topics.require)(clients)
        yield clients
