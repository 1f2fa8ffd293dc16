"""The two one-class SVM novelty detectors that Bouguelia et al. compare against."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from a2ing.errors import UserError
from a2ing.evaluation.baselines.sampling import MarginSampler, Verdict
from a2ing.evaluation.interface import Features, Labels, Model

_GROWTH_BEFORE_REFITTING = 0.1


class OneClassSvm:
    """Flags what falls outside one SVM over all known classes, or outside that of every class.

    `classifier` names the classes; its own flags and requests are not used. Labels are asked for
    flagged records, at random. `nu` bounds the share of taught rows left outside.
    """

    def __init__(
        self,
        classifier: Model,
        per_class: bool,
        label_budget: float = 0.1,
        seed: int = 0,
        nu: float = 0.05,
    ) -> None:
        if not isinstance(nu, float) or not 0 < nu < 1:
            raise UserError(f"nu must be a number between 0 and 1, not {nu!r}")
        self._classifier = classifier
        self._per_class = per_class
        self._nu = nu
        self._sampler = MarginSampler(label_budget, seed)
        self._taught: dict[str, list[Features]] = {}
        self._fitted: dict[str, OneClassSVM] = {}

    def teach(self, X: Features, labels: Labels) -> None:
        self._classifier.teach(X, labels)
        groups = np.asarray(labels) if self._per_class else np.full(len(labels), "")
        for group in np.unique(groups):
            self._taught.setdefault(group, []).append(X[np.flatnonzero(groups == group)])

    def predict(self, X: Features) -> Labels:
        return self._classifier.predict(X)

    def observe(self, X: Features) -> Verdict:
        covered = np.zeros(X.shape[0], dtype=bool)
        for group in self._taught:
            covered |= self._detector(group).predict(X) > 0
        seen = self._classifier.observe(X)
        ask = self._sampler.choose(covered.astype(float))
        return Verdict(seen.label, seen.confidence, ~covered, ask)

    def _detector(self, group: str) -> OneClassSVM:
        parts = self._taught[group]
        if len(parts) > 1:
            parts[:] = [sparse.vstack(parts) if sparse.issparse(parts[0]) else np.vstack(parts)]
        fitted_rows = self._fitted[group].shape_fit_[0] if group in self._fitted else 0
        if parts[0].shape[0] > (1 + _GROWTH_BEFORE_REFITTING) * fitted_rows:
            # The default gamma counts the spread between columns' means, and is too wide.
            variance = StandardScaler(with_mean=False).fit(parts[0]).var_.sum()
            self._fitted[group] = OneClassSVM(nu=self._nu, gamma=1 / (variance or 1)).fit(parts[0])
        return self._fitted[group]
