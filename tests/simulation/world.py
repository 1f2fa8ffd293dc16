"""The simulation in the place of Kafka, threads and the clock, for the service's modules."""

import contextlib
import functools
import sys
import uuid
from types import SimpleNamespace
from unittest import mock

import structlog

from a2ing.worker import transfer, worker  # noqa: F401  (loads every module that is patched)
from tests.simulation import clients
from tests.simulation.scheduler import Concurrency

_PACKAGES = ("a2ing.kafka", "a2ing.processing", "a2ing.state", "a2ing.worker")


class World:
    """Set `network` for each schedule. `log` gathers the warnings and errors."""

    def __init__(self):
        self.concurrency = Concurrency()
        self.network = None
        self.log = []

    def enter(self, network):
        self.network, self.concurrency.scheduler, self.log = network, network.scheduler, []

    def _client(self, kind, config):
        return kind(self.network, config)

    def _bits(self, count):
        return self.network.scheduler.random.getrandbits(count)

    def _note(self, logger, level, entry):
        if level != "info" or "adopting" in entry["event"]:
            self.log.append(entry | {"at": self.network.scheduler.now, "error": sys.exception()})
        raise structlog.DropEvent

    @contextlib.contextmanager
    def installed(self):
        by_name = {
            **dict.fromkeys(("time", "threading", "queue", "futures"), self.concurrency),
            "ThreadPoolExecutor": self.concurrency.ThreadPoolExecutor,
            "Consumer": functools.partial(self._client, clients.Consumer),
            "Producer": functools.partial(self._client, clients.Producer),
            "AdminClient": functools.partial(self._client, clients.Admin),
            "call_within": lambda _, call: call(),
            "uuid": SimpleNamespace(uuid4=lambda: uuid.UUID(int=self._bits(128))),
            "secrets": SimpleNamespace(randbits=self._bits),
            "gc": SimpleNamespace(collect=lambda: None),
        }
        modules = [each for name, each in sys.modules.items() if name.startswith(_PACKAGES)]
        with contextlib.ExitStack() as stack:
            for module in modules:
                for name in by_name.keys() & vars(module).keys():
                    stack.enter_context(mock.patch.object(module, name, by_name[name]))
            stack.enter_context(mock.patch("a2ing.kafka.topics.prepare"))
            stack.callback(structlog.configure, **structlog.get_config())
            structlog.configure(
                processors=[self._note], wrapper_class=structlog.make_filtering_bound_logger("info")
            )
            yield self
