"""A throwaway deployment inside this process, on an embedded broker or on a given one."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import astuple

from confluent_kafka import Producer

from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.settings import Settings
from a2ing.worker.worker import Worker

_TIMEOUT_SECONDS = 30


@contextlib.contextmanager
def running(kafka: dict[str, str], dimension: int) -> Iterator[Clients]:
    """Yield once the worker serves, on the embedded broker if `kafka` is empty.

    The pulse of the clients raises whatever stopped the worker.
    """
    name = f"a2ing-demo-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as stack:
        properties = kafka or stack.enter_context(_embedded_broker(Settings(name)))
        settings = Settings(name, properties, model={"dimension": dimension}, partitions=1)
        if kafka:
            Clients(settings).wait_for_broker()
            stack.callback(delete_topics, Clients(settings))
        check = stack.enter_context(working(Worker(settings, manage_topics=bool(kafka))))
        yield Clients(settings, check)


@contextlib.contextmanager
def _embedded_broker(settings: Settings) -> Iterator[dict[str, str]]:
    """librdkafka's mock cluster lives as long as the client that started it."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 0}) as owner:
        # It cannot create topics on request, but makes any that a producer asks about.
        for topic in astuple(settings.topics):
            cluster = owner.list_topics(topic, timeout=_TIMEOUT_SECONDS)
        (broker,) = cluster.brokers.values()
        # It also holds every empty fetch for the whole wait, even if a record arrives.
        yield {"bootstrap.servers": f"{broker.host}:{broker.port}", "fetch.wait.max.ms": "20"}


@contextlib.contextmanager
def working(worker: Worker) -> Iterator[Callable[[], None]]:
    """Runs the worker in a thread. What it yields raises whatever stopped the worker."""
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(worker.run)

        def check() -> None:
            if work.done():
                work.result()

        try:
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while not worker.health.serving:
                check()
                if time.monotonic() > deadline:
                    raise UserError(f"the service did not start within {_TIMEOUT_SECONDS} s")
                time.sleep(0.05)
            yield check
        finally:
            worker.stop()


def delete_topics(clients: Clients) -> None:
    # Failures are not read: they would hide the demo's own result.
    deletions = clients.admin.delete_topics(list(astuple(clients.settings.topics)))
    wait(deletions.values(), timeout=5)
