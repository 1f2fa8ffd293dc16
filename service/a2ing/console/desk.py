"""The labelling desk: which requests a person sees, and what their answers write."""

import time
from typing import Annotated, Any

from msgspec import Meta, Struct

from a2ing.console import meta
from a2ing.console.access import Access
from a2ing.console.claims import Claims
from a2ing.console.feed import Feed
from a2ing.console.model import ModelView, Summary
from a2ing.console.requests import Card
from a2ing.errors import UserError
from a2ing.learning.labels import normalise_label
from a2ing.messages.schemas import Label

WINDOW = 100
_MEMBERS_SENT = 24
_CANDIDATES = 4
# A new request reaches the console a moment before the replica counts it as pending.
_PENDING_LAG_SECONDS = 5

Ids = Annotated[list[str], Meta(max_length=10 * WINDOW)]


class Look(Struct):
    """A page asks for the queue. It shows `showing`, and has the `meta` of `cached` already."""

    person: Annotated[str, Meta(max_length=64)] = ""
    showing: Ids = []
    cached: Ids = []


class Answers(Struct):
    """One label, or null to skip, for each of these open requests."""

    request_ids: Ids
    label: str | None

    @property
    def unique_ids(self) -> list[str]:
        return list(dict.fromkeys(self.request_ids))


class Desk:
    def __init__(self, feed: Feed, model: ModelView, access: Access) -> None:
        self._feed = feed
        self._model = model
        self._access = access
        self._claims = Claims()

    def queue(self, look: Look) -> dict[str, Any]:
        summary, requests, now = self._model.summary, self._feed.requests, time.time()

        def is_lapsed(card: Card) -> bool:
            counted = card.asked_at < summary.at - _PENDING_LAG_SECONDS
            released = counted and card.question.request_id not in summary.pending
            return released or card.question.expires_at <= now

        with self._feed.lock:
            groups = requests.grouped(is_lapsed)
            window = _window(groups, set(look.showing))
            head = [[card.question.request_id for card in group] for group, _ in window]
            taken = self._claims.renew(look.person, set(look.showing), head)
            counts = {"open": len(requests.open), "dropped": requests.dropped}
        cached = set(look.cached)
        rows = []
        for card, size in ((card, size) for group, size in window for card in group):
            question = card.question
            row: dict[str, Any] = {
                "request_id": question.request_id,
                "id": str(question.id),
                "reason": question.reason,
                "cluster": question.cluster and str(question.cluster),
                "cluster_size": size,
                "asked_at": card.asked_at,
                "lapsed": is_lapsed(card),
                "taken": question.request_id in taken,
                "candidates": _candidates(card, summary),
            }
            if question.request_id not in cached:
                row["parts"] = meta.parts(card.meta, self._access)
            rows.append(row)
        return {"requests": rows, "classes": list(summary.classes), **counts}

    def answer(self, answers: Answers) -> dict[str, Any]:
        """The first answer stands: a later one is reported, and not written."""
        label = None if answers.label is None else admitted(answers.label, self._model.summary)
        with self._feed.up_to_date():
            saved = [each for each in answers.unique_ids if each in self._feed.requests.open]
            self._feed.write([Label(label, request_id) for request_id in saved])
            return self._receipt(answers, saved)

    def undo(self, answers: Answers) -> dict[str, Any]:
        """Reopen those of the requests whose answer is still `answers.label`."""
        label = None if answers.label is None else normalise_label(answers.label)
        with self._feed.up_to_date():
            closed = self._feed.requests.closed
            saved = [id for id in answers.unique_ids if id in closed and closed[id].label == label]
            self._feed.write([Label(None, request_id) for request_id in saved], reopen=True)
            return self._receipt(answers, saved)

    def _receipt(self, answers: Answers, saved: list[str]) -> dict[str, Any]:
        closed = self._feed.requests.closed
        refused = [
            {"request_id": id, "label": closed[id].label if id in closed else None}
            for id in answers.unique_ids
            if id not in saved
        ]
        return {"saved": saved, "refused": refused}


def admitted(given: str, summary: Summary) -> str:
    """Refuse here what the service would refuse out of the person's sight."""
    label, limit = normalise_label(given), summary.max_classes
    if label not in summary.classes and limit is not None and len(summary.classes) >= limit:
        raise UserError(f"the model has its limit of {limit} classes; merge some first")
    return label


def _window(groups: list[list[Card]], showing: set[str]) -> list[tuple[list[Card], int]]:
    """The head of the queue and whatever is on the screen, by group, with each group's size."""
    window, room = [], WINDOW
    for group in groups:
        fitting = max(0, min(room, _MEMBERS_SENT))
        shown = [card for card in group[fitting:] if card.question.request_id in showing]
        if members := group[:fitting] + shown:
            window.append((members, len(group)))
            room -= len(members)
    return window


def _candidates(card: Card, summary: Summary) -> list[dict[str, Any]]:
    """The model's present guess leads. A class that is gone must not be brought back by a key."""
    asked: dict[str, float | None] = {
        each.label: each.probability
        for each in card.question.candidates
        if each.label in summary.classes or card.asked_at > summary.at
    }
    guess = summary.guesses.get(card.question.request_id)
    if guess is not None and guess != next(iter(asked), None):
        asked = dict.fromkeys([guess, *asked])  # the probabilities are out of date
    return [{"label": label, "probability": p} for label, p in asked.items()][:_CANDIDATES]
