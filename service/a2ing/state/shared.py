"""The state that all replicas share: a deterministic function of the journal."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import structlog
from msgspec import Struct, field

from a2ing import storage
from a2ing.errors import UnreadableState, UserError
from a2ing.learning import Learner
from a2ing.messages import vectors
from a2ing.messages.schemas import Event, Example
from a2ing.messages.vectors import Matrix, Vector
from a2ing.state import journal, positions
from a2ing.state.journal import Answer, Entry, Request
from a2ing.state.positions import Position

_EXAMPLES_PER_EVENT = 5

log = structlog.get_logger()


class Ledger(Struct):
    """What the service keeps beside the model. Positions are journal offsets to read next."""

    generation: int = 0
    position: int = 0
    model_version: int = 0
    changed_at: int = 0
    retracted_at: int = 0
    requests_made: int = 0
    labels_learned: int = 0
    pending: dict[str, Request] = field(default_factory=dict)
    unannounced: dict[str, Event] = field(default_factory=dict)
    inputs: dict[str, Position] = field(default_factory=dict)
    checkpoint: journal.Checkpointed | None = None


class SharedState:
    def __init__(self, learner: Learner, ledger: Ledger) -> None:
        if learner.settings.dimension is None:
            raise UnreadableState("the model has no dimension")
        self.dimension: int = learner.settings.dimension
        self.learner = learner
        self.ledger = ledger
        self.pending_by_slot = Counter(request.slot for request in ledger.pending.values())

    def pack(self) -> bytes:
        ledger = journal.to_tree(self.ledger)
        return storage.pack({"model": self.learner.model_state(), "ledger": ledger})

    @classmethod
    def unpack(cls, data: bytes, open_model: Callable[[Any], Learner]) -> "SharedState":
        tree = storage.unpack(data)
        ledger = journal.from_tree(tree.get("ledger"), Ledger)
        return cls(open_model(tree.get("model")), ledger)

    @property
    def unsaved(self) -> bool:
        """Whether a checkpoint is owed. A retraction is owed two, to clear the journal of it."""
        saved = self.ledger.checkpoint
        return (
            saved is None
            or saved.position < self.ledger.changed_at
            or saved.kept_from < self.ledger.retracted_at
        )

    def apply(self, entry: Entry, offset: int) -> None:
        ledger, learner = self.ledger, self.learner
        ledger.position = offset + 1
        match entry:
            case journal.Founded() | journal.Snapshot():
                return
            case journal.Checkpointed():
                if entry.generation == ledger.generation:
                    ledger.checkpoint = entry
                return
            case journal.Consumed(role, position):
                positions.advance(ledger.inputs, role, position)
            case journal.Asked(requests):
                self._open(requests)
            case journal.Released(request_ids):
                self._withdraw(request_ids)
            case journal.Announced(event_ids):
                for event_id in event_ids:
                    ledger.unannounced.pop(event_id, None)
            case journal.Sighted():
                if learner.note_sighting(entry.cluster, self._matrix(entry.vectors)):
                    self._note_event(
                        "class_suspected",
                        entry.at,
                        None,
                        entry.cluster,
                        entry.records,
                        entry.examples,
                    )
            case journal.SelfTaught():
                learner.self_teach(self._matrix(entry.vectors), entry.labels)
            case journal.Taught(answers, at):
                self._teach(answers, at)
            case journal.Retracted(keys, request_ids):
                self._withdraw(request_ids)
                learner.retract(keys)
                ledger.retracted_at = ledger.position
            case journal.Renamed(old, new):
                learner.rename(old, new)
            case journal.Replaced():
                ledger.retracted_at = ledger.position  # the old model's answers may be gone
        ledger.changed_at = ledger.position
        if isinstance(entry, _MODEL_CHANGES):
            ledger.model_version = ledger.position

    def _matrix(self, rows: list[Vector]) -> Matrix:
        return vectors.stack(rows, self.dimension)

    def _open(self, requests: list[Request]) -> None:
        self.learner.note_asks(
            self._matrix([request.vector for request in requests]),
            [request.reason for request in requests],
            [request.predicted for request in requests],
        )
        self.ledger.pending |= {request.request_id: request for request in requests}
        self.pending_by_slot.update(request.slot for request in requests)
        self.ledger.requests_made += len(requests)

    def _close(self, request_ids: Iterable[str | None]) -> list[Request]:
        pending = self.ledger.pending
        closed = [pending.pop(key) for key in request_ids if key is not None and key in pending]
        self.pending_by_slot.subtract(request.slot for request in closed)
        return closed

    def _withdraw(self, request_ids: list[str]) -> None:
        if closed := self._close(request_ids):
            self.learner.withdraw_asks(self._matrix([request.vector for request in closed]))

    def _teach(self, answers: list[Answer], at: float) -> None:
        closed = self._close(answer.request_id for answer in answers)
        clusters: dict[str | None, int | None] = {ask.request_id: ask.cluster for ask in closed}
        known = set(self.learner.classes)
        try:
            teach(self.learner, answers)
        except UserError as error:
            # Two owners of label partitions each admitted a last class. Every replica skips
            # the same answers, and the archive keeps them.
            log.error("answers that name new classes were not learned", cause=str(error))
            teach(self.learner, [answer for answer in answers if answer.label in known])
        self.ledger.labels_learned += len(answers)
        for label in sorted(self.learner.classes.keys() - known):
            firsts = [answer for answer in answers if answer.label == label]
            examples = [Example(answer.id, answer.request_id) for answer in firsts]
            cluster = clusters.get(firsts[0].request_id)
            self._note_event("class_learned", at, label, cluster, len(firsts), examples)

    def _note_event(
        self,
        kind: Any,
        at: float,
        label: str | None,
        cluster: int | None,
        records: int,
        examples: list[Example],
    ) -> None:
        identity = f"{self.ledger.position}/{at}/{label}".encode()
        event_id = hashlib.blake2b(identity, digest_size=12).hexdigest()
        shown = examples[:_EXAMPLES_PER_EVENT]
        self.ledger.unannounced[event_id] = Event(
            event_id, kind, at, label, cluster, records, shown
        )


_MODEL_CHANGES = (
    journal.SelfTaught,
    journal.Taught,
    journal.Retracted,
    journal.Renamed,
    journal.Replaced,
)


def teach(learner: Learner, answers: list[Answer]) -> None:
    assert learner.settings.dimension is not None
    matrix = vectors.stack([answer.vector for answer in answers], learner.settings.dimension)
    learner.teach(matrix, [answer.label for answer in answers], [answer.key for answer in answers])
