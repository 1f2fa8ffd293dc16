"""Messages of the labels topic in; journal entries and archive records out."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET

from a2ing.errors import UserError
from a2ing.learning.labels import normalise_label
from a2ing.messages import vectors
from a2ing.messages.formats import FORMATS, format_of
from a2ing.messages.schemas import Label
from a2ing.messages.vectors import Vector
from a2ing.processing.records import Outbox, Outgoing, Record, headers_of
from a2ing.settings import Settings
from a2ing.state import archive, journal, request_ids
from a2ing.state.journal import Answer, Renamed
from a2ing.state.shared import SharedState

# Gives the record id and the vector of a request that is no longer, or not yet, pending.
FindRequest = Callable[[str, int], tuple[str | int, Vector] | None]


class Retraction(NamedTuple):
    key: int
    request_id: str | None


Change = Answer | Retraction | Renamed


class LabelProcessor:
    """Call it only when this worker's earlier changes are applied: it checks against the state."""

    def __init__(self, settings: Settings, state: SharedState, find_request: FindRequest) -> None:
        self._settings = settings
        self._state = state
        self._find_request = find_request

    def process(self, records: Sequence[Record], outbox: Outbox, now: float) -> list[str]:
        """Return the ids of the requests that were answered or skipped."""
        default = FORMATS[self._settings.format]
        classes = set(self._state.learner.classes)
        changes: list[Change] = []
        for record in records:
            try:
                message = format_of(headers_of(record), default).decode(record.value(), Label)
                changes.append(self._change(message, classes))
            except UserError as error:
                outbox.refuse(record, "labels", error)
        for change in changes:
            kind, (key, value) = _archived(change)
            outbox.messages.append(Outgoing(self._settings.topics.answers, key, value))
            outbox.count("answers", kind)
        outbox.entries.extend(_entries(changes, now))
        return [
            each.request_id for each in changes if not isinstance(each, Renamed) and each.request_id
        ]

    def _change(self, message: Label, classes: set[str]) -> Change:
        if message.rename is not None:
            return _rename(message, classes)
        if message.label is UNSET:
            raise UserError("the message has no `label` (null skips or retracts) and no `rename`")
        request_id = message.request_id
        if request_id is not None:
            if request_ids.asked_at_ms(self._settings.name, request_id) is None:
                raise UserError(f"unknown request_id {request_id[:80]!r}")
            key = archive.key_of_request(request_id)
            if message.label is None:
                return Retraction(key, request_id)
            id, vector = self._asked_about(request_id)
            return Answer(key, self._admit(message.label, classes), vector, id, request_id)
        if message.vector is None:
            raise UserError("the message has neither a `request_id` nor a `vector`")
        vector = vectors.checked(message.vector, self._state.dimension)
        key = archive.key_of_example(message.id, vector, self._state.dimension)
        if message.label is None:
            return Retraction(key, None)
        return Answer(key, self._admit(message.label, classes), vector, message.id)

    def _asked_about(self, request_id: str) -> tuple[str | int, Vector]:
        if request := self._state.ledger.pending.get(request_id):
            return request.id, request.vector
        if found := self._find_request(request_id, self._state.dimension):
            return found
        raise UserError(
            f"unknown request_id {request_id!r}: it is no longer on the topic "
            f"{self._settings.topics.label_requests}; send {{id, vector, label}} instead"
        )

    def _admit(self, given: str | int, classes: set[str]) -> str:
        label = normalise_label(given)
        model = self._state.learner.settings
        limit = min(model.max_classes, model.max_nodes)
        if label not in classes and len(classes) >= limit:
            raise UserError(
                f"too many classes: {label!r} would exceed the limit of {limit}; merge classes, or "
                "raise A2ING_MAX_CLASSES and A2ING_MAX_NODES with `a2ing rebuild`"
            )
        classes.add(label)
        return label


def _rename(message: Label, classes: set[str]) -> Renamed:
    if message.to is None:
        raise UserError("a `rename` needs a `to`: the class's new name")
    old, new = normalise_label(message.rename), normalise_label(message.to)
    if old not in classes:
        raise UserError(f"cannot rename {old!r}: there is no such class")
    classes.discard(old)
    classes.add(new)
    return Renamed(old, new)


def _archived(change: Change) -> tuple[str, archive.ArchiveRecord]:
    match change:
        case Answer():
            return "answer" if change.request_id else "example", archive.stored(change)
        case Retraction():
            return "retraction", archive.removed(change.key)
        case Renamed():
            return "rename", archive.renamed(change)


def _entries(changes: list[Change], now: float) -> Iterator[journal.Entry]:
    """Neighbours of one kind share an entry; the order of changes is kept."""
    for _, group in itertools.groupby(changes, type):
        run = list(group)
        for answers in journal.split([each for each in run if isinstance(each, Answer)]):
            yield journal.Taught(answers, now)
        if retractions := [each for each in run if isinstance(each, Retraction)]:
            requests = [each.request_id for each in retractions if each.request_id]
            yield journal.Retracted([each.key for each in retractions], requests)
        yield from (each for each in run if isinstance(each, Renamed))
