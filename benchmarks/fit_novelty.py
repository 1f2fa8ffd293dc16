"""Fit the weights of the clues to novelty (`a2ing.learning.model.novelty.WEIGHTS`).

    python -m benchmarks.fit_novelty --data FOLDER

Each record of two kinds of stream is one case for a logistic regression: half of the records are
of unknown classes, or a single new class is 2% of them. The seeds are used nowhere else.
The present weights decide which nodes the baseline leaves out, so repeat a fit that moves them far.
"""

import argparse

import numpy as np
from sklearn.linear_model import LogisticRegression

from a2ing import Learner
from a2ing.evaluation import layouts
from a2ing.learning.inputs import fingerprints
from a2ing.learning.model import novelty
from benchmarks.public_data import STATIONARY, load

# The false flags that are worth one flagged record of a new class.
FLOOD_WEIGHT, SMALL_CLASS_WEIGHT = 1.3, 9


def cases(X, y, taught, stream, is_new, batch, weight):
    """Yield (clues, whether the record is new, its weight), as each batch arrives."""
    learner = Learner(label_budget=0)
    learner.teach(X[taught], y[taught])
    model = learner._model
    for start in range(0, len(stream), batch):
        rows, truth = X[stream[start : start + batch]], is_new[start : start + batch]
        learner.observe(rows)
        nodes, baseline = model.graph.nodes, model.snapshot().fit.baseline
        _, found, own = np.intersect1d(nodes.prints, fingerprints(rows), return_indices=True)
        rated = baseline.standard(nodes.strangeness[found]) > novelty.ORDINARY
        clues = np.broadcast_arrays(*novelty.clues(nodes, baseline, found[rated])[:-1])
        yield np.column_stack(clues), truth[own[rated]], np.where(truth[own[rated]], weight, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder of .npz files")
    folder, found = parser.parse_args().data, []
    for name in STATIONARY:
        X, y = load(folder, name)
        for seed in range(100, 103):
            layout = layouts.detection(y, seed)
            found += cases(X, y, layout.train, layout.probe, layout.is_novel, 200, FLOOD_WEIGHT)
        for seed in range(100, 106):
            layout = layouts.small_class(y, seed)
            is_new = ~np.isin(y[layout.stream], y[layout.initial])
            found += cases(X, y, layout.initial, layout.stream, is_new, 100, SMALL_CLASS_WEIGHT)
    fit = LogisticRegression(C=10).fit(*map(np.concatenate, zip(*found, strict=True)))
    print(novelty.Clues(*np.append(fit.coef_, fit.intercept_).round(2).tolist()))


if __name__ == "__main__":
    main()
