import copy

import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing import Learner
from a2ing.evaluation import layouts
from a2ing.storage import pack, unpack
from tests.support.blobs import WIDTH, blobs, taught


def flags(learner, X, batch=200):
    return np.concatenate(
        [learner.observe(X[i : i + batch]).novel for i in range(0, len(X), batch)]
    )


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    layout = layouts.detection(y, seed=0)
    learner = Learner()
    learner.teach(X[layout.train], y[layout.train])
    return learner, X[layout.probe], layout.is_novel


@pytest.mark.parametrize("batch", [200, 1])
def test_withheld_digits_are_told_from_known_ones_at_any_batch_size(digits, batch):
    learner, probe, is_novel = copy.deepcopy(digits)
    assert np.mean(flags(learner, probe, batch) == is_novel) > 0.95


def test_known_digits_alone_raise_few_false_alarms(digits):
    learner, probe, is_novel = copy.deepcopy(digits)
    assert flags(learner, probe[~is_novel]).mean() < 0.025


def test_company_raises_a_records_novelty(digits):
    learner, probe, is_novel = digits
    row, known = probe[is_novel][:1], probe[~is_novel][:199]
    alone = copy.deepcopy(learner).observe(np.r_[known, row]).novelty[-1]
    in_company = copy.deepcopy(learner).observe(np.r_[probe[-199:], row]).novelty[-1]
    assert in_company > max(alone, 0.9)


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1e-4, 0), (1, 5000)])
def test_units_do_not_matter(scale, shift):
    learner, (X, y), (probe, truth) = Learner(), blobs([0, 1, 2], 300), blobs([0, 1, 2, 3], 400)
    learner.teach(X * scale + shift, y)
    assert np.mean(flags(learner, probe * scale + shift) == (truth == 3)) > 0.97


@pytest.mark.parametrize("size", [1, 2, 6, 300])
def test_a_lone_far_record_is_novel_however_few_the_labels(size):
    result = taught(size=size).judge(np.full((1, WIDTH), 100))
    assert result.novel[0]
    assert 0.5 < result.novelty[0] <= 1


def test_a_far_record_needs_no_company_during_an_alarm():
    learner = taught()
    learner.observe(blobs([0, 3], 600)[0])
    assert learner.judge(np.full((1, WIDTH), -100)).novel[0]


def test_an_unanswered_class_stays_novel_and_an_answered_one_does_not():
    learner, (X, y) = taught(), blobs([0, 1, 2, 3], 20_000)
    learner.observe(blobs([0, 1, 2], 2000)[0])
    assert flags(learner, X)[-1000:][y[-1000:] == 3].mean() > 0.95
    learner.teach(*blobs([3], 100))
    assert flags(learner, blobs([0, 1, 2, 3], 200)[0]).mean() < 0.1


def test_a_class_is_noticed_though_only_odd_records_were_ever_labelled():
    X, y = load_digits(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))
    before, after = rows[:1400][y[rows[:1400]] < 7], rows[1400:]
    learner = Learner()
    for part in np.array_split(before, 40):
        if len(asked := part[learner.observe(X[part]).ask]):
            learner.teach(X[asked], y[asked])
    novel = flags(learner, X[after], 50)
    assert novel[y[after] >= 7].mean() > 0.7
    assert novel[y[after] < 7].mean() < 0.15


def test_labels_sorted_by_class_beyond_the_cap_cause_no_alarm():
    X, y = blobs([0, 1, 2], 6000)
    X[y == 2] = 8 * np.eye(WIDTH)[2] + (X[y == 2] - 8 * np.eye(WIDTH)[2]) / 3
    learner, order = Learner(max_nodes=1000), np.argsort(y[:2400], kind="stable")
    learner.teach(X[order], y[order])
    assert flags(learner, X[2400:]).mean() < 0.05


def test_repeats_of_taught_records_are_known_and_others_are_not():
    X, y = blobs([0, 1, 2], 9)
    learner = Learner()
    learner.teach(np.tile(X, (30, 1)), np.tile(y, 30), keys=np.arange(270))
    assert not flags(learner, np.tile(X, (200, 1))).any()
    assert flags(learner, blobs([3], 20)[0]).all()


