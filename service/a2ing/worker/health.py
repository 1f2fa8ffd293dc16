"""Whether a worker is live, and whether it is ready."""

import contextlib
import math
import time
from collections.abc import Iterator

STUCK_AFTER_SECONDS = 60
UNREACHABLE_AFTER_SECONDS = 8
# Longer than it takes Kafka to give up on a dead worker and its transaction.
STALLED_AFTER_SECONDS = 25


class Health:
    """Live means that the loop comes round, even if only to wait for a broker."""

    def __init__(self) -> None:
        self.serving = False
        self._interrupted_at = math.inf
        self._input_waits_since = math.inf
        self._unavailable = False
        self.beat()
        self.broker_answered()

    def beat(self) -> None:
        self._beat_at = time.monotonic()

    @contextlib.contextmanager
    def downloading(self) -> Iterator[None]:
        """It may take minutes, and has timeouts of its own."""
        self._beat_at = math.inf
        try:
            yield
        finally:
            self.beat()

    def broker_answered(self) -> None:
        self._answered_at = time.monotonic()

    def interrupted(self) -> None:
        self._interrupted_at = min(self._interrupted_at, time.monotonic())

    def resumed(self) -> None:
        self.serving, self._interrupted_at = True, math.inf
        self.broker_answered()

    def input_waits(self, waits: bool) -> None:
        if waits:
            self._input_waits_since = min(self._input_waits_since, time.monotonic())
        else:
            self.progressed()

    def dependency_failed(self) -> None:
        """Until the worker gets past the records that needed it, or no longer has them."""
        self._unavailable = True

    def progressed(self) -> None:
        self._input_waits_since, self._unavailable = math.inf, False

    def live(self) -> bool:
        return time.monotonic() - self._beat_at < STUCK_AFTER_SECONDS

    def ready(self) -> bool:
        now = time.monotonic()
        reachable = now - self._answered_at < UNREACHABLE_AFTER_SECONDS
        working = now - min(self._interrupted_at, self._input_waits_since) < STALLED_AFTER_SECONDS
        return self.serving and reachable and working and not self._unavailable and self.live()
