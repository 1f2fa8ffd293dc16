"""The requests that await an answer, and the latest that got one, in bounded memory."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgspec

from a2ing.errors import UserError
from a2ing.messages import vectors
from a2ing.messages.schemas import Candidate, LabelRequest, WireVector
from a2ing.messages.vectors import Vector

MAX_REQUESTS = 20_000
MAX_BYTES = 96 * 2**20


@dataclass(slots=True)
class QueuedRequest:
    """A label request whose bulk stays packed until someone looks at it."""

    request_id: str
    id: str | int
    reason: str
    candidates: list[Candidate]
    cluster: int | None
    asked_at: float
    expires_at: float
    packed_content: bytes
    packed_vector: bytes
    reopened: bool = False

    @classmethod
    def of(cls, message: LabelRequest, asked_at: float) -> Self:
        try:
            content = msgspec.msgpack.encode((message.meta, message.record))
        except OverflowError, ValueError, RecursionError:  # JSON can hold what msgpack cannot
            content = msgspec.msgpack.encode((ascii(message.meta), None))
        return cls(
            message.request_id,
            message.id,
            message.reason,
            message.candidates,
            message.cluster,
            asked_at,
            message.expires_at,
            content,
            msgspec.msgpack.encode(message.vector),
        )

    def meta_and_record(self) -> tuple[Any, Any]:
        return msgspec.msgpack.decode(self.packed_content, type=tuple[Any, Any])

    def vector(self, dimension: int) -> Vector | None:
        """None if it was made for another model, before a rebuild."""
        wire: WireVector = msgspec.msgpack.decode(self.packed_vector, type=WireVector)
        try:
            return vectors.checked(wire, dimension)
        except UserError:
            return None


class Closed(NamedTuple):
    """`label` is None after a skip. `request` is None if it is not, or not yet, in memory."""

    label: str | None
    by: str | None
    request: QueuedRequest | None


class Requests:
    """A function of the requests and labels topics, so a restart arrives at the same queue."""

    def __init__(self) -> None:
        self.open: OrderedDict[str, QueuedRequest] = OrderedDict()
        self.closed: OrderedDict[str, Closed] = OrderedDict()
        self.dropped = 0
        self._open_bytes = self._closed_bytes = 0

    def note_request(self, request: QueuedRequest) -> None:
        request_id = request.request_id
        if closed := self.closed.get(request_id):  # its answer was read first
            self._close(request_id, closed._replace(request=self._take(request_id) or request))
        elif request_id not in self.open:
            self._open(request)

    def note_answer(self, request_id: str, label: str | None, by: str | None = None) -> None:
        self._close(request_id, Closed(label, by, self._take(request_id)))

    def reopen(self, request_id: str) -> None:
        if request := self._take(request_id):
            request.reopened = True
            self._open(request)

    def get(self, request_id: str) -> QueuedRequest | None:
        closed = self.closed.get(request_id)
        return closed.request if closed else self.open.get(request_id)

    def grouped(self, is_lapsed: Callable[[QueuedRequest], bool]) -> Iterator[list[QueuedRequest]]:
        """The open requests, most urgent first. The members of a cluster form one group.

        Among equals the newest lead: they were asked by the model that knew most.
        """
        clusters: defaultdict[int, list[QueuedRequest]] = defaultdict(list)
        singles: dict[bool, list[QueuedRequest]] = {False: [], True: []}
        for request in reversed(self.open.values()):
            if request.cluster:
                clusters[request.cluster].append(request)
            else:
                singles[is_lapsed(request)].append(request)
        by_size = sorted(clusters.values(), key=len, reverse=True)
        for lapsed, requests in singles.items():
            yield from (group for group in by_size if all(map(is_lapsed, group)) == lapsed)
            yield from ([each] for each in requests if each.reason == "novel")
            yield from ([each] for each in requests if each.reason != "novel")

    def _take(self, request_id: str) -> QueuedRequest | None:
        if request := self.open.pop(request_id, None):
            self._open_bytes -= _size(request)
        elif closed := self.closed.pop(request_id, None):
            request = closed.request
            self._closed_bytes -= _size(request)
        return request

    def _open(self, request: QueuedRequest) -> None:
        self.open[request.request_id] = request
        self._open_bytes += _size(request)
        while len(self.open) > MAX_REQUESTS or self._open_bytes > MAX_BYTES:
            self._take(next(iter(self.open)))
            self.dropped += 1

    def _close(self, request_id: str, closed: Closed) -> None:
        self.closed[request_id] = closed
        self._closed_bytes += _size(closed.request)
        # They serve only undo, which reaches back a few hundred.
        while len(self.closed) > MAX_REQUESTS or self._closed_bytes > MAX_BYTES // 2:
            self._take(next(iter(self.closed)))


def _size(request: QueuedRequest | None) -> int:
    return len(request.packed_content) + len(request.packed_vector) if request else 0
