"""Messages of the labels topic in; journal entries and the label store's records out."""

from collections.abc import Sequence

from msgspec import UNSET, structs

from a2ing.errors import UserError
from a2ing.learning import JUNK, normalise_label
from a2ing.learning.results import REASONS
from a2ing.messages.inputs import LabelInput
from a2ing.messages.schemas import Label
from a2ing.processing.records import Outbox, Outgoing, Record, headers_of
from a2ing.processing.subjects import Finder, Subject, Subjects
from a2ing.settings import Settings
from a2ing.state import journal, keys
from a2ing.state.changes import Answer, Change, Correction, Refusal, Renamed, Retraction, Skip
from a2ing.state.examples import Example
from a2ing.state.label_index import LabelIndex
from a2ing.state.labels import Stored, topic_record
from a2ing.state.positions import Position
from a2ing.state.shared import SharedState

_KEPT_ERROR_LENGTH = 200

# A rename has no subject.
Parsed = tuple[Label, Subject | None]


class LabelProcessor:
    """Call it only when this worker's earlier changes are applied: it checks against the state.

    It may be slow, and changes nothing, so it can run beside the service loop.
    """

    def __init__(
        self,
        settings: Settings,
        state: SharedState,
        refs: keys.Refs,
        finder: Finder,
        topic_id: str,
    ) -> None:
        self._settings = settings
        self._state = state
        self._subjects = Subjects(settings, state, refs, finder)
        self._topic_id = topic_id

    def process(
        self, records: Sequence[Record], outbox: Outbox, now: float, more: bool = False
    ) -> list[str]:
        """Return the ids of the open requests that were answered or skipped.

        `more` says that a backlog follows these records.
        """
        labels, open_requests = self._state.ledger.labels.copy(), self._state.ledger.requests.by_key
        changes: list[Change] = []
        answered = []
        for record, parsed in zip(records, self._parse(records, labels), strict=True):
            try:
                if isinstance(parsed, UserError):
                    raise parsed
                message, subject = parsed
                at = _time_of(record, now)
                if subject is None:
                    changes.append(self._rename(message, at, labels, outbox))
                    continue
                changes.append(self._label(message, subject, at, labels, outbox))
                if request := open_requests.get(subject.key):
                    answered.append(request.request_id)
            except UserError as error:
                cause = outbox.refuse(record, "labels", error)[:_KEPT_ERROR_LENGTH]
                changes.append(Refusal(record.partition(), record.offset(), cause))
        if any(not isinstance(change, Refusal) for change in changes):
            offsets = {record.partition(): record.offset() + 1 for record in records}
            self._store(journal.Consumed("labels", Position(self._topic_id, offsets)), outbox)
        runs = list(journal.split(changes))
        outbox.entries += [journal.Labelled(run, more or run is not runs[-1]) for run in runs]
        return answered

    def _parse(self, records: Sequence[Record], labels: LabelIndex) -> list[Parsed | UserError]:
        results: list[Parsed | UserError] = []
        without_record, retracted = [], set()
        for given in self._read(records):
            try:
                if isinstance(given, UserError):
                    raise given
                message = given.message
                if message.rename is not None:
                    results.append((message, None))
                    continue
                label, subject = _label_of(message), self._subjects.identify(given, labels)
            except UserError as error:
                results.append(error)
                continue
            results.append((message, subject))
            in_force = labels.get(subject.key) is not None and subject.key not in retracted
            if not in_force and (label is not None or _may_skip(message)):
                without_record.append(subject)
            if label is None:
                retracted.add(subject.key)
        self._subjects.look_up(without_record)
        return results

    def _read(self, records: Sequence[Record]) -> list[LabelInput | UserError]:
        values, unreadable = [], {}
        for row, record in enumerate(records):
            try:
                values.append((record.value(), headers_of(record)))
            except UserError as error:
                values.append((None, None))
                unreadable[row] = error
        read = self._subjects.reader.labels(values)
        return [unreadable.get(row, each) for row, each in enumerate(read)]

    def _label(
        self, message: Label, subject: Subject, at: float, labels: LabelIndex, outbox: Outbox
    ) -> Change:
        key, label, old = subject.key, _label_of(message), labels.get(subject.key)
        if message.was is not UNSET and message.was != old:
            raise UserError(f"the label is {_shown(old)} by now, not {_shown(message.was)}")
        if label is None:
            labels.set(key, None)
            self._store(Retraction(key), outbox)
            if old is None and _may_skip(message) and isinstance(subject.example, Example):
                outbox.count("answers", "skip")
                return Skip(key, subject.example)
            outbox.count("answers", "retraction")
            return Retraction(key)
        change: Answer | Correction = Correction(key, label, message.by, at, message.restores)
        if old is None:
            change = _answer(subject, label, message.by, at, labels)
        labels.check_room(key, label, self._state.learner)
        labels.set(key, label)
        # The same label again is history only as someone's confirmation, or as a revert.
        if label != old or message.by is not None or message.restores is not None:
            self._store(change, outbox)
        kind = "junk" if label == JUNK else "answer" if subject.request_id else "example"
        outbox.count("answers", kind)
        return change

    def _rename(self, message: Label, at: float, labels: LabelIndex, outbox: Outbox) -> Renamed:
        if message.to is None:
            raise UserError("a `rename` needs a `to`: the class's new name")
        old, new = normalise_label(message.rename), normalise_label(message.to)
        if not labels.has_class(old):
            raise UserError(f"cannot rename {old!r}: there is no such class")
        merged = new != old and labels.has_class(new)
        if message.merge is False and merged:
            raise UserError(f"cannot rename {old!r}: {new!r} is a class already, so it would merge")
        if message.merge and not merged:
            raise UserError(f"cannot merge {old!r} into {new!r}: there is no such class")
        labels.rename(old, new)
        change = Renamed(old, new, message.by, at, merged)
        self._store(change, outbox)
        outbox.count("answers", "rename")
        return change

    def _store(self, change: Stored | Retraction, outbox: Outbox) -> None:
        outbox.messages.append(Outgoing(self._settings.topics.answers, *topic_record(change)))


def _label_of(message: Label) -> str | None:
    if message.junk:
        if message.label is not UNSET and message.label is not None:
            raise UserError("the message has both a `label` and `junk: true`; junk has no class")
        return JUNK
    if message.label is UNSET:
        raise UserError("the message has no `label` (null skips or retracts) and no `rename`")
    return None if message.label is None else normalise_label(message.label)


def _may_skip(message: Label) -> bool:
    return message.request_id is not None and not message.reopen


def _answer(subject: Subject, label: str, by: str | None, at: float, labels: LabelIndex) -> Answer:
    if not isinstance(example := subject.example, Example):
        raise example or UserError("the label was retracted meanwhile; send it again")
    answer = Answer(**structs.asdict(example), key=subject.key, label=label, by=by, at=at)
    is_comparable = answer.predicted is None or labels.has_class(answer.predicted)
    if answer.request_id and not (is_comparable and answer.reason in REASONS):
        # The predicted class was renamed since, so this is no test of the prediction.
        answer.reason = answer.predicted = None
    return answer


def _time_of(record: Record, now: float) -> float:
    """When the label was sent, which is long before now if no worker was running."""
    milliseconds = record.timestamp()[1]
    return min(milliseconds / 1000, now) if milliseconds > 0 else now


def _shown(label: str | None) -> str:
    return "absent" if label is None else "junk" if label == JUNK else repr(label)
