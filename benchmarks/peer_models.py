"""scikit-activeml, scikit-learn's label spreading and Drain3, in the shapes that peers.py needs."""

from functools import partial
from itertools import product

import numpy as np
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig
from scipy.spatial.distance import cdist
from skactiveml import pool, stream
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from a2ing.evaluation.baselines.sampling import Verdict

STARTER_LABELS = 20
_STREAM = {
    "random": stream.StreamRandomSampling,
    "variable uncertainty": stream.VariableUncertainty,
    "split": stream.Split,
    "probabilistic": partial(stream.StreamProbabilisticAL, metric="rbf"),
    "density": partial(stream.StreamDensityBasedAL, dist_func=cdist),
}
# These choose within each batch, which a stream strategy may not do.
_POOL = {
    "margin": partial(pool.UncertaintySampling, "margin_sampling"),
    "least confident": partial(pool.UncertaintySampling, "least_confident"),
    "core set": pool.CoreSet,
    "typical": pool.TypiClust,
}
_MOST_CLASSES_FOR_PROBABILISTIC = 10
# The threshold of similarity, the depth of the tree, and whether digits are masked.
DRAIN_SETTINGS = list(product((0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9), (3, 4, 6), (False, True)))


def strategies(class_count):
    """Each with the classifier that guides it."""
    names = [*_STREAM, *_POOL]
    if class_count > _MOST_CLASSES_FOR_PROBABILISTIC:
        names.remove("probabilistic")  # its memory grows with the fourth power of their number
    by_doubt = ("variable uncertainty", "margin", "least confident")
    return [*((name, "Parzen") for name in names), *((name, "logistic") for name in by_doubt)]


class ActiveLearner:
    """Chooses labels by a strategy of scikit-activeml, after the first 20 records."""

    def __init__(self, strategy, classifier, budget, seed):
        self._name, self._kind, self._budget = strategy, classifier, budget
        if strategy in _STREAM:
            self._strategy = _STREAM[strategy](budget=budget, random_state=seed)
        else:
            self._strategy = _POOL[strategy](random_state=seed)
        self._credit = STARTER_LABELS
        self._X, self._y, self._codes, self._classifier = [], [], {}, None

    def teach(self, X, labels):
        self._X += list(X)
        self._y += [self._codes.setdefault(label, len(self._codes)) for label in labels]
        X = np.array(self._X, float)
        if self._kind == "Parzen":
            self._classifier = ParzenWindowClassifier(metric_dict={"gamma": 8 / _spread(X)})
        else:
            self._classifier = SklearnClassifier(_logistic(100 / _spread(X)))
        self._classifier.fit(X, self._y)

    def predict(self, X):
        if self._classifier is None:
            return np.full(len(X), None, object)
        return np.array(list(self._codes), object)[self._classifier.predict(X).astype(int)]

    def observe(self, X):
        self._credit += self._budget * len(X)
        count = min(int(self._credit), len(X))
        ask = np.zeros(len(X), bool)
        ask[self._choose(X.astype(float), count)[:count] if self._X else slice(count)] = True
        self._credit -= ask.sum()
        return Verdict(self.predict(X), np.zeros(len(X)), np.zeros(len(X), bool), ask)

    def _choose(self, X, count):
        known = {"X": np.array(self._X, float), "y": np.array(self._y, float)}
        if self._name in _POOL:
            rows = {"X": np.r_[known["X"], X], "y": np.r_[known["y"], np.full(len(X), np.nan)]}
            if isinstance(self._strategy, pool.UncertaintySampling):
                rows |= {"clf": self._classifier, "fit_clf": False}
            return self._strategy.query(**rows, batch_size=count) - len(self._X) if count else []
        given = {} if self._name == "random" else known | {"clf": self._classifier}
        chosen, utilities = self._strategy.query(X, **given, return_utilities=True)
        more = {"budget_manager_param_dict": {"utilities": utilities}}
        self._strategy.update(X, chosen, **(more if self._name == "probabilistic" else {}))
        return np.asarray(chosen, int)


def _spread(X):
    """The mean squared distance between two rows, which sets the scale of every kernel."""
    return max(2 * X.var(axis=0).sum(), 1e-9)


def _logistic(strength):
    return LogisticRegression(C=strength, max_iter=50)


def _supervised(make, X, asked, labels, holdout):
    return make(_spread(X)).fit(X[asked], labels).predict(holdout)


def _parzen(width, spread):
    return ParzenWindowClassifier(metric_dict={"gamma": width / spread}, missing_label="")


SUPERVISED = {
    name: partial(_supervised, make)
    for name, make in {
        "1-NN": lambda spread: KNeighborsClassifier(1),
        **{f"Parzen {n}": partial(_parzen, n) for n in (8, 32)},
        **{f"logistic {n}": lambda spread, n=n: _logistic(n / spread) for n in (100, 1000)},
        **{f"SVM {n}": lambda spread, n=n: SVC(C=30, gamma=n / spread) for n in (0.5, 2)},
    }.items()
}


def spreaders():
    """Label spreading over all rows of the stream, on a symmetric graph of nearest neighbours."""
    searched = {}

    def neighbours(X, holdout):
        if (key := X[:10].tobytes()) not in searched:
            search = NearestNeighbors(n_neighbors=15, algorithm="brute").fit(X)
            searched[key] = search.kneighbors_graph(), search.kneighbors(holdout, 5)[1]
        return searched[key]

    def spread(k, alpha, X, asked, labels, holdout):
        graph, nearest = neighbours(X, holdout)
        graph = graph.copy()
        graph.data.reshape(len(X), -1)[:, k:] = 0
        graph = graph.maximum(graph.T)
        names, codes = np.unique(labels, return_inverse=True)
        y = np.full(len(X), -1)
        y[asked] = codes
        model = LabelSpreading(lambda *_: graph, alpha=alpha, max_iter=60).fit(X, y)
        votes = np.nan_to_num(model.label_distributions_)[nearest].sum(axis=1)
        # Where no label arrives, the nearest one decides.
        alone = KNeighborsClassifier(1).fit(X[asked], labels).predict(holdout)
        return np.where(votes.any(axis=1), names[votes.argmax(axis=1)], alone)

    grid = product((4, 8, 15), (0.8, 0.99))
    return {f"k={k}, alpha={alpha}": partial(spread, k, alpha) for k, alpha in grid}


class Drain:
    """Flags a line that starts a template, and asks about each template as credit allows."""

    def __init__(self, similarity, depth, masked, budget):
        config = TemplateMinerConfig()
        config.drain_sim_th, config.drain_depth = similarity, depth
        config.masking_instructions = [MaskingInstruction(r"\S*\d\S*", "N")] if masked else []
        self._miner = TemplateMiner(config=config)
        self._budget, self._credit = budget, STARTER_LABELS
        self._labels, self._open = {}, {}

    def teach(self, X, labels):
        for line, label in zip(X, labels, strict=True):
            self._labels[self._open.pop(line)] = label

    def observe(self, X):
        label, novel, ask = np.full(len(X), None, object), *np.zeros((2, len(X)), bool)
        for row, line in enumerate(X):
            found = self._miner.add_log_message(str(line))
            template = found["cluster_id"]
            label[row], novel[row] = self._labels.get(template), found["cluster_size"] == 1
            self._credit += self._budget
            if self._credit >= 1 and template not in (*self._labels, *self._open.values()):
                ask[row], self._open[line] = True, template
                self._credit -= 1
        return Verdict(label, np.zeros(len(X)), novel, ask)
