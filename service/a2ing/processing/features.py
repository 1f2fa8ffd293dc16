"""Features in; predictions, label requests and proposed model changes out."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np

from a2ing.learning import Judgement, Request
from a2ing.messages import vectors
from a2ing.messages.formats import FORMATS, JSON, MSGPACK
from a2ing.messages.schemas import (
    Candidate,
    Example,
    Feature,
    LabelRequest,
    Prediction,
    WireVector,
)
from a2ing.processing.intake import Batch, Row, admit
from a2ing.processing.records import Outbox, Record
from a2ing.settings import Settings
from a2ing.state import journal, request_ids
from a2ing.state.shared import SharedState
from a2ing.state.slots import Slots

ADVANCE_REQUESTS = 20
SELF_TAUGHT_PER_SECOND = 500
_MAX_EXAMPLE_META_BYTES = 2048
_MAX_PROPOSAL_BYTES = 500_000
_MAX_PROPOSAL_ROWS = 100
_DIGITS = 4


class FeatureProcessor:
    """Judges records. It changes the shared state only by proposing journal entries."""

    def __init__(self, settings: Settings, state: SharedState, slots: Slots) -> None:
        self._settings = settings
        self._format = FORMATS[settings.format]
        self._state = state
        self._slots = slots
        self._self_taught_rate = SELF_TAUGHT_PER_SECOND * slots.owned_share
        self._self_taught_until = 0.0
        self._seen = self._asked = 0
        # A new model may ask a little ahead of its budget. Credit saved before this processor
        # is dropped, so that no failure can have it spent twice.
        may_advance = slots.owns_first and settings.label_budget > 0
        self._advance = may_advance * max(0, ADVANCE_REQUESTS - state.ledger.requests_made)
        state.learner.reset_credit(self._advance)

    def process(
        self, records: Sequence[Record], outbox: Outbox, now: float, lagging: bool = False
    ) -> Iterable[tuple[Row, bytes]]:
        """Return each valid record with its encoded prediction."""
        state = self._state
        batch = admit(records, self._format, state.dimension, outbox)
        if not batch.rows:
            return []
        result = self._judge(batch)
        labels = result.label.tolist()
        clusters = [cluster or None for cluster in result.cluster.tolist()]
        asked: list[str | None] = [None] * len(labels)

        requests = []
        for ask in result.requests:
            request = self._ask(batch, ask, labels[ask.row], clusters[ask.row], outbox, now)
            asked[ask.row] = request.request_id
            requests.append(request)
        outbox.entries.extend(map(journal.Asked, journal.split(requests)))
        for sighting in result.sightings:
            rows = _fitting(batch, sighting.rows)
            examples = [_example(batch.rows[row][1], asked[row]) for row in rows]
            seen = [batch.vectors[row] for row in rows]
            outbox.entries.append(
                journal.Sighted(int(sighting.cluster), int(sighting.size), seen, examples, now)
            )
        if len(result.self_labelled) and not lagging and now >= self._self_taught_until:
            rows = _fitting(batch, result.self_labelled.tolist())
            self._self_taught_until = now + len(rows) / self._self_taught_rate
            outbox.entries.append(
                journal.SelfTaught(
                    [labels[row] for row in rows], [batch.vectors[row] for row in rows]
                )
            )

        outbox.count("records", amount=len(labels))
        outbox.count("novel_records", amount=int(result.novel.sum()))
        predictions = map(
            Prediction,
            [row[1].id for row in batch.rows],
            labels,
            _rounded(result.confidence),
            result.novel.tolist(),
            _rounded(result.novelty),
            clusters,
            asked,
            [state.ledger.model_version] * len(labels),
        )
        return zip(batch.rows, map(self._format.encode, predictions), strict=True)

    def _judge(self, batch: Batch) -> Judgement:
        self._seen += len(batch.rows)
        affordable = max(self._advance, int(self._settings.label_budget * self._seen)) - self._asked
        free = self._slots.free(self._state)
        for_any = min(affordable, max(0, free - self._slots.novel_only))
        allowed = min(affordable, free)
        result = self._state.learner.judge(batch.matrix, allowed, allowed - for_any)
        self._asked += len(result.requests)
        return result

    def _ask(
        self,
        batch: Batch,
        ask: Request,
        predicted: str | None,
        cluster: int | None,
        outbox: Outbox,
        now: float,
    ) -> journal.Request:
        settings = self._settings
        feature, vector = batch.rows[ask.row][1], batch.vectors[ask.row]
        assert feature.id is not None
        now_ms = int(now * 1000)
        request = journal.Request(
            request_id=request_ids.new(settings.name, now_ms),
            id=feature.id,
            vector=vector,
            reason=ask.reason,
            predicted=predicted,
            cluster=cluster,
            slot=self._slots.take(self._state),
            asked_at=now,
            expires_at=now + settings.request_ttl_seconds,
        )
        message = LabelRequest(
            request_id=request.request_id,
            id=feature.id,
            reason=ask.reason,
            candidates=[Candidate(label, round(float(p), _DIGITS)) for label, p in ask.candidates],
            cluster=cluster,
            meta=feature.meta,
            vector=self._as_sent(feature),
            expires_at=request.expires_at,
        )
        outbox.publish(settings.topics.label_requests, request.request_id.encode(), message, now_ms)
        outbox.count("label_requests", ask.reason)
        return request

    def _as_sent(self, feature: Feature) -> WireVector:
        if self._format is JSON and isinstance(feature.vector, bytes):
            values: list[float] = np.frombuffer(feature.vector, "<f4").tolist()
            return values
        return feature.vector


def _rounded(shares: Any) -> list[float]:
    rounded: list[float] = shares.astype(np.float64).round(_DIGITS).tolist()
    return rounded


def _fitting(batch: Batch, rows: list[int]) -> list[int]:
    """As many of the first rows as fit one journal entry."""
    rows = rows[:_MAX_PROPOSAL_ROWS]
    sizes = np.cumsum([vectors.size(batch.vectors[row]) for row in rows])
    return rows[: np.searchsorted(sizes, _MAX_PROPOSAL_BYTES)]


def _example(feature: Feature, request_id: str | None) -> Example:
    """An event keeps only a small meta, as plain data that either format can carry."""
    try:
        text = JSON.encode(feature.meta)
        meta = msgspec.json.decode(text) if len(text) <= _MAX_EXAMPLE_META_BYTES else None
        MSGPACK.encode(meta)
    except (TypeError, ValueError, OverflowError):
        meta = None
    return Example(feature.id, request_id, meta)
