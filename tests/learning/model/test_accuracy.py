"""The promise of `sure`, the report and explanations."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from a2ing import Learner
from a2ing.storage import pack
from tests.support.blobs import WIDTH, blobs, taught

X, GROUPS = make_blobs(9000, 8, centers=6, cluster_std=4.5, random_state=0)
Y = GROUPS.astype(str)


def play(learner, labels, stop):
    sure, right = [], []
    for rows in np.array_split(np.arange(stop), stop // 50):
        result = learner.observe(X[rows])
        learner.teach(X[rows][result.ask], labels[rows][result.ask])
        sure += result.sure.tolist()
        right += (result.label == labels[rows]).tolist()
    return np.array(sure), np.array(right)


@pytest.fixture(scope="module")
def streamed():
    learner = Learner()
    return learner, *play(learner, Y, 5000)


def test_the_sure_predictions_of_a_stream_keep_the_promise(streamed):
    _, sure, right = streamed
    assert right.mean() < 0.94 <= right[sure].mean()
    assert not sure[:200].any()


@pytest.mark.parametrize("target", [0.9, 0.95])
def test_the_cut_is_near_the_best_one_in_hindsight(streamed, target):
    learner = Learner.from_model_state(streamed[0].model_state(), target_accuracy=target)
    result = learner.judge(X[5000:])
    right = result.label == Y[5000:]
    running = right[np.argsort(-result.confidence)].cumsum() / np.arange(1, len(right) + 1)
    assert right[result.sure].mean() >= target - 0.01
    assert result.sure.sum() >= 0.75 * np.flatnonzero(running >= target).max()


def test_the_promise_is_back_after_two_classes_swap():
    labels = np.where(np.arange(len(Y)) < 4000, GROUPS, np.array([1, 0, 2, 3, 4, 5])[GROUPS])
    sure, right = play(Learner(), labels.astype(str), 9000)
    assert right[4000:4200][sure[4000:4200]].mean() < 0.9
    assert right[6000:][sure[6000:]].mean() >= 0.94
    assert sure[6000:].mean() > 0.3


def test_repeats_of_labelled_records_are_sure_though_every_answer_names_a_new_class():
    kinds, learner = np.random.default_rng(0).normal(size=(71, 200)), Learner(label_budget=1)
    for newest in range(70):
        rows = np.r_[np.arange(newest + 1), newest]
        asked = rows[learner.observe(kinds[rows]).ask]
        learner.teach(kinds[asked], asked)
    assert learner.observe(kinds).sure.tolist() == [True] * 70 + [False]


def test_overlapping_classes_are_not_taken_for_drift():
    rng, learner, suspected = np.random.default_rng(0), Learner(), []
    for _ in range(100):
        y = rng.integers(2, size=50)
        rows = rng.normal(size=(50, 4)) + 0.8 * y[:, None]
        asked = learner.observe(rows).ask
        learner.teach(rows[asked], y[asked])
        suspected.append(bool(learner.snapshot().fit.drifting))
    assert np.mean(suspected) < 0.1


def test_nothing_is_sure_or_reported_on_thin_evidence():
    learner = taught(size=30)
    assert not learner.observe(blobs([0, 1, 2], 300)[0]).sure.any()
    assert learner.report() is None


def test_the_report_corrects_for_labels_that_were_chosen_for_being_hard(streamed):
    learner = streamed[0]
    report, predicted, truth = learner.report(), learner.predict(X[5000:]), Y[5000:]
    assert report.low <= np.mean(predicted == truth) <= report.high < report.low + 0.12
    for each in report.classes:
        precision = np.mean(truth[predicted == each.label] == each.label)
        assert each.precision == pytest.approx(precision, abs=0.08)
    worst = report.confusions[:5]
    found = sum(np.mean((truth == actual) & (predicted == guess)) for actual, guess, _ in worst)
    assert found > sum(share for *_, share in worst) / 2
    assert report.curve[-1] == (report.labels, pytest.approx(1 - report.accuracy))


def test_an_explanation_agrees_with_the_prediction_and_changes_nothing():
    learner, rows = taught(), np.r_[blobs([1], 1)[0], np.full((1, WIDTH), 50)]
    before = pack(learner.state())
    known, far = learner.explain(rows, neighbours=2)
    assert pack(learner.state()) == before
    assert [known.confidence, far.confidence] == learner.judge(rows).confidence.tolist()
    assert (known.label, known.candidates[0][0], known.neighbours[0].label) == ("1", "1", "1")
    assert sorted(each.label for each in known.neighbours) == list("001122")
    assert learner.labels()[known.neighbours[0].key] == "1"
    assert (known.novel, known.reason.split(":")[0]) == (False, "Not novel")
    assert (far.novel, far.sure, far.reason.split(":")[0]) == (True, False, "Novel")