@pytest.mark.parametrize("batch", [1, 70])
@pytest.mark.parametrize("stop", [30, 350, 700])
def test_a_saved_or_rolled_back_stream_carries_on_exactly(batch, stop):
    X = np.r_[blobs([0, 1, 2], 400)[0], blobs([0, 1, 2, 3], 500)[0]]
    learner = taught()
    flags(learner, X[:stop], batch)
    learner.teach(*blobs([0, 1], 4))
    loaded, mark = Learner.from_state(unpack(pack(learner.state()))), learner.mark()
    first = learner.judge(X[stop:])
    learner.rollback(mark)
    for again in (learner.judge(X[stop:]), loaded.judge(X[stop:])):
        assert np.array_equal(again.novelty, first.novelty)
        assert np.array_equal(again.cluster, first.cluster)


@pytest.mark.parametrize("classes", [[0, 1, 2], [3]], ids=["known", "novel"])
def test_a_retracted_record_leaves_the_graph(classes):
    learner, X = taught(), blobs(classes, 150)[0]
    learner.observe(X)
    assert X[-1].tobytes() in pack(learner.state())
    learner.teach(X[-1:], ["secret"], keys=[7])
    learner.retract([7])
    assert X[-1].tobytes() not in pack(learner.state())


def test_the_callers_array_is_not_kept():
    learner, X = taught(), blobs([0, 1, 2], 30)[0]
    learner.observe(X)
    before = pack(learner.state())
    X[:] = 0
    assert pack(learner.state()) == before


def test_a_tight_class_that_is_odd_but_never_rare_is_found():
    learner, (X, _) = taught(size=900), blobs([0, 1, 2], 3000)
    spot = X[np.argsort(copy.deepcopy(learner).judge(X[:200]).novelty)[-11]]
    is_novel = np.arange(len(X)) % 30 == 0
    X[is_novel] = spot + np.random.default_rng(0).normal(0, 0.05, (is_novel.sum(), WIDTH))
    novel = flags(learner, X)
    assert novel[1000:][is_novel[1000:]].mean() > 0.8
    assert novel[~is_novel].mean() < 0.03


def test_a_batch_of_known_records_sent_again_and_again_stays_known():
    assert flags(taught(size=900), np.tile(blobs([0, 1, 2], 200)[0], (60, 1))).mean() < 0.025


def test_a_backlog_is_flagged_before_any_of_it_reaches_the_graph(digits):
    learner, probe, is_novel = copy.deepcopy(digits)
    assert np.mean(learner.judge(probe).novel == is_novel) > 0.9


@pytest.mark.parametrize("method", ["a2ing", "fcm", "kernel-fcm", "rotation-forest"])
@pytest.mark.parametrize("repeated", [slice(None), slice(1)], ids=["all taught rows", "one"])
def test_replaying_taught_rows_does_not_make_the_rest_novel(method, repeated):
    learner = taught(method=method, label_budget=0)
    replay = np.resize(learner.examples()[1][repeated], (3000, WIDTH))
    assert not flags(learner, replay).any()
    assert flags(learner, blobs([0, 1, 2], 1000)[0]).mean() < 0.03
    X, y = blobs([0, 1, 2, 3], 400)
    assert flags(learner, X)[y == 3].mean() > 0.9


def test_answers_show_that_a_moving_class_is_not_a_new_one():
    X, y = blobs([0, 1, 2], 4000)
    X[:, -1] += np.arange(len(X)) / 40
    answered, silent, flagged = taught(), taught(label_budget=0), []
    for rows in np.array_split(np.arange(len(X)), 100):
        result = answered.observe(X[rows])
        answered.teach(X[rows][result.ask], y[rows][result.ask])
        flagged.append(result.novel.mean())
    assert flags(silent, X)[-1000:].mean() > 0.5
    assert np.mean(flagged[-25:]) < 0.05
