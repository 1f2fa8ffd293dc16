"""The requests that await an answer, and the latest that got one, in bounded memory."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec import Raw, Struct

from a2ing.errors import UserError
from a2ing.messages.formats import Format
from a2ing.messages.schemas import Candidate, RecordId

MAX_REQUESTS = 20_000
MAX_BYTES = 48 * 2**20


class Question(Struct):
    """A label request without its vector. `meta` stays encoded until someone looks at it."""

    request_id: str
    id: RecordId
    reason: str
    candidates: list[Candidate]
    expires_at: float
    meta: Raw = Raw()
    cluster: int | None = None


@dataclass(slots=True)
class Card:
    question: Question
    format: Format
    asked_at: float

    @property
    def meta(self) -> Any:
        try:
            return self.format.decode(bytes(self.question.meta), object)
        except UserError:
            return None


@dataclass(slots=True)
class Outcome:
    """`label` is None after a skip. `card` is None if the request is not, or not yet, in memory."""

    label: str | None
    card: Card | None


class Requests:
    """A function of the requests and labels topics, so a restart arrives at the same queue."""

    def __init__(self) -> None:
        self.open: OrderedDict[str, Card] = OrderedDict()
        self.closed: OrderedDict[str, Outcome] = OrderedDict()
        self.dropped = 0
        self._open_bytes = self._closed_bytes = 0

    def note_request(self, card: Card) -> None:
        request_id = card.question.request_id
        if outcome := self.closed.get(request_id):  # its answer was read first
            self._close(request_id, outcome.label, self._take(request_id) or card)
        elif request_id not in self.open:
            self._open(card)

    def note_answer(self, request_id: str, label: str | None) -> None:
        self._close(request_id, label, self._take(request_id))

    def reopen(self, request_id: str) -> None:
        if card := self._take(request_id):
            self._open(card)

    def card(self, request_id: str) -> Card | None:
        outcome = self.closed.get(request_id)
        return outcome.card if outcome else self.open.get(request_id)

    def grouped(self, is_lapsed: Callable[[Card], bool]) -> list[list[Card]]:
        """The open requests, most urgent first. The members of a cluster form one group."""
        groups: dict[int | str, list[Card]] = {}
        for request_id, card in reversed(self.open.items()):
            groups.setdefault(card.question.cluster or request_id, []).append(card)

        def rank(group: list[Card]) -> tuple[bool, bool, bool, int]:
            novel = any(card.question.reason == "novel" for card in group)
            return all(map(is_lapsed, group)), not group[0].question.cluster, not novel, -len(group)

        # Newest first among equals: those were asked by the model that knew most.
        return sorted(groups.values(), key=rank)

    def _take(self, request_id: str) -> Card | None:
        if card := self.open.pop(request_id, None):
            self._open_bytes -= _size(card)
        elif outcome := self.closed.pop(request_id, None):
            card = outcome.card
            self._closed_bytes -= _size(card)
        return card

    def _open(self, card: Card) -> None:
        self.open[card.question.request_id] = card
        self._open_bytes += _size(card)
        while len(self.open) > MAX_REQUESTS or self._open_bytes > MAX_BYTES:
            self._take(next(iter(self.open)))
            self.dropped += 1

    def _close(self, request_id: str, label: str | None, card: Card | None) -> None:
        self.closed[request_id] = Outcome(label, card)
        self._closed_bytes += _size(card)
        while len(self.closed) > MAX_REQUESTS or self._closed_bytes > MAX_BYTES:
            self._take(next(iter(self.closed)))


def _size(card: Card | None) -> int:
    return len(card.question.meta) if card else 0
