"""Reading stored format 1: each function turns one kind of its trees into the present form.

Fields that were only added need nothing here, as they have defaults. A running deployment has one
more step, `worker.transfer.upgrade`, because format 1 kept only some of the labels in its model.
"""

from typing import Any

import msgpack
import numpy as np
import scipy.sparse

Tree = dict[str, Any]


def journal_entry(tree: Tree) -> Tree:
    match tree.get("type"):
        case "founded":
            return tree | {"format": 1}
        case "taught":
            changes = [store_record(answer, tree["at"]) for answer in tree["answers"]]
        case "retracted":
            changes = [{"type": "retraction", "key": key} for key in tree["keys"]]
        case "renamed":
            changes = [tree]
        case _:
            return tree
    return {"type": "labelled", "changes": changes}


def store_record(tree: Tree, written_at: float) -> Tree:
    return {"type": "answer", "at": written_at} | tree


def checkpoint(tree: Tree) -> Tree:
    ledger = dict(tree["ledger"])
    requests = {"open": ledger.pop("pending"), "made": ledger.pop("requests_made")}
    moved = {"events": ledger.pop("unannounced"), "model_version": ledger.pop("model_version")}
    return tree | moved | {"ledger": ledger | {"format": 1, "requests": requests}}


def model_file(tree: Tree) -> Tree:
    """An export listed its answers beside a model that may have dropped the older ones."""
    tree = dict(tree)
    if answers := tree.pop("answers", None):
        dimension = tree["model"]["settings"]["dimension"]
        tree["records"] = [(each["key"], msgpack.packb(store_record(each, 0))) for each in answers]
        tree["untaught"] = (
            np.array([each["key"] for each in answers], np.int64),
            _matrix([each["vector"] for each in answers], dimension),
            [each["label"] for each in answers],
        )
    return tree


def _matrix(vectors: list[Any], dimension: int) -> Any:
    if all(isinstance(vector, bytes) for vector in vectors):
        return np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dimension)
    return scipy.sparse.vstack([_sparse_row(vector, dimension) for vector in vectors], "csr")


def _sparse_row(vector: Any, dimension: int) -> Any:
    if isinstance(vector, bytes):
        return scipy.sparse.csr_array(np.frombuffer(vector, "<f4")[None])
    indices, values = np.frombuffer(vector[0], "<i4"), np.frombuffer(vector[1], "<f4")
    return scipy.sparse.csr_array((values, indices, [0, len(values)]), shape=(1, dimension))
