"""What the console knows of the model and its labels, from a read-only copy of each."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from a2ing.errors import Unavailable
from a2ing.kafka.clients import Clients
from a2ing.learning import Explanation, Learner
from a2ing.messages import vectors
from a2ing.messages.inputs import InputReader
from a2ing.messages.vectors import Vector
from a2ing.settings import Settings
from a2ing.state.labels import LabelStore
from a2ing.state.ledger import Outcome
from a2ing.worker.replica import Replica
from a2ing.worker.store_reader import StoreReader

_SLICE_SECONDS = 0.05
_AWAITED_SECONDS = 0.5
# Of the time, the most that is spent on keeping one slow result current.
_RECOMPUTING_SHARE = 0.2


@dataclass(frozen=True)
class ModelSnapshot:
    """One version of the model. Any thread may use it while the replica moves on."""

    version: int
    dimension: int
    classes: dict[str, int]
    settings: Settings
    learner: Learner
    snapshot: Any

    @functools.cached_property
    def reader(self) -> InputReader:
        """Only on demand, as it may load a sentence model."""
        return InputReader(self.settings, self.learner.encoder)

    def explain(self, rows: list[Vector], neighbours: int = 3) -> list[Explanation]:
        matrix = vectors.stack(rows, self.dimension)
        return self.learner.explain(matrix, snapshot=self.snapshot, neighbours=neighbours)


class ModelFollower:
    def __init__(self, clients: Clients) -> None:
        # The requests that the service still waits for, and when that was so.
        self.awaited: tuple[frozenset[str], float] = frozenset(), 0
        self._settings = clients.settings
        self._replica_lock = threading.Lock()
        self._store_lock = threading.Lock()
        with contextlib.ExitStack() as stack:
            self._replica = stack.enter_context(Replica(clients))
            self._labels = stack.enter_context(StoreReader(clients, keep_content=True))
            if self._replica.catch_up() is None:
                raise Unavailable("waiting for `a2ing serve` to create the model")
            self._labels.catch_up()
            self.current = self._take_snapshot()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def follow(self) -> bool:
        """Apply what has arrived. Return whether more may be waiting."""
        behind = False
        # A slow report must not hold up the queue, which the same thread follows.
        if self._replica_lock.acquire(blocking=False):
            try:
                behind = self._replica.follow(_SLICE_SECONDS)
                self._publish()
            finally:
                self._replica_lock.release()
        with self._store_lock:
            return self._labels.follow() or behind

    @contextlib.contextmanager
    def store(self) -> Iterator[LabelStore]:
        with self._store_lock:
            yield self._labels.store

    @property
    def revision(self) -> int:
        """Differs whenever the stored labels do."""
        return self._labels.store.revision

    @contextlib.contextmanager
    def learner(self) -> Iterator[ModelSnapshot]:
        """For the calls that take no snapshot: inside, its learner does not change."""
        with self._replica_lock:
            yield self.current

    def outcomes_on(self, topic_id: str) -> Callable[[int, int], Outcome | None]:
        """For the thread that follows. Offsets on a former labels topic say nothing of this one."""
        state = self._replica.state
        read = state and state.ledger.inputs.get("labels")
        if state and read and read.topic_id == topic_id:
            return state.ledger.outcome
        return lambda partition, offset: None

    def _publish(self) -> None:
        if (state := self._replica.state) is None:
            raise Unavailable("the model is gone; waiting for `a2ing serve` to create one")
        current = self.current
        if state.learner is not current.learner or state.model.version != current.version:
            self.current = self._take_snapshot()
        if time.time() - self.awaited[1] >= _AWAITED_SECONDS:
            self.awaited = frozenset(state.ledger.requests.open), time.time()

    def _take_snapshot(self) -> ModelSnapshot:
        state = self._replica.state
        assert state is not None
        view = state.model
        return ModelSnapshot(
            view.version,
            state.dimension,
            view.classes,
            self._settings,
            state.learner,
            view.snapshot,
        )


class Derived[Value]:
    """A slow function of the model, kept until the model changes, and a while longer if costly."""

    def __init__(
        self, model: ModelFollower, compute: Callable[[], Value], least_seconds: float = 0
    ) -> None:
        self._model = model
        self._compute = compute
        self._least_seconds = least_seconds
        self._lock = threading.Lock()
        self._kept: tuple[ModelSnapshot, float, Value] | None = None

    def get(self) -> Value:
        with self._lock:
            now, started = self._model.current, time.monotonic()
            if self._kept:
                then, kept_until, value = self._kept
                # A class that is gone must not be shown, whatever it costs.
                same_classes = then.classes.keys() == now.classes.keys()
                if then is now or (same_classes and started < kept_until):
                    return value
            value = self._compute()
            lasting = max(self._least_seconds, (time.monotonic() - started) / _RECOMPUTING_SHARE)
            self._kept = now, started + lasting, value
            return value
