"""Accuracy on raw text and fields: python -m benchmarks.raw_records --data FOLDER [PART ...]

Each set is read through an encoder, beside features that were made for it in advance.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from a2ing import Learner, encoders
from a2ing.evaluation import layouts
from benchmarks import public_data
from benchmarks.service.data import fields_of
from benchmarks.service.rig import table

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SYSTEMS = ("hdfs", "linux", "spark", "thunderbird")


def play(learner, records, y, batch):
    """Each batch's requests are answered before the next. `records` is an array."""
    seen = []
    for start in range(0, len(y), batch):
        rows = np.arange(start, min(start + batch, len(y)))
        result = learner.observe(records[rows])
        known = np.isin(y[rows], list(learner.classes))
        seen += zip(result.label != y[rows], result.novel, result.ask, known, strict=True)
        if len(asked := rows[result.ask]):
            learner.teach(records[asked], y[asked].tolist(), keys=asked.tolist())
    return pd.DataFrame(seen, columns=["wrong", "novel", "asked", "known"])


def questions(folder):
    """banking77 in the evolving layout at 10% labels, seeds 0 to 2; and taught four fifths."""
    stored, y = public_data.load(folder, "banking77")
    raw = pd.read_csv(folder / "banking77.csv.gz")
    assert (raw["label"] == y).all()

    def errors(X):
        runs = []
        for seed in range(3):
            layout, learner = layouts.evolving(y, seed), Learner(seed=seed)
            stream, holdout = layout.stream, layout.holdout
            wrong = play(learner, X[stream], y[stream], 50)["wrong"].mean()
            runs.append([wrong, np.mean(learner.predict(X[holdout]) != y[holdout])])
        taught = Learner()
        taught.teach(X[stream], y[stream].tolist())
        last = np.mean(taught.predict(X[holdout]) != y[holdout])
        return (f"{error:.2%}" for error in (*np.mean(runs, axis=0), last))

    # Each text is encoded once for all the runs.
    sources = {"Stored MiniLM embeddings": lambda: stored} | {
        f"`{name}`": lambda name=name: encoders.load(name).encode(raw["text"])
        for name in (MINILM, "words")
    }
    rows = ((name, *errors(vectors())) for name, vectors in sources.items())
    table(["banking77", "Stream error", "Holdout error", "With every label"], rows)


def logs(folder):
    """Lines in their own order. A kind is new if it first appears after line 200."""

    def measure(name, column, encoder):
        runs = []
        for system in SYSTEMS:
            with np.load(folder / f"logs-{system}.npz") as arrays:
                records, y = arrays[column], arrays["y"]
            learner = Learner(encoder=encoder)
            seen = play(learner, records, y, 10)
            seen["new"] = ~pd.Series(y).duplicated() & (seen.index >= 200)
            asked = learner.encoder.encode(records[seen["asked"]])
            seen.loc[seen["asked"], "again"] = pd.DataFrame(asked).duplicated().to_numpy(float)
            runs.append(seen)
        seen = pd.concat(runs, ignore_index=True)
        shares = seen.wrong, seen.novel[seen.new], seen.novel[seen.known], seen.again
        return name, *(f"{share.mean():.1%}" for share in shares)

    header = ["Four systems' logs", "Error", "New kinds flagged", "Known flagged", "Asked again"]
    cases = [("Stored hashed words", "X", "vector"), ("`words`", "texts", "words")]
    table(header, (measure(*case) for case in cases))


def connections(folder):
    """NSL-KDD in its own order at 10% labels."""
    raw = pd.read_csv(folder / "nsl-kdd.csv.gz")
    y = raw.pop("label").to_numpy(str)
    by_hand = np.log1p(pd.get_dummies(raw).to_numpy(np.float32))
    cases = {
        "One-hot categories and log(1 + x)": (Learner(), by_hand),
        "`fields`": (
            Learner(encoder="fields", fields=fields_of(raw)),
            np.array(raw.to_dict("records")),
        ),
    }
    rows = ((name, f"{play(*case, y, 20)['wrong'].mean():.2%}") for name, case in cases.items())
    table(["NSL-KDD", "Stream error"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (questions, logs, connections)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    options = parser.parse_args()
    threadpool_limits(1)
    for name in options.parts or parts:
        parts[name](options.data)
