"""The default method's error beside River's KNN and a NumPy 1-NN, both with margin sampling.

    python -m benchmarks.quality --data FOLDER [--seeds 3] [--slow]

Records come one at a time, and each answer at once. River skips banking77, where it takes minutes
for each seed, unless `--slow` is given. A drifting file has one order, and so one run.
"""

import argparse
from functools import partial

import numpy as np

from a2ing.evaluation import layouts, make_model, markdown_table, run_stream
from benchmarks.grid import run_grid
from benchmarks.public_data import DRIFTING, STATIONARY, load
from benchmarks.river_knn import RiverKnn

BUDGET = 0.1
EVOLVING_METHODS = ("a2ing", "river-knn", "1nn")
DRIFT_METHODS = ("a2ing", "1nn", "1nn:window=100", "1nn:window=5")
RIVER_K = {"letter": 2, "reuters": 5}  # 3 on the other sets
RIVER_WINDOW = 2000  # holds every label of these streams


def measure(folder, slow, method, name, seed):
    """Stream error, holdout error and the share of labels used, each in percent."""
    if (method, name) == ("river-knn", "banking77") and not slow:
        return np.full(3, np.nan)
    X, y = load(folder, name)
    if method == "river-knn":
        model = RiverKnn(BUDGET, seed, RIVER_K.get(name, 3), RIVER_WINDOW)
    else:
        model = make_model(method, BUDGET, seed)
    layout = layouts.ordered(y) if name in DRIFTING else layouts.evolving(y, seed)
    scores = run_stream(model, X, y, layout).scores
    return scores["stream_error"], scores.get("holdout_error", np.nan), scores["label_share"]


def print_table(title, means, methods, names):
    def row(method):
        cells = np.array([means[method, name] for name in names])
        errors = [" / ".join(f"{e:.2f}" for e in cell[:2] if np.isfinite(e)) for cell in cells]
        return [method, *(text or "-" for text in errors), f"{np.nanmean(cells[:, 2]):.1f}"]

    print(f"{title}\n\n{markdown_table(['Method', *names, 'Labels %'], map(row, methods))}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder of .npz files")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--slow", action="store_true", help="run River on banking77 too")
    parser.add_argument("--method", action="append", help="only this method; may be repeated")
    parser.add_argument("--jobs", type=int, help="processes (default: one per core)")
    arguments = parser.parse_args()
    for title, methods, names in (
        ("Evolving stream: stream error % / holdout error %", EVOLVING_METHODS, STATIONARY),
        ("Drift, in the file's order: stream error %", DRIFT_METHODS, DRIFTING),
    ):
        if chosen := [method for method in methods if method in (arguments.method or methods)]:
            cell = partial(measure, arguments.data, arguments.slow)
            seeds = range(arguments.seeds if names is STATIONARY else 1)
            print_table(title, run_grid(cell, chosen, names, seeds, arguments.jobs), chosen, names)


if __name__ == "__main__":
    main()
