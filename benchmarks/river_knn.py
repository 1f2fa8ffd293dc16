"""River's nearest-neighbour classifier with margin sampling, in the shape of a Learner."""

import numpy as np
from river import neighbors

from a2ing.evaluation.baselines.sampling import MarginSampler, Verdict


class RiverKnn:
    """Exact search over the latest `window` labelled rows, with votes weighted by distance."""

    def __init__(self, label_budget, seed, k, window):
        self._knn = neighbors.KNNClassifier(k, neighbors.LazySearch(window_size=window))
        self._sampler = MarginSampler(label_budget, seed)

    def teach(self, X, labels):
        for row, label in zip(X, labels, strict=True):
            self._knn.learn_one(_features(row), str(label))

    def predict(self, X):
        return self._votes(X)[0]

    def observe(self, X):
        label, first, second = self._votes(X)
        return Verdict(label, first, np.zeros(len(X), bool), self._sampler.choose(first - second))

    def _votes(self, X):
        label, shares = np.full(len(X), None, object), np.zeros((2, len(X)))
        for index, row in enumerate(X):
            votes = self._knn.predict_proba_one(_features(row))
            # Sorting by name as well settles ties the same way in every process.
            ranked = sorted(((share, name) for name, share in votes.items()), reverse=True)
            if ranked:
                shares[0, index], label[index] = ranked[0]
                shares[1, index] = ranked[1][0] if len(ranked) > 1 else ranked[0][0]
        return label, *shares


def _features(row):
    # River takes a missing feature as zero, which makes word counts far quicker.
    columns = np.flatnonzero(row)
    return dict(zip(columns.tolist(), row[columns].tolist(), strict=True))
