"""Finding the record that a label is about: by request, by ref, by key, or in the message."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import structs

from a2ing.errors import UserError
from a2ing.messages import vectors
from a2ing.messages.inputs import Encoded, InputReader, LabelInput
from a2ing.messages.schemas import LabelRequest
from a2ing.processing.intake import admit_features
from a2ing.processing.kept import kept_content
from a2ing.processing.records import Outbox, Record
from a2ing.settings import Settings
from a2ing.state import keys
from a2ing.state.examples import Example, encoded_for
from a2ing.state.label_index import LabelIndex
from a2ing.state.shared import SharedState

_UNKNOWN_ENCODING = "?"


class Finder(Protocol):
    """Looks records up on the public topics. What is no longer there is left out."""

    def requests(self, request_ids: Collection[str]) -> Mapping[str, LabelRequest]: ...
    def features(self, places: Collection[keys.Place]) -> Mapping[keys.Place, Record]: ...


@dataclass
class Subject:
    """`example` is the record, or why it could not be had, or None if it was not needed."""

    key: int
    request_id: str | None = None
    ref: str | None = None
    example: Example | UserError | None = None


class Subjects:
    def __init__(
        self, settings: Settings, state: SharedState, refs: keys.Refs, finder: Finder
    ) -> None:
        self.reader = InputReader(settings, state.learner.encoder)
        self._settings = settings
        self._state = state
        self._refs = refs
        self._finder = finder

    def identify(self, given: LabelInput, labels: LabelIndex) -> Subject:
        message = given.message
        if (request_id := message.request_id) is not None:
            if keys.asked_at_ms(self._settings.name, request_id) is None:
                raise UserError(f"unknown request_id {request_id[:80]!r}")
            return Subject(keys.key_of_request(request_id), request_id=request_id)
        if given.example is not None:
            key = self._key_of(given.example, labels)
            return Subject(key, example=self._example(given.example))
        if message.ref is not None:
            key = keys.key_of_ref(message.ref)
            if labels.get(key) is None:
                self._refs.place(message.ref)  # a stored label outlives its topic
            return Subject(key, ref=message.ref)
        if message.key is not None:
            missing = UserError(f"no label has the key {message.key}; it may have been retracted")
            return Subject(keys.parse_key(message.key), example=missing)
        raise UserError("the message has neither a `request_id`, a `ref`, a `key` nor a record")

    def look_up(self, subjects: Sequence[Subject]) -> None:
        """Give each an `example`, with one pass over each topic at most."""
        wanted = [each for each in subjects if each.example is None]
        open_requests = self._state.ledger.requests.by_key
        requests = [(each, open_requests.get(each.key)) for each in wanted]
        # An open request of format 1 has its `meta` only on the topic.
        self._from_requests(
            [
                subject
                for subject, request in requests
                if subject.request_id and not (request and keys.holds_key(request.request_id))
            ]
        )
        for subject, request in requests:
            if request and not isinstance(subject.example, Example):
                fields = {name: getattr(request, name) for name in Example.__struct_fields__}
                subject.example = Example(**fields)
        self._from_features([each for each in wanted if each.ref and not each.example])
        found = [(each, each.example) for each in wanted if isinstance(each.example, Example)]
        encoded = encoded_for(self._state.learner, [each for _, each in found], self._settings)
        for (subject, _), example in zip(found, encoded, strict=True):
            subject.example = example

    def _key_of(self, example: Encoded, labels: LabelIndex) -> int:
        key = keys.key_of_example(example.id, example.vector, self._state.dimension)
        # A model that was taught outside a deployment knows a text only by its vector.
        if example.record is None or labels.get(key) is not None:
            return key
        return keys.key_of_record(example.id, example.record)

    def _example(self, given: Encoded) -> Example:
        encoder = self._state.learner.encoder
        content = kept_content(given.record, given.meta, encoder, self._settings)
        encoding = self._state.encoding
        return Example(vector=given.vector, id=given.id, content=content, encoding=encoding)

    def _from_requests(self, subjects: list[Subject]) -> None:
        found = self._finder.requests({each.request_id or "" for each in subjects})
        for subject in subjects:
            try:
                subject.example = self._asked_about(subject.request_id or "", found)
            except UserError as error:
                subject.example = error

    def _asked_about(self, request_id: str, found: Mapping[str, LabelRequest]) -> Example:
        if (request := found.get(request_id)) is None:
            raise UserError(
                f"unknown request_id {request_id!r}: it is no longer on the topic "
                f"{self._settings.topics.label_requests}; send {{id, vector, label}} instead"
            )
        example = self._example(Encoded(request.id, b"", request.meta, request.record))
        if request.record is None and not self._state.encoding:
            example.vector = vectors.checked(request.vector, self._state.dimension)
        else:
            example.encoding = _UNKNOWN_ENCODING
        predicted = request.candidates[0].label if request.candidates else None
        return structs.replace(
            example, request_id=request_id, reason=request.reason, predicted=predicted
        )

    def _from_features(self, subjects: list[Subject]) -> None:
        places = {}
        for subject in subjects:
            try:
                places[subject.key] = self._refs.place(subject.ref or "")
            except UserError as error:
                subject.example = error
        records = self._finder.features(set(places.values()))
        batch = admit_features(list(records.values()), self.reader, Outbox(self._settings))
        valid = {
            (record.partition(), record.offset()): Encoded(item.id, vector, item.meta, item.record)
            for (record, item, _, _), vector in zip(batch.rows, batch.vectors, strict=True)
        }
        for subject in subjects:
            if (place := places.get(subject.key)) in valid:
                subject.example = self._example(valid[place])
            elif place is not None:
                subject.example = UserError(
                    f"unknown ref {subject.ref!r}: {self._settings.topics.features} no longer has "
                    "a valid record there; send the record itself with its label"
                )
