"""The overview: classes, events and suspect labels, and the changes made from there."""

import time
from typing import Any

from msgspec import Struct

from a2ing.console import meta
from a2ing.console.access import Access
from a2ing.console.desk import admitted
from a2ing.console.feed import ANSWERABLE_SECONDS, Feed
from a2ing.console.model import ModelView
from a2ing.errors import UserError
from a2ing.learning import Suspect
from a2ing.learning.labels import normalise_label
from a2ing.messages import vectors
from a2ing.messages.schemas import Event, Example, Label
from a2ing.state import archive, request_ids
from a2ing.state.journal import Answer

_EXAMPLES_SHOWN = 3


class Rename(Struct):
    rename: str
    to: str


class Correction(Struct):
    """A null label retracts. The key is text because JavaScript's numbers have only 53 bits."""

    key: str
    label: str | None


class Overview:
    def __init__(self, name: str, feed: Feed, model: ModelView, access: Access) -> None:
        self._name = name
        self._feed = feed
        self._model = model
        self._access = access

    def read(self) -> dict[str, Any]:
        summary, suspects = self._model.summary, self._model.suspects()
        with self._feed.lock:
            return {
                "classes": list(summary.classes.items()),
                "nodes": summary.nodes,
                "pending": len(summary.pending),
                "accuracy": summary.accuracy,
                "events": [self._event(event) for event in reversed(self._feed.events)],
                "suspects": [self._suspect(each, answer) for each, answer in suspects],
            }

    def rename(self, change: Rename) -> None:
        old, new = normalise_label(change.rename), normalise_label(change.to)
        if old not in self._model.summary.classes:
            raise UserError(f"there is no class {old!r}; someone may have renamed it")
        if old != new:
            self._feed.write([Label(rename=old, to=new)])

    def correct(self, change: Correction) -> None:
        answer = self._model.answer(int(change.key)) if change.key.isdecimal() else None
        if answer is None:
            raise UserError("the model no longer holds this label")
        label = None if change.label is None else admitted(change.label, self._model.summary)
        self._feed.write(self._corrections(answer, label))

    def _corrections(self, answer: Answer, label: str | None) -> list[Label]:
        example = Label(label, id=answer.id, vector=vectors.to_wire(answer.vector))
        if answer.key == archive.key_of_example(
            answer.id, answer.vector, self._model.summary.dimension
        ):
            return [example]
        asked_at_ms = request_ids.asked_at_ms(self._name, answer.request_id or "")
        if asked_at_ms is None:
            raise UserError("this label was imported with a key that no message can name")
        if label is None or time.time() - asked_at_ms / 1000 < ANSWERABLE_SECONDS:
            return [Label(label, answer.request_id)]
        return [Label(None, answer.request_id), example]  # the request has left its topic

    def _event(self, event: Event) -> dict[str, Any]:
        return {
            "event_id": event.event_id,
            "type": event.type,
            "at": event.at,
            "label": event.label,
            "records": event.records,
            "examples": [self._example(each) for each in event.examples[:_EXAMPLES_SHOWN]],
        }

    def _suspect(self, suspect: Suspect, answer: Answer) -> dict[str, Any]:
        shown = self._example(Example(answer.id, answer.request_id))
        return {
            "key": str(suspect.key),
            "doubt": suspect.doubt,
            "label": suspect.label,
            "likelier": suspect.likelier,
        } | shown

    def _example(self, example: Example) -> dict[str, Any]:
        card = self._feed.requests.card(example.request_id or "")
        parts = meta.parts(card.meta if card else example.meta, self._access)
        return {"id": "" if example.id is None else str(example.id), "parts": parts}
