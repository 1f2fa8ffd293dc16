"""What became of the changes made in a console: waiting, applied or refused.

A change is one or more messages of the labels topic, whose header names it. They are noted as they
are read back, so any console can answer for a change whose reply was lost.
"""

import contextlib
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from a2ing.messages.formats import Header
from a2ing.messages.schemas import Label
from a2ing.state.ledger import Outcome

_HEADER = "a2ing-change"
_CHANGES_KEPT = 20_000
# Well past the producer's timeout: a message that has not arrived by then never will.
DELIVERY_SECONDS = 60


class Stamp(NamedTuple):
    """The change that a message belongs to, its place in it, and the change's size."""

    change_id: str
    part: int
    parts: int

    @property
    def header(self) -> Header:
        return _HEADER, f"{self.change_id} {self.part} {self.parts}".encode()

    @classmethod
    def find(cls, headers: Iterable[Header]) -> Self | None:
        with contextlib.suppress(ValueError):
            change_id, part, parts = (dict(headers).get(_HEADER) or b"").split()
            return cls(change_id.decode(), int(part), int(parts))
        return None


@dataclass(slots=True)
class _Progress:
    parts: int
    first_seen: float
    seen: set[int] = field(default_factory=set)
    settled: int = 0
    refused: int = 0
    error: str | None = None


class _Waiting(NamedTuple):
    offset: int
    message: Label
    progress: _Progress


class Outcomes:
    def __init__(self) -> None:
        self._changes: OrderedDict[str, _Progress] = OrderedDict()
        self._waiting: dict[int, deque[_Waiting]] = {}

    def __contains__(self, change_id: str) -> bool:
        return change_id in self._changes

    def note(self, stamp: Stamp, message: Label, partition: int, offset: int) -> bool:
        """Return False for a repeat, which the service refuses and which decides nothing."""
        progress = self._changes.setdefault(stamp.change_id, _Progress(stamp.parts, time.time()))
        if stamp.part in progress.seen:
            return False
        progress.seen.add(stamp.part)
        self._waiting.setdefault(partition, deque()).append(_Waiting(offset, message, progress))
        if len(self._changes) > _CHANGES_KEPT:
            self._changes.popitem(last=False)
        return True

    def settle(self, outcome_of: Callable[[int, int], Outcome | None]) -> list[Label]:
        """Take in what the service has decided since. Return the messages that it refused."""
        refused = []
        for partition, waiting in self._waiting.items():
            while waiting and (outcome := outcome_of(partition, waiting[0].offset)):
                _, message, progress = waiting.popleft()
                progress.settled += 1
                if not outcome.applied:
                    progress.refused += 1
                    progress.error = progress.error or outcome.error
                    refused.append(message)
        return refused

    def of(self, change_id: str) -> dict[str, str]:
        progress = self._changes[change_id]
        missing = progress.parts - len(progress.seen)
        in_flight = missing and time.time() - progress.first_seen < DELIVERY_SECONDS
        if in_flight or progress.settled < len(progress.seen):
            return {"state": "waiting"}
        if not (failed := progress.refused + missing):
            return {"state": "applied"}
        error = progress.error or "they did not reach Kafka"
        if progress.parts > 1:
            error = f"{progress.parts - failed} of {progress.parts} steps were applied; {error}"
        return {"state": "refused", "error": error}

    def waiting(self) -> Iterator[Label]:
        return (each.message for waiting in self._waiting.values() for each in waiting)

    @property
    def waiting_count(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def longest_wait_seconds(self) -> float:
        firsts = (waiting[0].progress.first_seen for waiting in self._waiting.values() if waiting)
        return time.time() - min(firsts, default=time.time())

    def classes_after_waiting(self, classes: Iterable[str]) -> dict[str, None]:
        """The class names once the service has caught up, as an ordered set."""
        names = dict.fromkeys(classes)
        for message in self.waiting():
            if message.rename in names:
                del names[str(message.rename)]
                names[str(message.to)] = None
            elif isinstance(message.label, str):
                names[message.label] = None
        return names
