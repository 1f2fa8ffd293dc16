"""scikit-learn's handwritten digits (UCI; Alpaydin and Kaynak), split for streaming."""

import functools

import numpy as np
from sklearn.datasets import load_digits


@functools.cache
def split_digits():
    """Return (X, y, holdout X, holdout y), shuffled, with labels as text."""
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order].astype(np.float32), y[order].astype(str)
    return X[360:], y[360:], X[:360], y[:360]


def error_of(predictions, labels):
    return np.mean(
        [each["label"] != label for each, label in zip(predictions, labels, strict=True)]
    )
