"""Classifying records on request. Nothing is stored, learned or asked about."""

from typing import Any

from msgspec import Struct

from a2ing import encoders
from a2ing.console.labels import LabelBrowser
from a2ing.console.model import ModelFollower, ModelSnapshot
from a2ing.errors import UserError
from a2ing.learning import Explanation
from a2ing.messages.formats import parse_plain
from a2ing.messages.inputs import Encoded
from a2ing.state.explanation import describe
from a2ing.state.labels import LabelStore

MAX_RECORDS = 1000
MAX_EXPLAINED = 100
_EXPLANATION_FIELDS = ("reason", "candidates", "neighbours")


class Trial(Struct):
    """What a person has typed: a text, or else JSON."""

    input: str


class Predictor:
    def __init__(self, model: ModelFollower, labels: LabelBrowser) -> None:
        self._model = model
        self._labels = labels

    def predict(self, body: bytes, explain: bool) -> Any:
        """One prediction for a record, or a list for a list, where a bad record has an `error`."""
        data = parse_plain(body)
        is_batch = isinstance(data, list)
        records = data if is_batch else [data]
        if len(records) > (limit := MAX_EXPLAINED if explain else MAX_RECORDS):
            raise UserError(f"the batch has {len(records)} records; the limit is {limit}")
        model = self._model.current
        encoded = model.reader.objects(records)
        if not is_batch and isinstance(encoded[0], UserError):
            raise encoded[0]
        rows = [each.vector for each in encoded if isinstance(each, Encoded)]
        explanations = iter(model.explain(rows, 3 if explain else 0) if rows else ())
        replies = [
            {"error": str(each)}
            if isinstance(each, UserError)
            else self._reply(each, next(explanations), model, explain)
            for each in encoded
        ]
        return replies if is_batch else replies[0]

    def trial(self, trial: Trial) -> dict[str, Any]:
        model = self._model.current
        if encoders.reads(model.learner.settings.encoder) == "text":
            record = {"text": trial.input}
        else:
            record = parse_plain(trial.input.strip().encode())
        [encoded] = model.reader.objects(
            [{"vector": record} if isinstance(record, list) else record]
        )
        if isinstance(encoded, UserError):
            raise encoded
        [explanation] = model.explain([encoded.vector])
        described = describe(explanation._replace(neighbours=[]), LabelStore())
        return described | {"candidates": self._labels.candidates(explanation)}

    def _reply(
        self, record: Encoded, explanation: Explanation, model: ModelSnapshot, explain: bool
    ) -> dict[str, Any]:
        if explain:
            with self._model.store() as store:
                described = describe(explanation, store)
        else:  # without waiting for the store, which a search may hold
            described = describe(explanation, LabelStore())
            for name in _EXPLANATION_FIELDS:
                del described[name]
        unasked = {"request_id": None, "ref": None, "model_version": model.version}
        return {"id": record.id} | described | unasked
