"""Repeat Table I and figures 3 to 7 of the ICPR 2014 paper with the method `a2ing-paper`."""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from a2ing import Learner
from a2ing.evaluation import Conditions, evaluate, layouts, markdown_table, mean_scores
from benchmarks.public_data import load

SEEDS = (0, 1, 2)
METHODS = {
    "One SVM": "svm-single",
    "An SVM per class": "svm-per-class",
    "No buffer": "a2ing-paper:buffer_size=1",
    "Buffer of 200": "a2ing-paper",
}
MEASURES = {"F_N": "f_novel", "F_E": "f_existing", "Acc1": "acc1", "Acc2": "acc2"}
# Table I, in the order of METHODS and MEASURES. Reuters stands in for the private documents.
PUBLISHED = {
    "optdigits": [
        (71.70, 46.53, 63.0, 95.13),
        (86.19, 79.80, 83.6, 98.25),
        (91.32, 86.04, 89.3, 97.33),
        (98.26, 97.63, 98.0, 98.46),
    ],
    "pendigits": [
        (83.38, 62.66, 77.0, 95.01),
        (88.98, 85.28, 87.4, 97.44),
        (89.97, 86.51, 88.5, 97.61),
        (94.73, 93.54, 94.2, 98.30),
    ],
    "letter": [
        (18.69, 77.86, 65.2, 82.33),
        (55.98, 80.31, 72.8, 82.42),
        (74.60, 79.96, 77.6, 84.67),
        (87.21, 90.53, 86.8, 85.40),
    ],
    "reuters": [
        (29.52, 89.38, 81.0, 88.47),
        (24.69, 88.24, 79.66, 88.91),
        (59.25, 88.17, 81.66, 88.69),
        (90.84, 91.14, 91.0, 90.08),
    ],
}
RADII = (0, 10, 14, 18, 20, 22, 24, 26, 28, 32, 40, 50)


def table_one(folder):
    rows = []
    for name, published in PUBLISHED.items():
        results = evaluate(*load(folder, name), METHODS.values(), Conditions("detection"), SEEDS)
        for title, runs, theirs in zip(METHODS, results.values(), published, strict=True):
            ours = mean_scores(runs)
            pairs = zip(MEASURES.values(), theirs, strict=True)
            rows.append([name, title, *(f"{ours[key]:.1f} ({value:.1f})" for key, value in pairs)])
    print(markdown_table(["Data", "Method", *MEASURES], rows))


def taught(X, y, seed, **options):
    """Return a learner that was taught the known classes, and its radius along the way."""
    learner = Learner("a2ing-paper", seed=seed, **options)
    train, radii = layouts.detection(y, seed).train, [options.get("initial_radius", 0)]
    for start in range(0, len(train), 50):
        learner.teach(X[train[start : start + 50]], y[train[start : start + 50]])
        radii.append(learner.radius)
    return learner, radii


def probe(X, y, **options):
    """Return the measures of one setting, as means over the seeds."""
    runs = []
    for seed in SEEDS:
        layout, (learner, radii) = layouts.detection(y, seed), taught(X, y, seed, **options)
        started = time.process_time()
        flagged, novel = learner.observe(X[layout.probe]).novel, layout.is_novel
        seconds = time.process_time() - started
        run = {
            "accuracy": 100 * np.mean(flagged == novel),
            "radius": radii[-1],
            "ms a buffer": 1000 * seconds * options.get("buffer_size", 200) / len(novel),
        }
        for side, said, true in (("novel", flagged, novel), ("existing", ~flagged, ~novel)):
            hits = 100 * np.sum(said & true)
            run[f"{side} precision"] = hits / said.sum() if said.any() else np.nan
            run[f"{side} recall"] = hits / true.sum()
            run[f"{side} F-score"] = 2 * hits / (said.sum() + true.sum())
        runs.append(run)
    return {measure: np.mean([run[measure] for run in runs]) for measure in runs[0]}


def sweep(X, y, option, values, **options):
    """Return each measure's curve over the values of one option."""
    points = [probe(X, y, **{option: value}, **options) for value in values]
    return {measure: [point[measure] for point in points] for measure in points[0]}


def panel(axes, xs, curves, x_name, y_name):
    for name, ys in curves.items():
        axes.plot(xs, ys, "--" if name.startswith("existing") else "-", marker=".", label=name)
    axes.set(xlabel=x_name, ylabel=y_name)
    axes.grid(alpha=0.3)
    if len(curves) > 1:
        axes.legend(fontsize=8)
    rows = [[name, *(f"{value:.1f}" for value in ys)] for name, ys in curves.items()]
    print("\n" + markdown_table([x_name, *map(str, xs)], rows))


def radius_panel(axes, X, y, option, symbol, values):
    for value in values:
        radii = taught(X, y, 0, **{option: value})[1]
        axes.plot(50 * np.arange(len(radii)), radii, label=f"{symbol} = {value}")
    axes.set(xlabel="records taught", ylabel="radius")
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)


def figures(X, y):
    drawn = {}

    def figure(number, panels=1):
        size = (6.4 if panels == 1 else 3.6 * panels, 3.4)
        drawn[number] = Figure(figsize=size, layout="constrained")
        return drawn[number].subplots(1, panels)

    fixed = sweep(X, y, "initial_radius", RADII, radius_rate=0, iterations=0)
    shares = {name: ys for name, ys in fixed.items() if name not in ("radius", "ms a buffer")}
    panel(figure(3), RADII, shares, "fixed radius", "%")

    rounds = range(8)
    accuracy = sweep(X, y, "iterations", rounds)["accuracy"]
    panel(figure(4), rounds, {"accuracy": accuracy}, "iterations", "accuracy, %")

    adaptive, (left, middle, right) = (
        sweep(X, y, "initial_radius", RADII, iterations=0),
        figure(5, 3),
    )
    panel(left, RADII, {"final radius": adaptive["radius"]}, "initial radius", "final radius")
    left.set_ylim(0, max(RADII))
    both = {"fixed": fixed["accuracy"], "adaptive": adaptive["accuracy"]}
    panel(middle, RADII, both, "initial radius", "accuracy, %")
    radius_panel(right, X, y, "initial_radius", "start", (0, 10, 20, 30, 40, 50))

    radius_panel(figure(6), X, y, "radius_rate", "ε", (0.3, 0.1, 0.02, 0.01))

    sizes, (left, right) = (1, 10, 25, 50, 100, 200, 350, 500, 1000), figure(7, 2)
    buffered = sweep(X, y, "buffer_size", sizes)
    panel(left, sizes, {"ms a buffer": buffered["ms a buffer"]}, "buffer size", "ms a buffer")
    panel(right, sizes, {"accuracy": buffered["accuracy"]}, "buffer size", "accuracy, %")
    return drawn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a folder of .npz files")
    parser.add_argument("--figures", type=Path, help="draw figures 3 to 7 here, instead of Table I")
    arguments = parser.parse_args()
    if arguments.figures is None:
        table_one(arguments.data)
        return
    arguments.figures.mkdir(parents=True, exist_ok=True)
    for number, figure in figures(*load(arguments.data, "optdigits")).items():
        figure.savefig(arguments.figures / f"paper-figure-{number}.png", dpi=80)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
