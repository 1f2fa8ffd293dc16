"""One worker's share of the ceiling on unanswered requests.

The ceiling is divided among the feature partitions and only a partition's owner fills its share,
so the sum holds however stale a worker's view of the others is.
"""

from collections import Counter
from collections.abc import Iterable

from a2ing.state.journal import Request
from a2ing.state.shared import SharedState

_NOVEL_ONLY_SHARE = 0.2


class Slots:
    def __init__(self, ceiling: int, owned: Iterable[int], partitions: int) -> None:
        self._ceiling = ceiling
        self._partitions = partitions
        self._owned = list(owned)
        self._unapplied: Counter[int] = Counter()
        self.owns_first = 0 in self._owned
        self.owned_share = len(self._owned) / partitions
        self.novel_only = int(_NOVEL_ONLY_SHARE * sum(map(self.share, self._owned)))

    def share(self, slot: int) -> int:
        each, extra = divmod(self._ceiling, self._partitions)
        return each + (slot < extra)

    def free(self, state: SharedState) -> int:
        own = sum(max(0, self._room(state, slot)) for slot in self._owned)
        # Shares shrink when partitions are added, and older requests may overfill them.
        return max(0, min(own, self._ceiling - len(state.ledger.pending) - self._unapplied.total()))

    def take(self, state: SharedState) -> int:
        slot = max(self._owned, key=lambda slot: self._room(state, slot))
        self._unapplied[slot] += 1
        return slot

    def applied(self, requests: list[Request]) -> None:
        """The worker's own requests came back through the journal, which now counts them."""
        self._unapplied.subtract(request.slot for request in requests)

    def _room(self, state: SharedState, slot: int) -> int:
        return self.share(slot) - state.pending_by_slot[slot] - self._unapplied[slot]
