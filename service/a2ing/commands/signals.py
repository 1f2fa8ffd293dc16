"""Ending a long-running command in good order."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def ending_on_signal() -> Iterator[threading.Event]:
    """Inside, Ctrl+C and SIGTERM only set the event."""
    ending = threading.Event()
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: ending.set()))
        yield ending
