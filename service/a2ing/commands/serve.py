import ctypes
import gc
import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import click
import structlog
from threadpoolctl import threadpool_limits

from a2ing import endpoints, logs
from a2ing.commands.options import MODEL, SERVICE, with_settings
from a2ing.commands.signals import ending_on_signal
from a2ing.settings import Settings
from a2ing.worker.worker import Worker

_GRACE_SECONDS = 8
_OBJECTS_PER_COLLECTION = 20_000
_M_ARENA_MAX = -8

log = structlog.get_logger()


@with_settings(MODEL, SERVICE)
@click.command("serve")
def command(settings: Settings) -> None:
    """Classify the features topic, ask for labels, and learn from the answers."""
    logs.configure(settings.log_level)
    _tune_process()
    worker = Worker(settings)
    health = worker.health
    endpoints.serve_in_background(settings, worker.metrics.registry, health.live, health.ready)

    # The main thread only waits, so that a signal is handled even inside a stuck Kafka call.
    with ending_on_signal() as ending:
        running = ThreadPoolExecutor(1).submit(worker.run)
        running.add_done_callback(lambda _: ending.set())
        while not ending.wait(0.25):
            pass
        worker.stop()
        if wait([running], _GRACE_SECONDS).not_done:
            log.warning("stopped without an answer from Kafka; uncommitted work will be redone")
            os._exit(0)
    running.result()
    log.info("stopped")


def _tune_process() -> None:
    if not {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"} & os.environ.keys():
        # BLAS would start a thread per core of the host, whatever the container may use.
        threadpool_limits(1)
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        # With a heap per thread, memory creeps up by a third as Kafka's buffers pass between them.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    # The loop would otherwise wait 5 ms for the trainer's thread after each call to Kafka.
    sys.setswitchinterval(0.001)
    # Each batch makes thousands of short-lived objects, none of them in a cycle.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
