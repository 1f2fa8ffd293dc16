"""Label requests: those that are open, and how many more one worker may make.

Both ceilings, on open requests and on requests per day, are divided among the feature partitions.
Only a partition's owner uses its share, so the sums hold however stale its view of the others is.
The share of records that is asked about, the budget, is the learner's to keep.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, field

from a2ing.state import keys
from a2ing.state.examples import Example
from a2ing.state.rates import TokenBucket

_DAY_SECONDS = 24 * 3600
_TURNS_LAPSE_SECONDS = 3600
_NOVEL_ONLY_SHARE = 0.2
# Over all workers. Below half of the burst, only a suspected new class outbids.
_OUTBIDS_PER_SECOND, _OUTBID_BURST = 0.2, 100
_NEW_CLASS_VALUE = 1.0


class Turn(NamedTuple):
    """One of a day's requests. It belongs to a partition, and may be used from `at` on."""

    partition: int
    at: float


class OpenRequest(Example, kw_only=True):
    """`slot` is the feature partition whose share of the open requests it uses."""

    request_id: str
    id: str | int
    reason: str
    cluster: int | None
    slot: int
    asked_at: float
    expires_at: float
    value: float = 0
    turn: Turn | None = None

    @property
    def key(self) -> int:
        return keys.key_of_request(self.request_id)


class OpenRequests(Struct, dict=True):
    """Part of the shared state. `open` is in the order of asking."""

    open: dict[str, OpenRequest] = field(default_factory=dict)
    made: int = 0
    last_turns: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.in_slot = Counter(request.slot for request in self.open.values())
        self.by_key = {request.key: request for request in self.open.values()}

    def add(self, requests: list[OpenRequest]) -> None:
        for request in requests:
            self.close(request.key)  # a record is read again if the offsets were reset
            self.open[request.request_id] = self.by_key[request.key] = request
            self.in_slot[request.slot] += 1
            if request.turn:
                self.last_turns[request.turn.partition] = request.turn.at
        self.made += len(requests)

    def close(self, key: int) -> OpenRequest | None:
        if request := self.by_key.pop(key, None):
            del self.open[request.request_id]
            self.in_slot[request.slot] -= 1
        return request

    def release(self, request_ids: Iterable[str]) -> list[OpenRequest]:
        released = [self.open[id] for id in dict.fromkeys(request_ids) if id in self.open]
        for request in released:
            self.close(request.key)
        return released


class Room(NamedTuple):
    """The arguments of `Learner.judge` that say how often it may ask."""

    slots: int
    novel_only_slots: int
    outbid: float | None


