"""Features in; predictions, label requests and proposals out."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from a2ing.learning import Judgement, Request
from a2ing.messages.inputs import Input, InputReader
from a2ing.messages.schemas import Candidate, LabelRequest, Prediction, WireVector
from a2ing.processing.intake import Admitted, Row, admit_features
from a2ing.processing.kept import kept_content
from a2ing.processing.proposals import Proposals
from a2ing.processing.records import Outbox, Record
from a2ing.settings import Settings
from a2ing.state import journal, keys
from a2ing.state.requests import OpenRequest, RequestQuota
from a2ing.state.shared import SharedState

ADVANCE_REQUESTS = 20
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
        self.proposals = Proposals(state, quota.owned_share)
        # A new model may ask a little ahead of its budget. Credit that was saved before this
        # processor is kept only if no failure or other worker can have it spent twice.
        may_advance = 0 in quota.owned and settings.label_budget > 0
        advance = may_advance * max(0, ADVANCE_REQUESTS - state.ledger.requests.made)
        if advance or not state.credit_is_earned:
            state.learner.reset_credit(advance)
        self._unpaid_advance = float(advance)
        state.credit_is_earned = not advance
        self.begin()

    def begin(self) -> None:
        """Start a transaction."""
        self._mark, self._may_keep_credit = self._state.learner.mark(), self._state.credit_is_earned
        # Looking for a better request is costly, and a backlog's first batch offers choice enough.
        self._may_outbid = True

    def roll_back(self) -> None:
        """The transaction failed, though if its outcome is unknown its requests may stand."""
        self._state.learner.rollback(self._mark)
        self._state.credit_is_earned = self._may_keep_credit

    def process(
        self, records: Sequence[Record], outbox: Outbox, now: float, lagging: bool = False
    ) -> Iterable[tuple[Row, bytes]]:
        """Return each valid record with its encoded prediction. `lagging` sheds proposals."""
        batch = admit_features(records, self._reader, outbox)
        if not (rows := batch.rows):
            return []
        learner, model = self._state.learner, self._state.model
        room, self._may_outbid = self._quota.room(now, self._may_outbid), False
        affordable = self._quota.affordable_share(len(rows), now)
        learner.label_budget = min(self._settings.label_budget, affordable)
        result = learner.judge(
            batch.matrix,
            room.slots,
            room.novel_only_slots,
            snapshot=model.snapshot,
            outbid=room.outbid,
        )
        self._unpaid_advance -= learner.label_budget * len(rows)
        self._state.credit_is_earned = self._unpaid_advance <= 0
        self._may_keep_credit &= not result.requests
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
        self.proposals.propose(batch, result, asked, outbox, now, lagging)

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


def _rounded(shares: Any) -> list[float]:
    rounded: list[float] = shares.astype(np.float64).round(_DIGITS).tolist()
    return rounded


def _clusters(result: Judgement) -> Iterable[int | None]:
    if not result.cluster.any():
        return itertools.repeat(None)
    return [cluster or None for cluster in result.cluster.tolist()]
