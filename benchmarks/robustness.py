"""Measure the default method under late and wrong answers, drift, raw features and long streams.

python -m benchmarks.robustness --data FOLDER [--seeds N] [TABLE ...]
"""

import argparse
import inspect
import resource
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from scipy import sparse
from scipy.stats import gmean
from sklearn import datasets
from threadpoolctl import threadpool_limits

from a2ing import Learner
from a2ing.evaluation import layouts, markdown_table, run_stream
from a2ing.evaluation.models import make_model
from a2ing.learning.model.space import Space
from benchmarks.public_data import DRIFTING, STATIONARY, load

BATCH = 50


def measure(X, y, seeds, model="a2ing", budget=0.1, **conditions):
    """The mean scores over the seeds, in the evolving layout."""
    conditions = {"batch_size": BATCH} | conditions
    runs = [
        run_stream(
            make_model(model, budget, seed),
            X,
            y,
            layouts.evolving(y, seed),
            seed=seed,
            **conditions,
        )
        for seed in seeds
    ]
    scores = {name: np.array([run.scores[name] for run in runs], float) for name in runs[0].scores}
    return {name: values.mean() for name, values in scores.items()}


def holdout(X, y, seeds, model="a2ing", **conditions):
    return f"{measure(X, y, seeds, model, **conditions)['holdout_error']:.2f}"


def answers(folder, seeds):
    """Holdout error % with answers at once, 200 records late, and 10% of them random."""
    yield "data", "at once", "late", "10% random", "calibration error"
    for name in STATIONARY:
        X, y = load(folder, name)
        clean = measure(X, y, seeds)
        troubled = holdout(X, y, seeds, delay=200), holdout(X, y, seeds, noise=0.1)
        yield name, f"{clean['holdout_error']:.2f}", *troubled, f"{clean['calibration_error']:.3f}"


def features(folder, seeds):
    """Holdout error % with the features changed, or with another metric."""
    changes = "as given", "x 1,000", "+ 1,000", "columns x 0.001 to 1,000", "in 20,000 columns"
    yield "data", *changes, "cosine", "shared neighbours"
    for name in ("optdigits", "pendigits", "reuters"):
        X, y = load(folder, name)
        rng, width = np.random.default_rng(0), X.shape[1]
        places = (np.arange(width), rng.choice(20_000, width, replace=False))
        widen = sparse.csr_array((np.ones(width, np.float32), places), (width, 20_000))
        forms = X, X * 1000, X + 1000, X * 10 ** rng.uniform(-3, 3, width)
        wide = holdout(sparse.csr_array(X) @ widen, y, seeds) if name == "reuters" else ""
        metrics = ("a2ing:metric=cosine", "a2ing:metric=shared-neighbours")
        errors = [holdout(form, y, seeds) for form in forms]
        yield name, *errors, wide, *(holdout(X, y, seeds, metric) for metric in metrics)


def drift(folder, seeds):
    """Stream error % in the file's own order, beside 1-NN with the best of four windows."""
    yield "data", "a2ing", "windowed 1-NN"

    def error(model):
        runs = (
            run_stream(make_model(model, seed=seed), X, y, layouts.ordered(y), batch_size=5)
            for seed in seeds
        )
        return np.mean([run.scores["stream_error"] for run in runs])

    for name in DRIFTING:
        X, y = load(folder, name)
        windowed = min(error(f"1nn:window={window}") for window in (10, 50, 200, 1000))
        yield name, f"{error('a2ing'):.1f}", f"{windowed:.1f}"


def swap(folder, seeds):
    """Pendigits: error % when two classes swap labels after 5,000 records."""
    yield "classes", "1,000 before", "0 to 1,000 after", "1,000 to 2,000", "2,000 to 3,000"
    X, y = load(folder, "pendigits")
    for one, other in ("01", "38", "17", "46"):
        errors = []
        for seed in seeds:
            rows = np.random.default_rng(seed).permutation(len(y))[:8000]
            labels = y[rows]
            late = labels[5000:]
            late[:] = np.where(late == one, other, np.where(late == other, one, late))
            order = layouts.ordered(labels)
            run = run_stream(Learner(seed=seed), X[rows], labels, order, batch_size=BATCH)
            errors.append(100 * run.wrong[4000:].reshape(4, -1).mean(axis=1))
        yield f"{one} and {other}", *(f"{error:.1f}" for error in np.mean(errors, axis=0))


