"""Open what earlier releases stored."""

import numpy as np

from a2ing.learning.model.answers import Answers
from a2ing.storage import Tree


def current_model(tree: Tree) -> Tree:
    """Format 1 has no graph of the stream, and knows of audits only whether each was right."""
    if "graph" in tree:
        return tree
    pending, outcomes = tree["pending"], tree["pending"]["outcomes"]
    audits = Answers.blank(len(outcomes)).updated(
        np.arange(len(outcomes)), audit=True, actual=0, predicted=np.where(outcomes, 0, -1)
    )
    prints = np.array([key for key, _ in pending["requests"]], np.int64)
    return {
        "settings": tree["settings"],
        "examples": tree["examples"],
        "graph": None,
        "classifier": tree["classifier"],
        "answers": audits.only(slice(None if tree["examples"]["names"] else 0)).state(),
        "asked": {
            "open": _open_requests(pending["places"]) | {"prints": prints},
            "skipped": prints[:0],
            "audits": [request for request in pending["requests"] if request[1]],
        },
        "sighted": tree["suspected"],
    }


def current_stream(tree: Tree) -> Tree:
    """Format 1 kept recent records for each reader. The graph now takes their place."""
    if "detector" not in tree:
        return tree
    fresh = {"values": np.empty(0, np.float32), "quiet_for": 0, "classes": 0, "debt": 0}
    return tree | fresh | {"unconfirmed": _open_requests(tree["unconfirmed"])}


def _open_requests(places: Tree) -> Tree:
    return places | {"placed": places["prints"]}
