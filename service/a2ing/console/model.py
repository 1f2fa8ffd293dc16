"""What the console knows of the model, from a read-only replica and the archive of answers."""

import contextlib
import itertools
import threading
import time
from dataclasses import dataclass, field
from typing import Self

from a2ing.console import drawing
from a2ing.kafka.clients import Clients
from a2ing.kafka.reader import Reader
from a2ing.learning import Suspect
from a2ing.messages import vectors
from a2ing.state.archive import Archive
from a2ing.state.journal import Answer
from a2ing.state.shared import SharedState
from a2ing.worker.replica import Replica

_SLICE_SECONDS = 0.05
_SUMMARY_SECONDS = 0.25
_REDRAW_SECONDS = 5
_MAX_GUESSES = 1000
_MAX_SUSPECTS = 50
_LEAST_DOUBT = 0.1
_ARCHIVE_PER_NODE = 2
_BATCH = 500


@dataclass(frozen=True)
class Summary:
    """Never changed, so any thread may read it. `at` is when it was last true."""

    at: float = 0
    version: int = -1
    classes: dict[str, int] = field(default_factory=dict)
    max_classes: int | None = None
    dimension: int = 0
    nodes: int = 0
    accuracy: float | None = None
    pending: frozenset[str] = frozenset()
    guesses: dict[str, str | None] = field(default_factory=dict)  # for pending requests, as of now


class ModelView:
    def __init__(self, clients: Clients) -> None:
        self.summary = Summary()
        self._lock = threading.Lock()
        self._archive = Archive()
        self._generation = -1
        self._suspects: tuple[int, list[Suspect]] = (-1, [])
        self._drawing = (-1, 0.0, drawing.Drawing([], [], [], 0))
        with contextlib.ExitStack() as stack:
            self._replica = stack.enter_context(Replica(clients))
            self._answers = stack.enter_context(Reader(clients, clients.settings.topics.answers))
            self.follow()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def follow(self) -> bool:
        """Apply what has arrived. Return whether more may be waiting."""
        with self._lock:
            behind = self._replica.follow(_SLICE_SECONDS)
            if (state := self._replica.state) is None:
                return behind
            if time.time() - self.summary.at >= _SUMMARY_SECONDS:
                self.summary = self._summarise(state)
            return self._follow_archive(state) or behind

    def suspects(self) -> list[tuple[Suspect, Answer]]:
        """Each doubtful label with the answer that gave it."""
        with self._lock:
            state = self._replica.state
            if state and state.ledger.model_version != self._suspects[0]:
                self._suspects = state.ledger.model_version, state.learner.suspects(_MAX_SUSPECTS)
            answers = self._archive.answers
            doubted = (each for each in self._suspects[1] if each.doubt >= _LEAST_DOUBT)
            return [(each, answers[each.key]) for each in doubted if each.key in answers]

    def answer(self, key: int) -> Answer | None:
        with self._lock:
            return self._archive.answers.get(key)

    def picture(self) -> drawing.Drawing:
        with self._lock:
            state, (version, drawn_at, picture) = self._replica.state, self._drawing
            if state is None or state.ledger.model_version == version:
                return picture
            same_classes = set(picture.labels) == state.learner.classes.keys()
            if same_classes and time.monotonic() - drawn_at < _REDRAW_SECONDS:
                return picture
            version, graph = state.ledger.model_version, state.learner.graph()
        picture = drawing.draw(*graph)
        self._drawing = version, time.monotonic(), picture
        return picture

    def _summarise(self, state: SharedState) -> Summary:
        learner, ledger, last = state.learner, state.ledger, self.summary
        guesses = last.guesses
        if ledger.model_version != last.version:
            newest = list(itertools.islice(reversed(ledger.pending.values()), _MAX_GUESSES))
            matrix = vectors.stack([request.vector for request in newest], state.dimension)
            labels = learner.predict(matrix).tolist()
            guesses = {each.request_id: label for each, label in zip(newest, labels, strict=True)}
        return Summary(
            time.time(),
            ledger.model_version,
            learner.classes,
            min(learner.settings.max_classes, learner.settings.max_nodes),
            state.dimension,
            learner.node_count,
            learner.live_accuracy,
            frozenset(ledger.pending),
            guesses,
        )

    def _follow_archive(self, state: SharedState) -> bool:
        if state.ledger.generation != self._generation:
            self._answers.rewind()
            self._archive, self._generation = Archive(), state.ledger.generation
        records = self._answers.read(_BATCH, 0)
        self._archive.replay((record.key() or b"", record.value()) for record in records)
        if (
            len(self._archive.answers)
            > _ARCHIVE_PER_NODE * state.learner.settings.max_nodes + _BATCH
        ):
            # Only a label that the model holds can be a suspect. Catch up first, as the archive
            # may be ahead of the replica.
            held = (self._replica.catch_up() or state).learner.examples()[0].tolist()
            answers = self._archive.answers
            self._archive.answers = {key: answers[key] for key in held if key in answers}
        return len(records) == _BATCH
