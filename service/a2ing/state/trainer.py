"""Runs the model's changes in order, beside the service loop or at once."""

import queue
import threading
import time
from collections.abc import Callable

# The journal is read no further ahead of the model than this, which bounds memory.
_MAX_WAITING = 32
_LAGGING_AFTER_SECONDS = 0.5
_IDLE_CALL_SECONDS = 1

Step = Callable[[], None]


class Trainer:
    """Runs each step at once."""

    full = lagging = False
    finished = True

    def __init__(self) -> None:
        self.busy_seconds = 0.0

    def submit(self, step: Step) -> None:
        self._run(step)

    def check(self) -> None:
        """Raise the error of a step that failed."""

    def close(self) -> None:
        pass

    def _run(self, step: Step) -> None:
        started = time.monotonic()
        step()
        self.busy_seconds += time.monotonic() - started


class ThreadedTrainer(Trainer):
    """Runs the steps in a thread of its own, and calls `after` after each and now and then.

    `after` is told whether more steps are waiting. After a failure no further step runs.
    """

    def __init__(self, after: Callable[[bool], None], busy_seconds: float) -> None:
        self.busy_seconds = busy_seconds
        self._after = after
        self._steps: queue.Queue[tuple[Step, float]] = queue.Queue()
        self._submitted_at: float | None = None  # of the step that runs
        self._failure: Exception | None = None
        self._closed = False
        threading.Thread(target=self._work, name="trainer", daemon=True).start()

    @property
    def full(self) -> bool:  # type: ignore[override]
        return self._steps.qsize() >= _MAX_WAITING

    @property
    def lagging(self) -> bool:  # type: ignore[override]
        since = self._submitted_at
        return since is not None and time.monotonic() - since > _LAGGING_AFTER_SECONDS

    @property
    def finished(self) -> bool:  # type: ignore[override]
        return not self._steps.unfinished_tasks

    def submit(self, step: Step) -> None:
        self._steps.put((step, time.monotonic()))

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._closed = True
        self.submit(lambda: None)

    def _work(self) -> None:
        try:
            while not self._closed:
                try:
                    step, self._submitted_at = self._steps.get(timeout=_IDLE_CALL_SECONDS)
                except queue.Empty:
                    self._after(False)
                    continue
                self._run(step)
                self._after(not self._steps.empty())
                self._submitted_at = None
                self._steps.task_done()
        except Exception as failure:
            self._failure = failure
