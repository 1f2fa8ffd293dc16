"""The state that all replicas share: a deterministic function of the journal.

An entry changes the ledger at once, and the model when the trainer gets to it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import structlog
from msgspec import structs

from a2ing import migration, storage
from a2ing.errors import UnreadableState, UserError
from a2ing.learning import JUNK, Learner
from a2ing.messages import schemas
from a2ing.messages.schemas import Event
from a2ing.messages.vectors import Matrix
from a2ing.state import journal
from a2ing.state.changes import Answer, Change, Correction, Refusal, Renamed, Retraction, Skip
from a2ing.state.examples import Example, encoded_for, encoding_of, matrix_of
from a2ing.state.label_index import LabelIndex
from a2ing.state.ledger import Ledger
from a2ing.state.model import Lesson, Model, ModelView, NewClass
from a2ing.state.trainer import Step, ThreadedTrainer, Trainer
from a2ing.storage import Buffer

log = structlog.get_logger()


class SharedState:
    """After `train_in_background`, only the learner's reading of a snapshot is for the caller."""

    def __init__(
        self,
        learner: Learner,
        ledger: Ledger,
        unannounced: dict[str, Event] | None = None,
        model_version: int = 0,
    ) -> None:
        if learner.settings.dimension is None:
            raise UnreadableState("the model has no dimension")
        self.dimension: int = learner.settings.dimension
        self.encoding = encoding_of(learner)
        self.learner = learner
        self.ledger = ledger
        self.trainer = Trainer()
        # Of this replica alone: its learner's credit for requests came from committed records.
        self.credit_is_earned = False
        self.may_have_deferred = False  # labels of a backlog, which are in the ledger alone
        self._model = Model(learner, unannounced or {}, ledger.position, model_version)
        self._announced_at = 0

    def train_in_background(self) -> None:
        if not isinstance(self.trainer, ThreadedTrainer):
            self._model.current_view()
            self.trainer = ThreadedTrainer(self._model.publish, self.trainer.busy_seconds)

    @property
    def model(self) -> ModelView:
        in_background = isinstance(self.trainer, ThreadedTrainer)
        return (in_background and self._model.view) or self._model.current_view()

    @property
    def unannounced(self) -> tuple[Event, ...]:
        """No events while the trainer has yet to hear that some were announced."""
        view = self.model
        return view.unannounced if view.position >= self._announced_at else ()

    @property
    def unsaved(self) -> bool:
        """Whether a checkpoint is owed. A retraction is owed two, to clear the journal of it."""
        saved = self.ledger.checkpoint
        return (
            saved is None
            or saved.position < self.ledger.changed_at
            or saved.kept_from < self.ledger.retracted_at
        )

    def vectors_of(self, examples: Sequence[Example]) -> Matrix:
        """One row each. It is zeros for a record from before a rebuild that cannot be encoded."""
        zeros = Example(vector=(b"", b""))
        encoded = encoded_for(self.learner, examples)
        rows = [zeros if isinstance(each, UserError) else each for each in encoded]
        return matrix_of(rows, self.learner)

    def save(self, receive: Callable[[list[Buffer]], None]) -> None:
        """Have the trainer pass on the state as it is now. The parts are valid only in the call."""
        tree = self.ledger.tree()

        def pack() -> None:
            trained = {
                "events": journal.to_tree(self._model.unannounced),
                "model_version": self._model.version,
                "model": self.learner.model_state(),
            }
            receive(storage.pack_parts(tree | trained))

        self.trainer.submit(pack)

    @classmethod
    def load(cls, parts: Sequence[Buffer], open_model: Callable[[Any], Learner]) -> SharedState:
        tree = storage.unpack_parts(parts, migration.checkpoint)
        ledger, learner = Ledger.from_tree(tree), open_model(tree.get("model"))
        if ledger.format == 1:
            ledger.labels = LabelIndex(learner.labels())
        events = journal.from_tree(tree.get("events"), dict[str, Event])
        return cls(learner, ledger, events, journal.from_tree(tree.get("model_version"), int))

    def apply(self, entry: journal.Entry, offset: int) -> None:
        ledger, model = self.ledger, self._model
        ledger.position = position = offset + 1
        steps: list[Step] = []
        match entry:
            case journal.Founded() | journal.Snapshot():
                self.learn_deferred()
                return
            case journal.Checkpointed():
                if entry.generation == ledger.generation:
                    ledger.checkpoint = entry
                return
            case journal.Consumed(role, read):
                ledger.note_consumed(role, read)
            case journal.Asked(requests, outbid):
                steps.append(partial(model.withdraw_asks, ledger.requests.release(outbid)))
                ledger.requests.add(requests)
                steps.append(partial(model.note_asks, requests))
            case journal.Released(request_ids):
                steps.append(partial(model.withdraw_asks, ledger.requests.release(request_ids)))
            case journal.Announced(event_ids):
                self._announced_at = position
                steps.append(partial(model.note_announced, event_ids))
            case journal.Sampled() | journal.SelfTaught() | journal.Sighted():
                steps.append(partial(model.note_proposal, entry, position))
            case journal.Labelled(changes, more):
                steps, self.may_have_deferred = self._change_labels(changes, more), more
            case journal.Replaced():
                ledger.retracted_at = position  # the old model's labels may be gone
                steps.append(partial(model.note_change, position))
        ledger.changed_at = position
        if steps:
            self.trainer.submit(partial(self._train, steps, position))

    def learn_deferred(self) -> None:
        """A worker does so only as the journal says. Others may, before they read the model."""
        if self.may_have_deferred:
            self.may_have_deferred, position = False, self.ledger.position
            step = partial(self._model.learn, Lesson(), position)
            self.trainer.submit(partial(self._train, [step], position))

    def _train(self, steps: list[Step], position: int) -> None:
        try:
            for step in steps:
                step()
        except ValueError as error:
            raise UnlearnableEntry(position - 1, error) from error
        self._model.position = position

    def _change_labels(self, changes: list[Change], more: bool) -> list[Step]:
        ledger = self.ledger
        lesson = Lesson()
        steps: list[Step] = []
        for change in changes:
            match change:
                case Answer() | Correction():
                    self._set_label(change, lesson)
                case Retraction(key):
                    self._retract(key, lesson)
                case Skip(key, example):
                    ledger.requests.close(key)
                    lesson.skipped.append(example)
                case Renamed(old, new):
                    ledger.labels.rename(old, new)
                    steps.append(partial(self._model.learn, lesson, ledger.position))
                    steps.append(partial(self.learner.rename, old, new))
                    steps.append(partial(self._model.note_change, ledger.position))
                    lesson = Lesson()
                case Refusal():
                    ledger.note_refusal(change)
        return [*steps, partial(self._model.learn, lesson, ledger.position, more)]

    def _set_label(self, change: Answer | Correction, lesson: Lesson) -> None:
        labels, key, label = self.ledger.labels, change.key, change.label
        request, old = self.ledger.requests.close(key), labels.get(key)
        if request and not isinstance(change, Answer):
            lesson.withdrawn.append(request)
        if isinstance(change, Correction) and old in (None, label):
            return
        try:
            labels.check_room(key, label, self.learner)
        except UserError as error:
            # Two owners of label partitions each admitted a last one. Every replica passes over
            # the same labels, and the store keeps them.
            log.error("a label was not learned", cause=str(error))
            return
        if label != JUNK and not labels.has_class(label):
            lesson.new_classes[label] = NewClass(
                change.at, request.cluster if request else None, []
            )
        labels.set(key, label)
        example = schemas.Example(None)
        if isinstance(change, Answer):
            example = schemas.Example(change.id, change.request_id)
            lesson.answers[key] = change
            if change.request_id and not request:
                lesson.late.append(change)
        elif key in lesson.answers:
            lesson.answers[key] = structs.replace(lesson.answers[key], label=label)
        else:
            lesson.corrected[key] = label
        if label in lesson.new_classes:
            lesson.new_classes[label].examples.append(example)

    def _retract(self, key: int, lesson: Lesson) -> None:
        ledger = self.ledger
        if request := ledger.requests.close(key):
            lesson.withdrawn.append(request)
        if ledger.labels.get(key) is None:
            return
        ledger.labels.set(key, None)
        ledger.retracted_at = ledger.position
        lesson.corrected.pop(key, None)
        lesson.retracted.append(key)
        if answer := lesson.answers.pop(key, None):
            lesson.late = [each for each in lesson.late if each.request_id != answer.request_id]
            lesson.withdrawn.append(answer)


class UnlearnableEntry(UnreadableState):
    """The learner refused a journal entry, which may be some entries behind the ledger."""

    def __init__(self, offset: int, cause: Exception) -> None:
        super().__init__(str(cause))
        self.offset = offset
