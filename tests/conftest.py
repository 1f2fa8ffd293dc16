import contextlib
import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support import broker
from tests.support.deployment import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
threadpool_limits(1)


@pytest.fixture(scope="session")
def missing():
    """Call it when a program that a test needs is absent: a failure in CI, a skip elsewhere."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def kafka(missing):
    """The address of real Apache Kafka. KAFKA_TEST_BROKER names one that is running already."""
    if address := os.environ.get("KAFKA_TEST_BROKER"):
        yield address
        return
    if not (broker.has_java() or broker.has_docker()):
        missing("Kafka tests need a Docker engine, or Java 17 and Maven")
    with broker.running_kafka() as address:
        yield address


@pytest.fixture
def deploy(kafka, tmp_path):
    """Makes deployments with fresh names, and ends their processes after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Deployment(kafka, tmp_path, **settings))


@pytest.fixture
def own_kafka(missing, tmp_path):
    """Starts a broker for this test alone, to stop, restart or configure."""
    if not broker.has_java():
        missing("this test needs Java 17 and Maven")
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(broker.LocalKafka(tmp_path, **options))
