"""The queue as one page sees it, and the fate of that page's changes."""

import time
from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta, Struct

from a2ing.console import meta
from a2ing.console.access import Access
from a2ing.console.claims import Claims
from a2ing.console.feed import Feed
from a2ing.console.labels import LabelBrowser
from a2ing.console.model import ModelFollower, ModelSnapshot
from a2ing.console.requests import QueuedRequest
from a2ing.learning import Explanation

WINDOW = 100
_MEMBERS_SENT = 24
_EXPLAINED = 3
_EXPLANATIONS_KEPT = 500
# A new request reaches the console a moment before the replica counts it as awaited.
_REPLICA_LAG_SECONDS = 5

Ids = Annotated[list[str], Meta(max_length=10 * WINDOW)]


class Poll(Struct):
    """A page shows `showing`, wants candidates for `explain`, and has the parts of `cached`."""

    tab: Annotated[str, Meta(max_length=64)] = ""
    showing: Ids = []
    explain: Annotated[list[str], Meta(max_length=_EXPLAINED)] = []
    cached: Ids = []
    changes: Ids = []


class Queue:
    def __init__(
        self, feed: Feed, model: ModelFollower, labels: LabelBrowser, access: Access
    ) -> None:
        self._feed = feed
        self._model = model
        self._labels = labels
        self._access = access
        self._claims = Claims()
        self._explained: tuple[ModelSnapshot, dict[str, Explanation]] = model.current, {}

    def poll(self, poll: Poll) -> dict[str, Any]:
        """The outcomes and the queue are of one moment, which lets a page combine them."""
        feed, showing, cached = self._feed, set(poll.showing), set(poll.cached)
        (awaited, awaited_at), now = self._model.awaited, time.time()

        def is_lapsed(request: QueuedRequest) -> bool:
            if request.reopened:  # the service has given its slot away, but a person wants it back
                return False
            counted = request.asked_at < awaited_at - _REPLICA_LAG_SECONDS
            return (counted and request.request_id not in awaited) or request.expires_at <= now

        with feed.lock:
            still_open = {id for id in showing if id in feed.requests.open}
            window = _window(feed.requests.grouped(is_lapsed), still_open)
            head = [[request.request_id for request in group] for group, _ in window]
            taken = self._claims.renew(poll.tab, showing, head)
            reply: dict[str, Any] = {
                "open": len(feed.requests.open),
                "dropped": feed.requests.dropped,
                "classes": list(feed.outcomes.classes_after_waiting(self._model.current.classes)),
                "waiting": feed.outcomes.waiting_count,
                "outcomes": {
                    id: feed.outcomes.of(id) for id in poll.changes if id in feed.outcomes
                },
            }
        listed = [(request, size) for group, size in window for request in group]
        free = [request.request_id for request, _ in listed if request.request_id not in taken]
        wanted = poll.explain or free[:_EXPLAINED]
        explained = self._explain([each for each, _ in listed if each.request_id in wanted])
        rows = []
        for request, size in listed:
            request_id, explanation = request.request_id, explained.get(request.request_id)
            row: dict[str, Any] = {
                "request_id": request_id,
                "id": str(request.id),
                "reason": request.reason,
                "cluster": str(request.cluster) if request.cluster else None,
                "cluster_size": size,
                "asked_at": request.asked_at,
                "lapsed": is_lapsed(request),
                "taken": request_id in taken,
                "candidates": (
                    self._labels.candidates(explanation) if explanation else request.candidates
                ),
            }
            if request_id not in cached:
                row["parts"] = meta.parts(*request.meta_and_record(), self._access)
            rows.append(row)
        return reply | {"requests": rows, "revision": self._model.revision}

    def _explain(self, requests: list[QueuedRequest]) -> dict[str, Explanation]:
        """By the model as it is now, which may know more than when it asked."""
        model, (then, known) = self._model.current, self._explained
        if then is not model or len(known) > _EXPLANATIONS_KEPT:
            known = {}
            self._explained = model, known
        new = {
            each.request_id: vector
            for each in requests
            if each.request_id not in known and (vector := each.vector(model.dimension)) is not None
        }
        if new:
            known.update(zip(new, model.explain(list(new.values())), strict=True))
        return {id: known[id] for each in requests if (id := each.request_id) in known}


def _window(
    groups: Iterable[list[QueuedRequest]], showing: set[str]
) -> list[tuple[list[QueuedRequest], int]]:
    """The head of the queue and whatever is on the screen, by group, with each group's size."""
    window, room, missing = [], WINDOW, set(showing)
    for group in groups:
        if room <= 0 and not missing:
            break
        fitting = max(0, min(room, _MEMBERS_SENT))
        shown = [request for request in group[fitting:] if request.request_id in showing]
        if members := group[:fitting] + shown:
            window.append((members, len(group)))
            room -= len(members)
            missing -= {request.request_id for request in members}
    return window
