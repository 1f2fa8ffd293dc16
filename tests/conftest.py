import contextlib
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from tests.support import broker
from tests.support.deployment import Deployment

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],  # a busy machine must not fail a test
)
settings.load_profile("seeded")
threadpool_limits(1)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the commands that tests start
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # no test may look for real credentials

SHARED = "TESTS_SHARED_FOLDER"
# The longest files start first, so that they do not run alone at the end.
FIRST = (
    "test_faults.py",
    "test_hanging.py",
    "test_transactions.py",
    "test_service.py",
    "test_accidents.py",
)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="a2ing-tests-", ignore_cleanup_errors=True)
        os.environ[SHARED] = folder.name
        config.add_cleanup(folder.cleanup)
        config.add_cleanup(lambda: broker.stop_shared_kafka(folder.name))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One more than the cores, since the slow tests mostly wait. One file needs no workers."""
    paths = {Path(argument.partition("::")[0]) for argument in config.args}
    if len(paths) == 1 and paths.pop().is_file():
        return 0
    return min(6, os.cpu_count() + (config.option.markexpr != "not slow"))


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        # Every fixture that needs a broker, a browser or another program rests on this one.
        if "missing" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
    rank = {name: place for place, name in enumerate(FIRST)}
    items.sort(key=lambda item: rank.get(item.path.name, len(FIRST)))


@pytest.fixture(scope="session")
def missing():
    """Call it when a program that a test needs is absent: a failure in CI, a skip elsewhere."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def kafka(missing):
    """The address of real Apache Kafka. KAFKA_TEST_BROKER names one that is running already."""
    if address := os.environ.get("KAFKA_TEST_BROKER"):
        yield address
    elif broker.has_java():
        yield broker.shared_kafka(os.environ[SHARED])
    elif broker.has_docker():
        with broker.kafka_in_a_container() as address:
            yield address
    else:
        missing("Kafka tests need Java 25 and Maven, or a Docker engine")


@pytest.fixture
def deploy(kafka, tmp_path):
    """Makes deployments with fresh names, and ends their processes after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Deployment(kafka, tmp_path, **settings))


@pytest.fixture(scope="session")
def java(missing):
    if not broker.has_java():
        missing("this test needs Java 25 and Maven")


@pytest.fixture
def own_kafka(java, tmp_path):
    """Starts a broker for this test alone, to stop, restart or configure."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(broker.LocalKafka(tmp_path, **options))
