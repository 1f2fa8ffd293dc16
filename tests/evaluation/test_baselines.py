import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from a2ing.errors import UserError
from a2ing.evaluation import Conditions, evaluate, make_model, mean_scores
from a2ing.evaluation.baselines.sampling import MarginSampler

X, DIGITS = load_digits(return_X_y=True)
X = X + np.random.default_rng(0).normal(0, 1e-3, X.shape)  # no tied distances
Y = DIGITS.astype(str)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("spec", "start"), [("1nn", 0), ("1nn:window=130", 470)])
def test_nearest_neighbour_agrees_with_scikit_learn_on_the_rows_it_keeps(spec, start, form):
    model = make_model(spec)
    for rows in np.split(np.arange(600), [1, 2, 40, 400]):
        model.teach(form(X[rows]), Y[rows])
    expected = KNeighborsClassifier(1).fit(X[start:600], Y[start:600]).predict(X[600:])
    assert list(model.predict(form(X[600:]))) == list(expected)


@pytest.mark.parametrize("budget", [0.02, 0.1, 0.5])
def test_margin_sampling_spends_its_budget_on_low_margins_and_never_exceeds_it(budget):
    margins = np.random.default_rng(0).random(5000)
    asked = MarginSampler(budget, 0).choose(margins)
    assert (np.cumsum(asked) <= 20 + budget * np.arange(1, 5001) + 1e-6).all()
    assert asked.mean() >= 0.95 * budget
    assert np.median(margins[asked]) < budget


def test_margin_sampling_with_no_budget_asks_nothing():
    assert not MarginSampler(0, 0).choose(np.zeros(100)).any()


def test_the_detectors_tell_withheld_digits_and_one_svm_per_class_beats_a_single_one():
    methods = ["1nn", "svm-single", "svm-per-class"]
    results = evaluate(X, Y, methods, Conditions("detection"), seeds=[0])
    acc1 = {method: mean_scores(runs)["acc1"] for method, runs in results.items()}
    assert acc1["1nn"] > 88
    assert acc1["svm-per-class"] > max(80, acc1["svm-single"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_svm_baseline_learns_a_stream_from_a_cold_start(form):
    results = evaluate(form(X), Y, ["svm-per-class"], Conditions(batch_size=20), seeds=[0])
    assert mean_scores(results["svm-per-class"])["holdout_error"] < 50


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("knn", "choose from a2ing"),
        ("1nn:k=3", "no option 'k'"),
        ("1nn:window=0", "window must be"),
        ("1nn:window", "OPTION=VALUE"),
        ("svm-single:nu=2", "nu must be"),
        ("a2ing:seed=3", "set by the experiment"),
    ],
)
def test_a_bad_method_is_refused_with_the_reason(spec, message):
    with pytest.raises(UserError, match=message):
        make_model(spec)
