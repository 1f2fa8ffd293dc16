"""What a worker passes on to the shared model of the records that it judged, and at what rate."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from a2ing.learning import Judgement, Sighting, Snapshot
from a2ing.learning.arrays import Ints
from a2ing.messages import vectors
from a2ing.messages.formats import JSON, MSGPACK
from a2ing.messages.inputs import Input
from a2ing.messages.schemas import Example
from a2ing.messages.vectors import Vector
from a2ing.processing.intake import Admitted
from a2ing.processing.records import Outbox
from a2ing.state import journal
from a2ing.state.rates import TokenBucket
from a2ing.state.shared import SharedState

# Over all workers, so that proposals never crowd labels out of the journal or the trainer.
SELF_TAUGHT_PER_SECOND, _SELF_TAUGHT_BURST = 500, 100
SAMPLES_PER_SECOND, SAMPLE_BURST = 200, 6000
_SAMPLE_BYTES = 4096  # a larger vector counts as several samples
_SAMPLE_PAUSE_SECONDS = 1
_RECENT_SAMPLES = 2000
_SIGHTING_PAUSE_SECONDS = 10
_LOOK_BACK_PAUSE_SECONDS = 1
_MAX_EXAMPLE_META_BYTES = 2048


class Seen(NamedTuple):
    vector: Vector
    example: Example


class Proposals:
    """`share` is this worker's part of the rates."""

    def __init__(self, state: SharedState, share: float) -> None:
        self._state = state
        self._self_taught = TokenBucket(SELF_TAUGHT_PER_SECOND * share, _SELF_TAUGHT_BURST)
        self._samples = TokenBucket(SAMPLES_PER_SECOND * share, SAMPLE_BURST * share)
        weight = _sample_weight(4 * min(state.dimension, vectors.MAX_VALUES))
        self._recent: deque[Seen] = deque(maxlen=int(_RECENT_SAMPLES / weight))
        self._unsent: list[Vector] = []
        self._sent_at = 0.0
        self._sighted_at: dict[int, float] = {}
        self._looked_back: tuple[int, float] = -1, 0  # at which version, and when

    def propose(
        self,
        batch: Admitted,
        result: Judgement,
        asked: list[str | None],
        outbox: Outbox,
        now: float,
        lagging: bool,
    ) -> None:
        """`asked` has each row's request id. While `lagging`, only sightings are passed on."""

        def seen(rows: Sequence[int]) -> list[Seen]:
            return [Seen(batch.vectors[n], _example(batch.rows[n][1], asked[n])) for n in rows]

        lagging = lagging or self._state.trainer.lagging
        if len(result.sampled):
            sampled = [] if lagging else seen(self._affordable(batch, result.sampled, now))
            self._recent.extend(sampled)
            self._unsent += [each.vector for each in sampled]
            self.send_samples(outbox, now, at_once=len(sampled) == len(result.sampled))
            outbox.count("samples", "sent", len(sampled))
            outbox.count("samples", "shed", len(result.sampled) - len(sampled))
        for sighting in result.sightings:
            if self._is_news(sighting.cluster, now):
                self._sight(sighting, seen(sighting.rows), outbox, now)
        if len(result.self_labelled) and not lagging:
            allowed = self._self_taught.take(len(result.self_labelled), now)
            if rows := result.self_labelled[:allowed].tolist():
                rows = rows[: _fitting([batch.vectors[row] for row in rows])]
                labels, taught = result.label[rows].tolist(), [batch.vectors[row] for row in rows]
                outbox.entries.append(journal.SelfTaught(labels, taught, self._state.encoding))

    def send_samples(self, outbox: Outbox, now: float, at_once: bool = False) -> None:
        """Those of a busy stream go together, as the graph takes many for little more than one."""
        while self._unsent and (at_once or now - self._sent_at >= _SAMPLE_PAUSE_SECONDS):
            count = _fitting(self._unsent)
            outbox.entries.append(journal.Sampled(self._unsent[:count], self._state.encoding))
            del self._unsent[:count]
            self._sent_at, at_once = now, True

    def sight_among_samples(self, outbox: Outbox, now: float) -> None:
        """A class shows once its samples are in the graph, and no more of it may come by then."""
        model, (version, at) = self._state.model, self._looked_back
        if model.version == version or now - at < _LOOK_BACK_PAUSE_SECONDS or not self._recent:
            return
        fit, announced = model.snapshot.fit, model.snapshot.announced
        clusters = fit.cluster_sizes if fit else ()
        if any(each not in announced and self._is_news(each, now) for each in clusters):
            self._looked_back, recent = (model.version, now), list(self._recent)
            for sighting in self._sightings(recent, model.snapshot):
                if self._is_news(sighting.cluster, now):
                    self._sight(sighting, [recent[row] for row in sighting.rows], outbox, now)

    def _sightings(self, seen: list[Seen], snapshot: Snapshot) -> list[Sighting]:
        learner = self._state.learner
        matrix = vectors.stack([each.vector for each in seen], self._state.dimension)
        mark = learner.mark()  # these records have earned their credit already
        try:
            return learner.judge(matrix, 0, snapshot=snapshot).sightings
        finally:
            learner.rollback(mark)

    def _affordable(self, batch: Admitted, wanted: Ints, now: float) -> list[int]:
        if not (available := self._samples.available(now)):
            return []
        weight = _sample_weight(max(vectors.size(batch.vectors[row]) for row in wanted.tolist()))
        count = min(len(wanted), int(available / weight))
        self._samples.take(math.ceil(count * weight), now)
        # Evenly spaced, as a batch holds one partition after another.
        rows: list[int] = wanted[np.linspace(0, len(wanted), count, False, dtype=int)].tolist()
        return rows

    def _is_news(self, cluster: int, now: float) -> bool:
        """Each buffer reports a cluster again, until a snapshot knows that it was sighted."""
        return now - self._sighted_at.get(cluster, 0) >= _SIGHTING_PAUSE_SECONDS

    def _sight(self, sighting: Sighting, seen: list[Seen], outbox: Outbox, now: float) -> None:
        cluster, size = int(sighting.cluster), int(sighting.size)
        self._sighted_at[cluster] = now
        rows = [each.vector for each in seen]
        examples = [each.example for each in seen]
        outbox.entries.append(
            journal.Sighted(
                cluster, size, rows[: _fitting(rows)], examples, now, self._state.encoding
            )
        )


def _sample_weight(size: int) -> float:
    return max(1, size / _SAMPLE_BYTES)


def _fitting(rows: list[Vector]) -> int:
    """How many of the first rows fit one journal entry, and one in any case."""
    sizes = np.cumsum([vectors.size(row) for row in rows])
    return max(1, int(np.searchsorted(sizes, journal.MAX_ENTRY_BYTES)))


def _example(item: Input, request_id: str | None) -> Example:
    """An event keeps only a small meta, as plain data that either format can carry."""
    if item.meta is None:
        return Example(item.id, request_id)
    try:
        text = JSON.encode(item.meta)
        meta = msgspec.json.decode(text) if len(text) <= _MAX_EXAMPLE_META_BYTES else None
        MSGPACK.encode(meta)
    except TypeError, ValueError, OverflowError:
        meta = None
    return Example(item.id, request_id, meta)
