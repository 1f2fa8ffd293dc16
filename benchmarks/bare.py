"""The speed reference: float32 NumPy scoring against a set of nodes, and nothing else."""

import numpy as np


def scorer(nodes, class_codes):
    """Return `score(X)`, which gives rows x classes by a matrix product, `exp` and a readout.

    It has no checks, novelty, requests or learning, and works in place wherever it can.
    """
    nodes = np.asarray(nodes, np.float32)
    gamma = np.float32(1.5 / nodes.var(axis=0).sum())
    targets = np.ascontiguousarray(2 * gamma * nodes.T)
    node_terms = gamma * np.einsum("ij,ij->i", nodes, nodes)
    weights = np.eye(np.max(class_codes) + 1, dtype=np.float32)[class_codes]

    def score(X):
        kernel = X @ targets
        kernel -= node_terms
        kernel -= gamma * np.einsum("ij,ij->i", X, X)[:, None]
        np.exp(kernel, out=kernel)
        return kernel @ weights

    return score