def other_sets():
    yield "digits", *datasets.load_digits(return_X_y=True)
    yield "wine", *datasets.load_wine(return_X_y=True)
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    shape = {"n_classes": 6, "flip_y": 0, "class_sep": 1.5, "random_state": 0}
    yield "30 of 40 irrelevant", *datasets.make_classification(5000, 40, n_informative=8, **shape)
    X, y = datasets.make_classification(5000, 12, n_informative=10, **shape)
    yield "skewed", np.exp(0.8 * X), y
    yield "discrete", np.digitize(X, [-1, 1]), y
    # 8 x 8 colour patches, labelled by their photograph and the quarter of it.
    photos = np.array(datasets.load_sample_images().images)
    rng = np.random.default_rng(0)
    photo, top, left = (rng.integers(size, size=5000) for size in (2, 420, 632))
    patches = [photos[p, t : t + 8, u : u + 8] for p, t, u in zip(photo, top, left, strict=True)]
    yield "image patches", np.reshape(patches, (5000, -1)), 4 * photo + top // 210 * 2 + left // 316


def others(folder, seeds):
    """Holdout error % on other kinds of data, beside 1-NN with margin sampling.

    For the ratio half a point is added to both, so that one error of 0 cannot decide the mean.
    """
    yield "data", "a2ing", "1-NN", "ratio"
    ratios = []
    for name, X, y in other_sets():
        ours, theirs = (
            measure(X.astype(np.float32), y.astype(str), seeds, model, batch_size=10)[
                "holdout_error"
            ]
            for model in ("a2ing", "1nn")
        )
        ratios.append((ours + 0.5) / (theirs + 0.5))
        yield name, f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.2f}"
    yield "geometric mean", "", "", f"{gmean(ratios):.2f}"


def ablations(folder, seeds):
    """Holdout error % with one part taken out: geometric means over the five stationary sets."""
    yield "without", "1% labels", "10% labels", "10% labels, a tenth of them random"
    ridge, asking = "a2ing.learning.model.ridge", "a2ing.learning.stream.asking"
    variants = {
        "nothing": {},
        "the unlabelled nodes' vote": {f"{ridge}.classifier.UNLABELLED_SHARE": 0},
        "asking by the graph": {
            f"{asking}.scarcity": lambda *_: 0,
            f"{asking}.COMPANY_POWER": 0,
        },
        "the learned space": {
            f"{ridge}.classifier.tune": lambda rows, _: Space.around(rows.points)
        },
        "doubting labels": {f"{ridge}.classifier.DOUBT_RIDGE": 0},
    }
    sets = [load(folder, name) for name in STATIONARY]
    for name, changes in variants.items():
        with ExitStack() as stack:
            for target, value in changes.items():
                stack.enter_context(patch(target, value))
            cells = [
                gmean([measure(X, y, seeds, **each)["holdout_error"] for X, y in sets])
                for each in ({"budget": 0.01}, {}, {"noise": 0.1})
            ]
        yield name, *(f"{cell:.2f}" for cell in cells)


def endless(folder, seeds, millions=5):
    """Synthetic streams of 16 features. Ten labels of a rare class are taught first."""
    yield "classes", "million", "error %", "asked %", "rows/s", "peak MB", "rare class found %"
    rare = np.random.default_rng(0).standard_normal((200, 16)) + 6
    for name, stretch, length in (("apart", 4, 1), ("overlapping", 0.7, millions)):
        centres = stretch * np.random.default_rng(1).standard_normal((10, 16), np.float32)
        learner = Learner(label_budget=0.1 if name == "apart" else 0.02)
        learner.teach(rare[:10], ["rare"] * 10)
        for million in range(1, length + 1):
            wrong, asked, started = 0, 0, time.process_time()
            for step in range(1000):
                rng = np.random.default_rng([million, step])
                y = rng.integers(10, size=1000)
                X = centres[y] + rng.standard_normal((1000, 16), np.float32)
                seen = learner.observe(X)
                learner.teach(X[seen.ask], y[seen.ask])
                wrong, asked = wrong + (seen.label != y.astype(str)).sum(), asked + seen.ask.sum()
            speed = 1e6 / (time.process_time() - started)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            found = 100 * np.mean(learner.predict(rare[10:]) == "rare")
            shares = f"{wrong / 1e4:.2f}", f"{asked / 1e4:.2f}"
            yield name, str(million), *shares, f"{speed:,.0f}", f"{peak:.0f}", f"{found:.0f}"


def main():
    quick = (answers, features, drift, swap, others)
    tables = {table.__name__: table for table in (*quick, ablations, endless)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"{', '.join(tables)} (the last two if named)")
    parser.add_argument("--data", required=True, help="a folder of .npz files")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for table in [tables[name] for name in arguments.tables] or quick:
            header, *rows = table(arguments.data, range(arguments.seeds))
            print(f"{inspect.getdoc(table)}\n\n{markdown_table(header, rows)}\n", flush=True)


if __name__ == "__main__":
    main()
