"""The duties of the one worker that owns the first partition of the labels topic."""

import heapq
import itertools
from collections.abc import Iterable, Iterator

from a2ing.processing.records import Outbox
from a2ing.settings import Settings
from a2ing.state import journal
from a2ing.state.requests import RequestQuota
from a2ing.state.shared import SharedState

# Asking goes on while at least one request in this many is answered.
_RELEASES_PER_ANSWER = 20
# Answers overtake each other; only a request that stays unanswered after that is being ignored.
_GRACE_SECONDS = 2.0
_SCARCE_ABOVE = 0.7
_SWEEP_SECONDS = 0.25
_MAX_PER_ENTRY = 1000


class Keeper:
    """Call it only when this worker's earlier duties are applied, or it would repeat them."""

    def __init__(self, settings: Settings, state: SharedState, quota: RequestQuota) -> None:
        self._settings = settings
        self._state = state
        self._requests = state.ledger.requests
        self._quota = quota
        self._passed_over_at: dict[str, float] = {}
        self._releases_earned = 0
        self._next_sweep = 0.0

    def work(self, answered: list[str], outbox: Outbox, now: float) -> None:
        self._announce(outbox)
        if answered:
            self._note_passed_over(set(answered), now)
        if now >= self._next_sweep:
            self._next_sweep = now + _SWEEP_SECONDS
            pending = self._requests.open
            expired = [key for key, request in pending.items() if request.expires_at <= now]
            self._release(expired, "expired", outbox)
            ignored = self._ignored({*answered, *expired}, now)
            self._release(ignored, "ignored", outbox)
            if not (answered or expired or ignored):
                self._release(self._past_their_share(), "outbid", outbox)

    def _announce(self, outbox: Outbox) -> None:
        events = self._state.unannounced[:_MAX_PER_ENTRY]
        for event in events:
            outbox.publish(self._settings.topics.events, event.event_id.encode(), event)
            outbox.count("events", event.type)
        if events:
            outbox.entries.append(journal.Announced([event.event_id for event in events]))

    def _note_passed_over(self, answered: set[str], now: float) -> None:
        """A request is passed over when one made after it is answered."""
        earned = self._releases_earned + _RELEASES_PER_ANSWER * len(answered)
        self._releases_earned = min(earned, self._settings.max_pending)
        newest_first = reversed(self._requests.open)
        for key in itertools.dropwhile(lambda key: key not in answered, newest_first):
            self._passed_over_at.setdefault(key, now)

    def _ignored(self, closing: set[str], now: float) -> list[str]:
        pending, in_use = self._requests.open, self._requests.in_slot.copy()
        self._passed_over_at = {
            key: self._passed_over_at[key] for key in pending if key in self._passed_over_at
        }
        ignored = []
        for key, since in self._passed_over_at.items():
            slot = pending[key].slot
            scarce = in_use[slot] > _SCARCE_ABOVE * self._quota.share(slot)
            due = now - since >= _GRACE_SECONDS and key not in closing
            if scarce and due and self._releases_earned > 0:
                self._releases_earned -= 1
                in_use[slot] -= 1
                ignored.append(key)
        return ignored

    def _past_their_share(self) -> Iterator[str]:
        """The least valuable of an overfull slot, which would keep every worker from asking."""
        for slot, count in self._quota.overfill().items():
            in_slot = (each for each in self._requests.open.values() if each.slot == slot)
            least = heapq.nsmallest(count, in_slot, key=lambda request: request.value)
            yield from (request.request_id for request in least)

    def _release(self, request_ids: Iterable[str], cause: str, outbox: Outbox) -> None:
        if released := list(itertools.islice(request_ids, _MAX_PER_ENTRY)):
            outbox.entries.append(journal.Released(released))
            outbox.count("released_requests", cause, len(released))