class RequestQuota:
    """One worker's share of the ceilings."""

    def __init__(
        self,
        requests: OpenRequests,
        max_open: int,
        per_day: int | None,
        owned: Iterable[int],
        partitions: int,
    ) -> None:
        self._requests = requests
        self._max_open = max_open
        self._partitions = partitions
        self.owned = list(owned)
        self.owned_share = share = len(self.owned) / partitions
        self._reserved = int(_NOVEL_ONLY_SHARE * sum(map(self.share, self.owned)))
        self._schedule = None if per_day is None else _Schedule(per_day, partitions)
        self._last_turns = dict(requests.last_turns)
        self._outbids = TokenBucket(_OUTBIDS_PER_SECOND * share, max(2, _OUTBID_BURST * share))
        self._recent_records = self._counted_at = 0.0
        # What this worker has written to the journal and not yet read back.
        self._opening: Counter[int] = Counter()
        self._outbidding: set[str] = set()

    def share(self, slot: int) -> int:
        each, extra = divmod(self._max_open, self._partitions)
        return each + (slot < extra) if slot < self._partitions else 0

    def overfill(self) -> dict[int, int]:
        """By slot, the requests past its share, which shrinks when partitions are added."""
        excess = {slot: used - self.share(slot) for slot, used in self._requests.in_slot.items()}
        return {slot: count for slot, count in excess.items() if count > 0}

    def room(self, now: float, may_outbid: bool = True) -> Room:
        own = sum(max(0, self._free(slot)) for slot in self.owned)
        # Each worker makes up for all of it, as it cannot know whether another one does.
        free = max(0, own - sum(self.overfill().values()))
        turns, reserved_turns = self._turns(now)
        slots = min(free, turns)
        for_any = max(0, min(free - self._reserved, turns - reserved_turns))
        outbid = None
        if may_outbid and not free and turns and (allowed := self._outbids.available(now)):
            ample = allowed > self._outbids.capacity / 2 and turns > reserved_turns
            if least := self._least_valuable():
                outbid = least.value if ample else max(least.value, _NEW_CLASS_VALUE)
        return Room(slots, slots - for_any, outbid)

    def affordable_share(self, records: int, now: float) -> float:
        """The share of the stream that the day's ceiling can pay for, told of each batch.

        As the learner's budget, it has the learner save the few requests for the best records.
        """
        if self._schedule is None:
            return 1.0
        decay = math.exp(-max(0, now - self._counted_at) / _TURNS_LAPSE_SECONDS)
        self._recent_records, self._counted_at = decay * self._recent_records + records, now
        # Twice, so that it settles where half of an hour's turns are in hand, and none lapse.
        return min(1.0, 2 * self._turns(now)[0] / self._recent_records)

    def take_slot(self) -> int:
        slot = max(self.owned, key=self._free)
        self._opening[slot] += 1
        return slot

    def outbid(self, now: float) -> OpenRequest:
        """Return the request whose slot is taken."""
        least = self._least_valuable()
        assert least is not None
        self._outbids.take(1, now)
        self._outbidding.add(least.request_id)
        self._opening[least.slot] += 1
        return least

    def take_turn(self, now: float) -> Turn | None:
        if self._schedule is None:
            return None
        number = min(numbers[0] for numbers in self._unused_turns(now) if numbers)
        turn = self._schedule.turn(number)
        self._last_turns[turn.partition] = turn.at
        return turn

    def note_applied(self, requests: list[OpenRequest], outbid: list[str]) -> None:
        """The worker's own requests came back through the journal, which now counts them."""
        self._opening.subtract(request.slot for request in requests)
        self._outbidding.difference_update(outbid)

    def _free(self, slot: int) -> int:
        return self.share(slot) - self._requests.in_slot[slot] - self._opening[slot]

    def _least_valuable(self) -> OpenRequest | None:
        owned = set(self.owned) - self.overfill().keys()
        own = (
            request
            for request in self._requests.open.values()
            if request.slot in owned and request.request_id not in self._outbidding
        )
        return min(own, key=lambda request: request.value, default=None)

    def _turns(self, now: float) -> tuple[int, int]:
        """How many requests the day's ceiling allows now, and how many wait for novel records."""
        if self._schedule is None:
            return self._max_open, 0
        reserved = int(_NOVEL_ONLY_SHARE * self.owned_share * len(self._schedule.current(now)))
        return sum(map(len, self._unused_turns(now))), reserved

    def _unused_turns(self, now: float) -> list[range]:
        assert self._schedule is not None
        return [
            self._schedule.unused(partition, self._last_turns.get(partition, 0), now)
            for partition in self.owned
        ]


class _Schedule:
    """A day (UTC) has `per_day` evenly spaced turns, which the partitions take in rotation."""

    def __init__(self, per_day: int, partitions: int) -> None:
        self._per_day = per_day
        self._partitions = partitions
        self._per_second = per_day / _DAY_SECONDS

    def turn(self, number: int) -> Turn:
        return Turn(number % self._partitions, number / self._per_second)

    def current(self, now: float) -> range:
        """Today's turns of the past hour, and at least the latest, so that none pile up."""
        end = math.floor(now * self._per_second) + 1
        recent = max(1, int(_TURNS_LAPSE_SECONDS * self._per_second))
        first_today = int(now // _DAY_SECONDS) * self._per_day
        return range(max(end - recent, first_today), end if self._per_day else 0)

    def unused(self, partition: int, last_used_at: float, now: float) -> range:
        current = self.current(now)
        start = max(current.start, round(last_used_at * self._per_second) + 1)
        return range(start + (partition - start) % self._partitions, current.stop, self._partitions)
