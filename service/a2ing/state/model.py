"""The learner as the journal changes it, and the immutable view of it that the loop judges with."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import structlog

from a2ing.learning import Learner, Report, Snapshot
from a2ing.messages import schemas, vectors
from a2ing.messages.schemas import Event
from a2ing.messages.vectors import Matrix, Vector
from a2ing.state import journal
from a2ing.state.changes import Answer
from a2ing.state.examples import Example, encoding_of, matrix_of, readable_by

_EXAMPLES_PER_EVENT = 5
_MAX_VIEW_AGE_SECONDS = 0.25
# The report gets at most one part in so many of the trainer's time.
_REPORT_SPACING = 20
_MIN_REPORT_SPACING_SECONDS = 2

log = structlog.get_logger()


@dataclass(frozen=True)
class ModelView:
    """The model after the journal up to `position`. Any thread may read it."""

    position: int
    version: int
    snapshot: Snapshot
    labels: int  # without junk
    classes: dict[str, int]
    nodes: int
    live_accuracy: float | None
    unannounced: tuple[Event, ...]
    # These take time, so only a worker has them, and they may be some seconds older than the rest.
    report: Report | None
    radius: float


class NewClass(NamedTuple):
    at: float
    cluster: int | None
    examples: list[schemas.Example]


@dataclass
class Lesson:
    """The net effect of consecutive changes, so that each call of the learner is made once."""

    retracted: list[int] = field(default_factory=list)
    corrected: dict[int, str] = field(default_factory=dict)
    answers: dict[int, Answer] = field(default_factory=dict)
    late: list[Example] = field(default_factory=list)  # answers whose request was not open
    skipped: list[Example] = field(default_factory=list)
    withdrawn: list[Example] = field(default_factory=list)
    new_classes: dict[str, NewClass] = field(default_factory=dict)

    @property
    def changes_model(self) -> bool:
        return bool(self.retracted or self.corrected or self.answers)

    @property
    def only_adds(self) -> bool:
        return not (self.retracted or self.corrected or self.skipped or self.withdrawn or self.late)


class Model:
    """Only the trainer calls it. Others read `view`."""

    def __init__(
        self, learner: Learner, unannounced: dict[str, Event], position: int, version: int
    ) -> None:
        self.learner = learner
        self.unannounced = unannounced
        self.position = position
        self.version = version
        self.view: ModelView | None = None
        self._encoding = encoding_of(learner)
        self._viewed_at = self._next_report_at = 0.0
        self._reported_version = -1
        self._deferred = Lesson()

    def current_view(self) -> ModelView:
        view, learner = self.view, self.learner
        if view is None or view.position != self.position:
            self._viewed_at, classes = time.monotonic(), learner.classes
            self.view = view = ModelView(
                self.position,
                self.version,
                learner.snapshot(),
                sum(classes.values()),
                classes,
                learner.node_count,
                learner.live_accuracy,
                tuple(self.unannounced.values()),
                view.report if view else None,
                view.radius if view else 0,
            )
        return view

    def publish(self, more_waiting: bool) -> None:
        """Keep `view` fresh for other threads."""
        started = time.monotonic()
        if more_waiting and started - self._viewed_at < _MAX_VIEW_AGE_SECONDS:
            return
        view = self.current_view()
        if self._reported_version != self.version and started >= self._next_report_at:
            self._reported_version = self.version
            self.view = replace(view, report=self.learner.report(), radius=self.learner.radius)
            spacing = _REPORT_SPACING * (time.monotonic() - started)
            self._next_report_at = started + max(spacing, _MIN_REPORT_SPACING_SECONDS)

    def note_change(self, position: int) -> None:
        """The entry before `position` may have changed predictions."""
        self.version = position

    def learn(self, lesson: Lesson, position: int, more: bool = False) -> None:
        """With `more` to come, labels wait until they double the model: a fit costs as much."""
        deferred = self._deferred
        if lesson.only_adds:
            deferred.answers |= lesson.answers
            deferred.new_classes |= lesson.new_classes
            if more and len(deferred.answers) < sum(self.learner.classes.values()):
                return
        self._deferred = Lesson()
        self._learn(deferred, position)
        if not lesson.only_adds:
            self._learn(lesson, position)

    def _learn(self, lesson: Lesson, position: int) -> None:
        learner = self.learner
        if lesson.changes_model:
            self.note_change(position)
        self.withdraw_asks(lesson.withdrawn)
        if skipped := readable_by(self.learner, lesson.skipped):
            learner.note_skips(matrix_of(skipped, learner))
        if lesson.retracted:
            learner.retract(lesson.retracted)
        if lesson.corrected:
            learner.relabel(list(lesson.corrected), list(lesson.corrected.values()))
        self.note_asks(lesson.late)
        if answers := readable_by(self.learner, list(lesson.answers.values())):
            labels = [answer.label for answer in answers]
            learner.teach(matrix_of(answers, learner), labels, [answer.key for answer in answers])
        if lost := len(lesson.answers) - len(answers):
            # They were on their way while the encoder changed. The store keeps them.
            log.error("the new encoder cannot read some labelled records", records=lost)
        classes = learner.classes if lesson.new_classes else {}
        for label, (at, cluster, examples) in sorted(lesson.new_classes.items()):
            if label in classes:
                self._note_event(position, "class_learned", at, label, cluster, examples)

    def note_asks(self, asked: Sequence[Example]) -> None:
        if asked := readable_by(self.learner, asked):
            note_asks(self.learner, matrix_of(asked, self.learner), asked)

    def withdraw_asks(self, asked: Sequence[Example]) -> None:
        if asked := readable_by(self.learner, asked):
            self.learner.withdraw_asks(matrix_of(asked, self.learner))

    def note_proposal(
        self, entry: journal.Sampled | journal.Sighted | journal.SelfTaught, position: int
    ) -> None:
        if entry.encoding != self._encoding:
            return
        learner, matrix = self.learner, self._matrix(entry.vectors)
        if isinstance(entry, journal.Sampled):
            fit = learner.snapshot().fit
            learner.note_samples(matrix)
            if learner.snapshot().fit is not fit:  # a few samples only wait for more
                self.note_change(position)
        elif isinstance(entry, journal.SelfTaught):
            learner.self_teach(matrix, entry.labels)
            self.note_change(position)
        elif learner.note_sighting(entry.cluster, matrix):
            details = entry.at, None, entry.cluster, entry.examples, entry.records
            self._note_event(position, "class_suspected", *details)

    def note_announced(self, event_ids: list[str]) -> None:
        for event_id in event_ids:
            self.unannounced.pop(event_id, None)

    def _matrix(self, rows: list[Vector]) -> Matrix:
        assert self.learner.settings.dimension is not None
        return vectors.stack(rows, self.learner.settings.dimension)

    def _note_event(
        self,
        position: int,
        kind: Any,
        at: float,
        label: str | None,
        cluster: int | None,
        examples: list[schemas.Example],
        records: int | None = None,
    ) -> None:
        event_id = hashlib.blake2b(f"{position}/{at}/{label}".encode(), digest_size=12).hexdigest()
        count, shown = records or len(examples), examples[:_EXAMPLES_PER_EVENT]
        self.unannounced[event_id] = Event(event_id, kind, at, label, cluster, count, shown)


def note_asks(learner: Learner, matrix: Matrix, examples: Sequence[Example]) -> None:
    """Tell the learner which of these were asked about: that is how it knows an audit."""
    if rows := [row for row, each in enumerate(examples) if each.request_id]:
        # Format 1 did not store the reason with an answer.
        reasons = [examples[row].reason or "uncertain" for row in rows]
        learner.note_asks(matrix[rows], reasons, [examples[row].predicted for row in rows])
