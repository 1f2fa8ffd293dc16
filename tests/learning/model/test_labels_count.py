"""Every label shapes the model, in any order, and what follows from it goes when it does."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing import Learner
from a2ing.errors import UserError
from tests.support.blobs import blobs, taught

X, Y = load_digits(return_X_y=True)
ORDER = np.random.default_rng(0).permutation(len(X))
X, Y = X[ORDER].astype(np.float32), Y[ORDER].astype(str)
TRAIN, TEST = np.split(np.arange(len(Y)), [1300])


def error(learner, features=X):
    return np.mean(learner.predict(features[TEST]) != Y[TEST])


@pytest.mark.parametrize("batches", [1, 13, 130])
@pytest.mark.parametrize("rows", [TRAIN, np.argsort(Y[TRAIN])], ids=["shuffled", "sorted"])
def test_labels_past_the_centres_count_in_any_order(rows, batches):
    learner, few = Learner(max_nodes=200), Learner(max_nodes=200)
    for part in np.array_split(rows, batches):
        learner.teach(X[part], Y[part])
    few.teach(X[:200], Y[:200])
    assert (sum(learner.classes.values()), learner.node_count <= 200) == (len(rows), True)
    assert error(learner) < min(0.025, error(few) / 2)


def test_a_label_that_is_no_centre_can_be_doubted_corrected_and_retracted():
    learner, labels = Learner(max_nodes=200), Y[TRAIN].copy()
    labels[:10] = (labels[:10].astype(int) + 3) % 10
    learner.teach(X[TRAIN], labels, keys=TRAIN)
    assert sum(each.key < 10 for each in learner.suspects(12)) >= 9
    learner.relabel(range(5), Y[:5])
    learner.retract(range(5, 10))
    assert not any(each.key < 10 for each in learner.suspects(12))
    assert learner.labels() == {row: Y[row] for row in TRAIN if not 5 <= row < 10}


def test_one_answer_names_a_class_past_the_centres_and_later_labels_keep_it():
    learner = taught(size=600, max_nodes=100)
    learner.teach(*blobs([3], 1))
    for seed in range(6):
        assert set(learner.predict(blobs([3], 50)[0])) == {"3"}
        learner.teach(*blobs([0, 1, 2], 7, seed))


def test_labels_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("a2ing.learning.model.model.MAX_LABELS", 300)
    with pytest.raises(UserError, match="too many labels: this would make 301"):
        taught().teach(*blobs([0], 1))


def test_a_code_for_missing_values_in_a_fifth_of_the_rows_costs_little():
    coded, (clean, spoilt) = X[:1000].copy(), (Learner(), Learner())
    coded[np.arange(200), np.random.default_rng(0).integers(64, size=200)] = -9999
    clean.teach(X[:1000], Y[:1000])
    spoilt.teach(coded, Y[:1000])
    assert error(spoilt) <= 1.5 * error(clean) + 0.005


def test_rounding_noise_is_not_signal():
    rng, learner = np.random.default_rng(0), Learner()
    features = np.c_[X * 10 ** rng.uniform(-3, 3, 64), rng.choice([1.0, 0.99999994], len(X))]
    learner.teach(features[:600], Y[:600])
    before = error(learner, features)
    features[:, -1] = 1.001
    assert error(learner, features) <= before + 0.005 < 0.05


def test_equal_vectors_in_one_call_are_evidence_and_a_later_call_corrects_them_all():
    learner = Learner()
    learner.teach([[0, 0]] * 4 + [[9, 9]], ["ok", "ok", "ok", "fraud", "fraud"])
    assert (learner.classes, learner.predict([[0, 0]])[0]) == ({"ok": 3, "fraud": 2}, "ok")
    learner.teach([[0, 0]], ["refund"])
    assert learner.classes == {"fraud": 1, "refund": 1}


def audited(learner, features, labels, keys):
    learner.note_asks(features, ["random"] * len(keys), learner.predict(features))
    learner.teach(features, labels, keys)


def test_live_accuracy_follows_corrections_and_retractions():
    learner, (features, y) = taught(), blobs([0, 1, 2], 40)
    audited(learner, features, np.r_[(y[:4] + 1) % 3, y[4:]], range(40))
    assert learner.live_accuracy == 36 / 40
    learner.relabel([0, 1], y[:2])
    assert learner.live_accuracy == 38 / 40
    learner.retract([2, 3])
    assert learner.live_accuracy == 1


def test_drift_evidence_outlasts_other_changes_and_goes_with_the_answers_that_gave_it():
    learner, zeros = taught(), blobs([0], 58)[0]
    learner.teach(*blobs([2], 1), keys=[99])
    for key in range(8):
        audited(learner, zeros[[key]], ["1"], [key])
        if key == 2:
            assert not learner.judge(zeros[8:]).sure.any()
            learner.retract([99])
            assert not learner.judge(zeros[8:]).sure.any()
    assert set(learner.predict(zeros[8:])) == {"1"}
    learner.retract(range(8))
    result = learner.judge(zeros[8:])
    assert set(result.label) == {"0"}
    assert result.sure.mean() > 0.9
