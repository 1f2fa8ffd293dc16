"""One copy of the shared state: the newest checkpoint, and the journal after it."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Self

from confluent_kafka import Message

from a2ing.errors import UnknownFormatVersion, UnreadableState, UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.offsets import end_offsets, first_offsets
from a2ing.kafka.reader import OffsetGone, Reader
from a2ing.learning import Learner
from a2ing.state import journal
from a2ing.state.ledger import Ledger
from a2ing.state.shared import SharedState, UnlearnableEntry
from a2ing.worker import checkpoints

# Told of each record, its entry, and the seconds spent training since the last call.
Listener = Callable[[Message, journal.Entry, float], None]

_REMEDY = "Restore a backup with `a2ing import`, or run `a2ing rebuild` to learn the stored labels"
_TRAINER_WAIT_SECONDS = 0.005


def _unrestorable(problem: str) -> UnreadableState:
    return UnreadableState(f"cannot restore the model: {problem}. {_REMEDY}")


class Replica:
    """`state` is None until the deployment is founded, and a new object after each reload.

    If `threaded`, a restored model goes on learning in a thread of its own.
    """

    def __init__(
        self, clients: Clients, listener: Listener | None = None, threaded: bool = False
    ) -> None:
        self.state: SharedState | None = None
        self._clients = clients
        self._listener = listener
        self._threaded = threaded
        self.reader = Reader(clients, clients.settings.topics.journal)
        self._unapplied: deque[Message] = deque()
        self._stale = True
        self._sought_generation: int | None = None
        self._trained_position = 0
        self._reported_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.state:
            self.state.trainer.close()
        self.reader.__exit__()

    @property
    def position(self) -> int:
        """The next journal offset to apply."""
        try:
            return self._unapplied[0].offset() or 0
        except IndexError:  # other threads ask too, so testing first would not do
            return self.reader.positions.get(0, 0)

    @property
    def trained_position(self) -> int:
        """The model that judges has learned all that the journal holds before this offset."""
        state, position = self.state, self.position
        if state and not state.trainer.finished:
            position = max(self._trained_position, state.model.position)
        self._trained_position = position
        return position

    def reload_soon(self) -> None:
        self._stale = True

    def catch_up(
        self, end: int | None = None, meanwhile: Callable[[], None] = lambda: None
    ) -> SharedState | None:
        """Apply all that was written before this call, or before the offset `end`."""
        while True:
            try:
                if self._stale:
                    self._load()
                while self._unapplied and not self._stale:
                    self._apply(self._unapplied.popleft())
                if not self._stale:
                    self._apply_to(end, meanwhile)
            except OffsetGone:  # the keeper truncated the journal or the checkpoints meanwhile
                self._stale = True
            if not self._stale:
                self._start_trainer()
                return self.state

    def _apply_to(self, end: int | None, meanwhile: Callable[[], None]) -> None:
        ends = None if end is None else {0: end}

        def between_reads() -> None:
            meanwhile()
            while self._trainer_is_full():
                self._clients.pulse()
                meanwhile()
                time.sleep(_TRAINER_WAIT_SECONDS)

        for record in self.reader.read_to_end(ends=ends, meanwhile=between_reads):
            self._apply(record)
            if self._stale:
                return

    def follow(self, seconds: float) -> bool:
        """Apply what has arrived, for about `seconds` at most.

        Return whether more could be applied at once, which it cannot while the trainer is behind.
        """
        deadline = time.monotonic() + seconds
        self._start_trainer()
        try:
            while not self._stale:
                if self._trainer_is_full():
                    return False
                if not self._unapplied:
                    self._unapplied.extend(self.reader.read(50, 0))
                if not self._unapplied or time.monotonic() >= deadline:
                    return bool(self._unapplied)
                self._apply(self._unapplied.popleft())
        except OffsetGone:
            self._stale = True
        self.catch_up()
        return False

    def _start_trainer(self) -> None:
        """Not during a restore, so that nothing is judged by a model that is still catching up."""
        if self._threaded and self.state and not self._stale:
            self.state.train_in_background()

    def _trainer_is_full(self) -> bool:
        if self.state is None:
            return False
        try:
            self.state.trainer.check()
        except UnlearnableEntry as error:
            raise self._unappliable(error.offset, error) from error
        return self.state.trainer.full

    def _load(self) -> None:
        state = self._newest_state()
        if self.state:
            self.state.trainer.close()
        self.state, self._trained_position, self._reported_seconds = state, 0, 0
        self._unapplied.clear()
        self.reader.start({0: state.ledger.position if state else 0})
        self._stale = False

    def _newest_state(self) -> SharedState | None:
        clients, topics = self._clients, self._clients.settings.topics
        # Asked first: the keeper truncates only up to a checkpoint that it has already written.
        journal_start = first_offsets(clients, topics.journal, [0])[0]
        checkpoint = checkpoints.newest(clients)
        position = checkpoint[0].position if checkpoint else 0
        if journal_start > position:
            raise _unrestorable(
                f"{topics.checkpoints} has no intact checkpoint that the journal follows"
            )
        if end_offsets(clients, topics.journal, [0])[0] < position:
            raise _unrestorable(
                f"{topics.journal} ends before the newest checkpoint; was it recreated?"
            )
        if checkpoint is None:
            return None
        try:
            return SharedState.load(checkpoint[1], self._open_model)
        except UnreadableState as error:
            raise _unrestorable(f"the newest checkpoint cannot be opened, as {error}") from error

    def _open_model(self, tree: Any) -> Learner:
        settings = self._clients.settings
        # A seed of its own, or replicas would draw the same audits.
        seed = secrets.randbits(63)
        return Learner.from_model_state(
            tree, settings.label_budget, seed, settings.buffer_size, settings.target_accuracy
        )

    def _apply(self, record: Message) -> None:
        offset = record.offset() or 0
        try:
            entry = journal.decode(record.value())
            if isinstance(entry, journal.Replaced) and self._is_older_than(entry.generation):
                self._stale = True
                return
            if self.state is None:
                self.state = self._found(entry)
            self.state.apply(entry, offset)
        except UnknownFormatVersion:
            raise
        except ValueError as error:
            raise self._unappliable(offset, error) from error
        if self._listener:
            busy_seconds = self.state.trainer.busy_seconds
            self._listener(record, entry, busy_seconds - self._reported_seconds)
            self._reported_seconds = busy_seconds

    def _unappliable(self, offset: int, cause: Exception) -> UnreadableState:
        self._stale = True  # or the next call would carry on behind the entry
        return UnreadableState(
            f"cannot apply offset {offset} of {self.reader.topic}: {cause}. {_REMEDY}"
        )

    def _is_older_than(self, generation: int) -> bool:
        if self.state and self.state.ledger.generation >= generation:
            return False
        if generation == self._sought_generation:
            raise UnreadableState(
                "the imported or rebuilt model that it names is missing or damaged"
            )
        self._sought_generation = generation
        return True

    def _found(self, entry: journal.Entry) -> SharedState:
        if not isinstance(entry, journal.Founded):
            raise UnreadableState("there is no model for it to change")
        learner = self._open_model(Learner(**entry.settings).model_state())
        return SharedState(learner, Ledger(format=entry.format))


def current_state(clients: Clients) -> SharedState:
    with Replica(clients) as replica:
        if (state := replica.catch_up()) is None:
            raise UserError(f"{clients.settings.name!r} has no model yet; start `a2ing serve`")
        state.learn_deferred()
        return state
