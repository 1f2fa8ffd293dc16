import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing import JUNK, Learner
from a2ing.evaluation import layouts, run_stream
from tests.support.blobs import WIDTH, blobs, taught


def requests(learner, X, answer, batch=20):
    """Return (row, reason) of every request. `answer` gets each batch's rows that were asked."""
    asked = []
    for start in range(0, len(X), batch):
        found = learner.observe(X[start : start + batch]).requests
        asked += [(start + request.row, request.reason) for request in found]
        answer(np.array([start + request.row for request in found], int))
    return asked


@pytest.mark.parametrize("method", ["a2ing", "fcm", "kernel-fcm", "rotation-forest"])
def test_five_distinct_vectors_take_five_requests_and_are_not_novel(method):
    y = np.random.default_rng(0).integers(5, size=1500)
    X, learner = np.eye(5)[y], Learner(method)
    asked = requests(learner, X, lambda rows: learner.teach(X[rows], y[rows], keys=rows))
    assert sorted(y[[row for row, reason in asked if reason != "random"]]) == [0, 1, 2, 3, 4]
    assert not learner.observe(X).novel.any()


@pytest.mark.parametrize("fate", ["open", "skipped", "expired"])
def test_a_record_that_keeps_coming_is_asked_about_again_only_if_its_request_expired(fate):
    learner, X = taught(), blobs([0, 1, 2], 600)[0]
    X[::20] = 30
    close = {"open": len, "skipped": learner.note_skips, "expired": learner.withdraw_asks}[fate]
    times = sum(row % 20 == 0 for row, _ in requests(learner, X, lambda rows: close(X[rows])))
    assert times > 10 if fate == "expired" else times == 1


def test_a_suspected_class_outbids_a_full_queue_once():
    learner, (X, y) = taught(), blobs([0, 1, 2, 3], 200)
    learner.note_samples(X)
    assert not learner.judge(X, slots=0).requests
    (request,) = learner.judge(X, slots=0, outbid=1.0).requests
    assert (y[request.row], request.value > 1) == (3, True)
    assert not learner.judge(X, slots=0, outbid=1.0).requests


def test_an_advance_is_paid_back():
    learner, X = Learner(), blobs([0, 1, 2], 400)[0]
    learner.reset_credit(20)
    assert learner.judge(X[:200]).ask.sum() == 20
    assert learner.judge(X[200:]).ask.sum() == 20


def test_junk_soon_stops_taking_requests():
    X, y = blobs([0, 1, 2, 3], 3000)
    X[y == 3, WIDTH // 2 :] *= 3
    labels = np.where(y == 3, np.array(JUNK, object), y)
    learner = taught()
    asked = requests(learner, X, lambda rows: learner.teach(X[rows], labels[rows]))
    assert sum(y[row] == 3 and reason != "random" for row, reason in asked if row > 500) < 10
    assert np.mean(learner.observe(X[-500:]).junk == (y[-500:] == 3)) > 0.98


def test_the_stream_makes_a_few_labels_go_further():
    X, y = load_digits(return_X_y=True)
    labels, errors = y.astype(str), []
    for seed in range(3):
        layout, learner = layouts.evolving(labels, seed), Learner(label_budget=0.02, seed=seed)
        run_stream(learner, X, labels, layout, batch_size=25)
        alone = Learner()
        alone.teach(*learner.examples()[1:])
        rows = layout.holdout
        errors.append([np.mean(each.predict(X[rows]) != labels[rows]) for each in (learner, alone)])
    with_graph, without = np.mean(errors, axis=0)
    assert with_graph < min(0.06, 0.7 * without)
