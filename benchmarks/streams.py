"""Measure the default method on streams as deployments see them.

python -m benchmarks.streams --data FOLDER [--seeds 3] [--sets NAME ...] [TABLE ...]
"""

import argparse
import copy
import inspect
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from a2ing import JUNK, Learner
from a2ing.evaluation import layouts, markdown_table, run_stream
from benchmarks.public_data import STATIONARY, load

TARGETS = (0.9, 0.95, 0.98)


def repeats(X, y, seed):
    """Known records flagged, in %, when the taught rows are replayed and others then repeat."""
    layout = layouts.repeats(y[:5000], seed)
    run = run_stream(Learner(label_budget=0), X[:5000], y[:5000], layout, batch_size=200)
    return {"Flagged": run.scores["false_alarms"]}


def small_class(X, y, seed):
    """A new class joins as 2% of the records, and nobody answers. All in %."""
    layout = layouts.small_class(y, seed)
    scores = run_stream(Learner(label_budget=0), X, y, layout, batch_size=100).scores
    return {
        "Runs in which it is announced": scores["announced"],
        "Its records flagged": scores["new_flagged"],
        "Known records flagged": scores["false_alarms"],
    }


def many_labels(X, y, seed):
    """Error % on a fifth of the rows, after the rest are taught."""
    test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
    errors = {}
    for order, rows in {"Shuffled": train, "Sorted by class": train[y[train].argsort()]}.items():
        learner = Learner()
        learner.teach(X[rows], y[rows])
        errors[order] = 100 * np.mean(learner.predict(X[test]) != y[test])
    return errors


def sure(X, y, seed):
    """Sure predictions and the report on the holdout, after an evolving stream at 10% labels."""
    layout, learner = layouts.evolving(y, seed), Learner(seed=seed)
    stream = layouts.StreamLayout(layout.initial, layout.stream, layout.holdout[:0])
    scores = run_stream(learner, X, y, stream, batch_size=25).scores
    found, report = (
        {"Target 95: right over the stream, %": scores["sure_accuracy"]},
        learner.report(),
    )
    for target in TARGETS:
        reader = copy.deepcopy(learner)
        reader.target_accuracy = target
        said = reader.judge(X[layout.holdout], slots=0)
        right = said.label == y[layout.holdout]
        running = right[np.argsort(-said.confidence)].cumsum() / np.arange(1, len(right) + 1)
        best = np.flatnonzero(running >= target).max(initial=0) + 1
        name = f"Target {100 * target:.0f}"
        found[f"{name}: right, %"] = 100 * right[said.sure].mean() if said.sure.any() else np.nan
        found[f"{name}: sure, as % of the best cut's"] = 100 * said.sure.sum() / best
    return found | {
        "Accuracy, %": 100 * right.mean(),
        "Its estimate, %": 100 * report.accuracy,
        "Runs whose interval holds it, %": 100 * (report.low <= right.mean() <= report.high),
    }


def junk(X, y, strays, seed):
    """Out-of-scope questions are 5% of banking77's stream, and are answered as junk. All in %."""
    rng, learner = np.random.default_rng(seed), Learner(seed=seed)
    held, real = np.split(rng.permutation(len(y)), [len(y) // 5])
    held_strays, strays = np.split(rng.permutation(strays), [len(strays) // 4])
    real = real[: 19 * len(strays)]
    rows, labels = np.r_[X[real], strays], np.array([*y[real], *[JUNK] * len(strays)], object)
    asked = []
    for part in np.array_split(rng.permutation(len(rows)), len(rows) // 25):
        part = part[learner.observe(rows[part]).ask]
        learner.teach(rows[part], labels[part])
        asked += part.tolist()
    return {
        "Requests about junk": 100 * np.mean(np.array(asked) >= len(real)),
        "Unseen junk caught": 100 * learner.judge(held_strays).junk.mean(),
        "Real questions lost": 100 * learner.judge(X[held]).junk.mean(),
    }


def main():
    tables = {table.__name__: table for table in (repeats, small_class, many_labels, sure, junk)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=", ".join(tables))
    parser.add_argument("--data", required=True, type=Path, help="a folder of .npz files")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", default=STATIONARY)
    arguments = parser.parse_args()
    threadpool_limits(1)
    for table in [tables[name] for name in arguments.tables or tables]:
        names, more = arguments.sets, ()
        if table is junk:
            names, more = ["banking77"], [np.load(arguments.data / "junk.npz")["X"].astype("f4")]
        runs = [
            [table(*load(arguments.data, name), *more, seed) for seed in range(arguments.seeds)]
            for name in names
        ]
        rows = (
            [
                measure,
                *(
                    f"{np.nanmean(np.array([run[measure] for run in each], float)):.1f}"
                    for each in runs
                ),
            ]
            for measure in runs[0][0]
        )
        print(f"{inspect.getdoc(table)}\n\n{markdown_table(['', *names], rows)}\n", flush=True)


if __name__ == "__main__":
    main()
