"""A learner's explanation, with its nearest examples as the label store knows them."""

from datetime import UTC, datetime
from typing import Any

from a2ing.learning import JUNK, Explanation, Neighbour
from a2ing.state.labels import LabelStore


def describe(explanation: Explanation, store: LabelStore) -> dict[str, Any]:
    """Plain data. The store needs `keep_content`, or the neighbours have no record."""
    return {
        "label": explanation.label,
        "confidence": _rounded(explanation.confidence),
        "sure": bool(explanation.sure),
        "junk": bool(explanation.junk),
        "novel": bool(explanation.novel),
        "novelty": _rounded(explanation.novelty),
        "cluster": int(explanation.cluster) if explanation.cluster else None,
        "reason": explanation.reason,
        "candidates": [
            {"label": label, "probability": _rounded(probability)}
            for label, probability in explanation.candidates
        ],
        "neighbours": [_neighbour(each, store) for each in explanation.neighbours],
    }


def _neighbour(neighbour: Neighbour, store: LabelStore) -> dict[str, Any]:
    stored = store.labels.get(int(neighbour.key))
    return {
        "key": str(neighbour.key),
        "label": None if neighbour.label == JUNK else neighbour.label,
        "junk": neighbour.label == JUNK,
        "distance": _rounded(neighbour.distance),
        "id": stored and stored.id,
        "by": stored and stored.by,
        "at": stored and iso_time(stored.at),
        "record": stored and stored.record,
        "meta": stored and stored.meta,
    }


def iso_time(seconds: float) -> str | None:
    """None for a label whose time was not stored."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if seconds else None


def _rounded(value: float) -> float:
    return round(float(value), 4)
