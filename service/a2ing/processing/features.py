"""Features in; predictions, label requests and proposed model changes out."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np

from a2ing.learning import Judgement, Request
from a2ing.learning.arrays import Ints
from a2ing.messages import vectors
from a2ing.messages.formats import JSON, MSGPACK
from a2ing.messages.inputs import Input, InputReader
from a2ing.messages.schemas import Candidate, Example, LabelRequest, Prediction, WireVector
from a2ing.processing.intake import Admitted, Row, admit_features
from a2ing.processing.kept import kept_content
from a2ing.processing.records import Outbox, Record
from a2ing.settings import Settings
from a2ing.state import journal, keys
from a2ing.state.rates import TokenBucket
from a2ing.state.requests import OpenRequest, RequestQuota
from a2ing.state.shared import SharedState

ADVANCE_REQUESTS = 20
# Over all workers, so that proposals never crowd labels out of the journal or the trainer.
SELF_TAUGHT_PER_SECOND = 500
SAMPLES_PER_SECOND, SAMPLE_BURST = 200, 6000
_SAMPLE_BYTES = 4096  # a larger vector counts as several samples
_SIGHTING_PAUSE_SECONDS = 10
_MAX_EXAMPLE_META_BYTES = 2048
_MAX_PROPOSAL_BYTES = 500_000
_MAX_PROPOSAL_ROWS = 100
_DIGITS = 4


class FeatureProcessor:
    """Judges records. It changes the shared state only by proposing journal entries."""

    def __init__(
        self, settings: Settings, state: SharedState, quota: RequestQuota, refs: keys.Refs
    ) -> None:
        self._settings = settings
        self._reader = InputReader(settings, state.learner.encoder)
        self._state = state
        self._quota = quota
        self._ref_prefixes = {partition: refs.prefix(partition) for partition in quota.owned}
        share = quota.owned_share
        self._self_taught = TokenBucket(SELF_TAUGHT_PER_SECOND * share, _MAX_PROPOSAL_ROWS)
        self._samples = TokenBucket(SAMPLES_PER_SECOND * share, SAMPLE_BURST * share)
        self._sighted_at: dict[int, float] = {}
        # A new model may ask a little ahead of its budget. Credit saved before this processor
        # is dropped, so that no failure can have it spent twice.
        may_advance = 0 in quota.owned and settings.label_budget > 0
        advance = may_advance * max(0, ADVANCE_REQUESTS - state.ledger.requests.made)
        state.learner.reset_credit(advance)

    def process(
        self, records: Sequence[Record], outbox: Outbox, now: float, lagging: bool = False
    ) -> Iterable[tuple[Row, bytes]]:
        """Return each valid record with its encoded prediction. `lagging` sheds proposals."""
        batch = admit_features(records, self._reader, outbox)
        if not (rows := batch.rows):
            return []
        learner, model, room = self._state.learner, self._state.model, self._quota.room(now)
        affordable = self._quota.affordable_share(len(rows), now)
        learner.label_budget = min(self._settings.label_budget, affordable)
        result = learner.judge(
            batch.matrix,
            room.slots,
            room.novel_only_slots,
            snapshot=model.snapshot,
            outbid=room.outbid,
        )
        prefixes = self._ref_prefixes
        refs = [f"{prefixes[row[0].partition()]}{row[0].offset()}" for row in rows]
        asked: list[str | None] = [None] * len(rows)
        requests, outbid = [], []
        for number, ask in enumerate(result.requests):
            if number < room.slots:
                slot = self._quota.take_slot()
            else:
                least = self._quota.outbid(now)
                slot, outbid = least.slot, [least.request_id]
                outbox.count("released_requests", "outbid")
            requests.append(self._ask(batch, result, ask, refs[ask.row], slot, outbox, now))
            asked[ask.row] = requests[-1].request_id
        entries = list(map(journal.Asked, journal.split(requests)))
        if outbid:
            entries[-1].outbid = outbid
        outbox.entries += entries
        self._propose(batch, result, asked, outbox, now, lagging or self._state.trainer.lagging)

        outbox.count("records", amount=len(rows))
        for name, mask in (("novel", result.novel), ("sure", result.sure), ("junk", result.junk)):
            outbox.count(f"{name}_records", amount=int(np.count_nonzero(mask)))
        predictions = map(
            Prediction,
            [row[1].id for row in rows],
            result.label.tolist(),
            _rounded(result.confidence),
            result.novel.tolist(),
            _rounded(result.novelty),
            _clusters(result),
            asked,
            itertools.repeat(model.version),
            result.sure.tolist(),
            result.junk.tolist(),
            refs,
        )
        return zip(rows, map(self._reader.format.encode, predictions), strict=True)

    def _ask(
        self,
        batch: Admitted,
        result: Judgement,
        ask: Request,
        ref: str,
        slot: int,
        outbox: Outbox,
        now: float,
    ) -> OpenRequest:
        settings, item, now_ms = self._settings, batch.rows[ask.row][1], int(now * 1000)
        assert item.id is not None
        request = OpenRequest(
            request_id=keys.request_id(settings.name, now_ms, keys.key_of_ref(ref)),
            id=item.id,
            vector=batch.vectors[ask.row],
            content=kept_content(item.record, item.meta, self._state.learner.encoder, settings),
            encoding=self._state.encoding,
            reason=ask.reason,
            predicted=result.label[ask.row],
            cluster=int(result.cluster[ask.row]) or None,
            slot=slot,
            asked_at=now,
            expires_at=now + settings.request_ttl_seconds,
            value=float(ask.value),
            turn=self._quota.take_turn(now),
        )
        message = LabelRequest(
            request_id=request.request_id,
            id=item.id,
            reason=ask.reason,
            candidates=[Candidate(label, round(float(p), _DIGITS)) for label, p in ask.candidates],
            cluster=request.cluster,
            meta=item.meta,
            vector=self._as_sent(item),
            expires_at=request.expires_at,
            record=item.record,
            ref=ref,
        )
        outbox.publish(settings.topics.label_requests, request.request_id.encode(), message, now_ms)
        outbox.count("label_requests", ask.reason)
        return request

    def _as_sent(self, item: Input) -> WireVector:
        if self._settings.format == "json" and isinstance(item.vector, bytes):
            values: list[float] = np.frombuffer(item.vector, "<f4").tolist()
            return values
        return item.vector

    def _propose(
        self,
        batch: Admitted,
        result: Judgement,
        asked: list[str | None],
        outbox: Outbox,
        now: float,
        lagging: bool,
    ) -> None:
        encoding = self._state.encoding
        if len(result.sampled):
            sent = 0 if lagging else self._sample(batch, result.sampled, outbox, now)
            outbox.count("samples", "sent", sent)
            outbox.count("samples", "shed", len(result.sampled) - sent)
        for sighting in result.sightings:
            cluster, size = int(sighting.cluster), int(sighting.size)
            # Each buffer reports it again, until a snapshot knows of it.
            if now - self._sighted_at.get(cluster, 0) < _SIGHTING_PAUSE_SECONDS:
                continue
            self._sighted_at[cluster] = now
            rows = _fitting(batch, sighting.rows, _MAX_PROPOSAL_ROWS)
            examples = [_example(batch.rows[row][1], asked[row]) for row in rows]
            seen = [batch.vectors[row] for row in rows]
            outbox.entries.append(journal.Sighted(cluster, size, seen, examples, now, encoding))
        if len(result.self_labelled) and not lagging:
            allowed = self._self_taught.take(len(result.self_labelled), now)
            if rows := _fitting(batch, result.self_labelled.tolist(), allowed):
                labels, seen = result.label[rows].tolist(), [batch.vectors[row] for row in rows]
                outbox.entries.append(journal.SelfTaught(labels, seen, encoding))

    def _sample(self, batch: Admitted, wanted: Ints, outbox: Outbox, now: float) -> int:
        """Return how many of the rows were sent."""
        if not (available := self._samples.available(now)):
            return 0
        sizes = [vectors.size(batch.vectors[row]) for row in wanted.tolist()]
        cost = max(1, sum(sizes) / len(sizes) / _SAMPLE_BYTES)
        count = min(len(wanted), int(available / cost))
        self._samples.take(math.ceil(count * cost), now)
        # Evenly spaced, as a batch holds one partition after another.
        rows = wanted[np.linspace(0, len(wanted), count, endpoint=False, dtype=int)].tolist()
        while rows:
            run = [batch.vectors[row] for row in _fitting(batch, rows, len(rows))]
            outbox.entries.append(journal.Sampled(run, self._state.encoding))
            rows = rows[len(run) :]
        return count


def _rounded(shares: Any) -> list[float]:
    rounded: list[float] = shares.astype(np.float64).round(_DIGITS).tolist()
    return rounded


def _clusters(result: Judgement) -> Iterable[int | None]:
    if not result.cluster.any():
        return itertools.repeat(None)
    return [cluster or None for cluster in result.cluster.tolist()]


def _fitting(batch: Admitted, rows: list[int], most: int) -> list[int]:
    """As many of the first rows as fit one journal entry, and one in any case."""
    rows = rows[:most]
    sizes = np.cumsum([vectors.size(batch.vectors[row]) for row in rows])
    return rows[: max(1, int(np.searchsorted(sizes, _MAX_PROPOSAL_BYTES)))]


def _example(item: Input, request_id: str | None) -> Example:
    """An event keeps only a small meta, as plain data that either format can carry."""
    try:
        text = JSON.encode(item.meta)
        meta = msgspec.json.decode(text) if len(text) <= _MAX_EXAMPLE_META_BYTES else None
        MSGPACK.encode(meta)
    except (TypeError, ValueError, OverflowError):
        meta = None
    return Example(item.id, request_id, meta)
