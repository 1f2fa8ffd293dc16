"""The default method on scikit-learn's handwritten digits and on made-up data."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs, make_classification

from a2ing import Learner
from a2ing.evaluation import layouts, run_stream

X, DIGITS = load_digits(return_X_y=True)
ORDER = np.random.default_rng(0).permutation(len(X))
X, Y = X[ORDER].astype(np.float32), DIGITS[ORDER].astype(str)


def streamed(features=X, **conditions):
    layout = layouts.evolving(Y, seed=0)
    return run_stream(Learner(), features, Y, layout, batch_size=10, **conditions).scores


def taught(features, labels):
    learner = Learner()
    learner.teach(features, labels, keys=range(len(labels)))
    return learner


def test_a_tenth_of_the_labels_gives_a_low_error_and_an_honest_confidence():
    scores = streamed()
    assert scores["holdout_error"] < 4
    assert scores["calibration_error"] < 0.05


@pytest.mark.parametrize("conditions", [{"delay": 200}, {"noise": 0.1}])
def test_late_or_wrong_answers_cost_little(conditions):
    assert streamed(**conditions)["holdout_error"] < 6.5


@pytest.mark.parametrize(
    "features",
    [X * 1e-6, X * 1e6, X + 1e5, X * 10 ** np.random.default_rng(0).uniform(-3, 3, 64)],
    ids=["tiny", "huge", "shifted", "uneven"],
)
def test_raw_features_need_no_setting(features):
    assert streamed(features)["holdout_error"] < 5.5


def test_irrelevant_features_are_played_down():
    features, labels = make_classification(
        1500, 40, n_informative=3, n_redundant=0, flip_y=0, class_sep=1.5, random_state=0
    )
    clean = features[:, np.argsort(features.std(axis=0))[-3:]]
    noisy, best = (
        np.mean(taught(rows[:500], labels[:500]).predict(rows[500:]) != labels[500:].astype(str))
        for rows in (features, clean)
    )
    assert noisy < best + 0.02


def test_a_thinly_spread_class_beside_a_tight_one_gets_its_share_of_scarce_labels():
    # Breiman's ringnorm. With this seed, asking by the graph alone leaves half of the rows wrong.
    rng = np.random.default_rng(7)
    thin = rng.random((5000, 1)) < 0.5
    noise = rng.standard_normal((5000, 20), np.float32)
    features, labels = np.where(thin, 2 * noise, noise + 0.45), thin.ravel().astype(str)
    learner, layout = Learner(label_budget=0.01, seed=7), layouts.evolving(labels, 7)
    assert run_stream(learner, features, labels, layout, batch_size=25).scores["holdout_error"] < 25


def test_wrong_labels_head_the_suspects_with_the_right_label():
    labels = Y[:600].copy()
    labels[:30] = (labels[:30].astype(int) + 3) % 10
    suspects = taught(X[:600], labels).suspects(30)
    assert sum(s.key < 30 and s.likelier == Y[s.key] for s in suspects) >= 27


def test_a_misspelt_class_does_not_take_over_a_labelled_region():
    learner = taught(X[:300], Y[:300])
    for row in range(300, 305):
        learner.teach(X[[row]], [f"{Y[row]}x"])
    taken = np.array([label.endswith("x") for label in learner.predict(X[305:])])
    assert taken[np.isin(Y[305:], Y[300:305])].mean() < 0.05


def test_one_answer_names_an_uncovered_cluster():
    features, groups = make_blobs(900, 10, centers=5, random_state=0)
    learner = taught(features[groups < 4][:300], groups[groups < 4][:300])
    learner.teach(features[groups == 4][:1], ["new"])
    assert set(learner.predict(features[groups == 4])) == {"new"}
    assert "new" not in learner.predict(features[groups < 4])


def test_asking_dies_down_once_nothing_is_uncertain_but_still_measures_accuracy():
    features, groups = make_blobs(12_000, 10, centers=5, random_state=0)
    learner, labels = Learner(), groups.astype(str)
    assert learner.live_accuracy is None
    run = run_stream(learner, features, labels, layouts.ordered(labels), batch_size=200)
    assert run.asked[6000:].mean() < 0.02
    assert learner.live_accuracy > 0.95


def test_two_classes_that_swap_labels_are_relearned():
    features, groups = make_blobs(6000, 10, centers=8, cluster_std=3, random_state=0)
    groups[3000:] = np.array([1, 0, 2, 3, 4, 5, 6, 7])[groups[3000:]]
    labels = groups.astype(str)
    run = run_stream(Learner(), features, labels, layouts.ordered(labels), batch_size=50)
    assert run.wrong[3000:3100].mean() > 0.1
    assert run.wrong[5000:].mean() < run.wrong[2000:3000].mean() + 0.02


def test_a_file_sorted_by_class_is_not_taken_for_drift():
    rows, learner = np.argsort(Y[:1000], kind="stable"), Learner()
    for batch in np.array_split(rows, 40):
        learner.teach(X[batch], Y[batch])
    assert np.mean(learner.predict(X[1000:]) != Y[1000:]) < 0.025


def test_open_requests_are_not_repeated_and_do_not_stall_asking():
    learner = taught(X[:100], Y[:100])
    first, again = (learner.judge(X[100:300]).ask for _ in range(2))
    assert (first & again).sum() <= 2
    assert learner.observe(X[300:]).ask[-600:].mean() > 0.07
