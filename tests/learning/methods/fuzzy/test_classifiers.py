import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing import Learner
from a2ing.errors import UnreadableState, UserError
from a2ing.learning import METRICS
from a2ing.storage import pack, unpack

METHODS = ["fcm", "kernel-fcm", "rotation-forest"]
every_method = pytest.mark.parametrize("method", METHODS)

_digits = load_digits()
_order = np.random.default_rng(0).permutation(len(_digits.data))
X, Y = _digits.data[_order], _digits.target[_order].astype(str)
REST = slice(1438, None)  # the last fifth


def taught(method, rows=1438, features=X, **options):
    learner = Learner(method, **options)
    learner.teach(features[:rows], Y[:rows], keys=np.arange(rows))
    return learner


def error(learner, features=X, rows=REST):
    return np.mean(learner.predict(features[rows]) != Y[rows])


def centroids(learner):
    nodes, labels, _ = learner.graph()
    return {label: nodes[labels == label] for label in set(labels)}


def moved(before, after):
    return {label for label in after if not np.array_equal(before.get(label), after[label])}


@every_method
@pytest.mark.parametrize("metric", METRICS)
def test_taught_four_fifths_of_the_digits_it_knows_the_rest(method, metric):
    assert error(taught(method, metric=metric)) < 0.04


@pytest.mark.parametrize("method", ["fcm", "rotation-forest"])
@pytest.mark.parametrize("distance", ["manhattan", "chebyshev"])
def test_other_distances_give_other_centroids_that_still_classify(method, distance):
    learner = taught(method, distance=distance)
    assert error(learner) < 0.06
    assert len(moved(centroids(taught(method)), centroids(learner))) == 10


def test_the_forest_beats_its_single_member():
    def mean_error(members):
        forests = [taught("rotation-forest", 400, members=members, seed=s) for s in range(5)]
        return np.mean([error(forest, rows=slice(400, None)) for forest in forests])

    assert mean_error(10) < 0.85 * mean_error(1)


@pytest.mark.parametrize("blobs", [1, 3, 5])
def test_the_kernel_method_finds_the_number_of_clusters(blobs):
    rng = np.random.default_rng(0)
    places = np.eye(8)[np.r_[np.arange(100) % blobs, 6 + np.arange(100) % 2]]
    learner = Learner("kernel-fcm")
    learner.teach(places + rng.normal(0, 0.01, places.shape), ["a"] * 100 + ["b"] * 100)
    found = centroids(learner)
    assert sorted(found["a"].argmax(axis=1)) == list(range(blobs))
    assert len(found["b"]) == 2


def test_the_number_of_clusters_can_be_fixed():
    assert taught("fcm", clusters=3).node_count == 30


@every_method
@pytest.mark.parametrize("count", [1, 30])
def test_teaching_moves_only_the_centroids_of_that_class(method, count):
    learner = taught(method, 600)
    before, rows = centroids(learner), 600 + np.flatnonzero(Y[600:] == "3")[:count]
    learner.teach(X[rows], Y[rows])
    assert moved(before, centroids(learner)) == {"3"}


@every_method
def test_retracting_and_merging_refit_only_the_classes_that_changed(method):
    learner = taught(method, 600)
    before = centroids(learner)
    learner.retract([*np.flatnonzero(Y[:600] == Y[0]), np.argmax(Y == "7")])
    learner.rename("2", "4")
    assert Y[0] not in "247"
    assert moved(before, centroids(learner)) == {"4", "7"}


def test_a_refit_starts_from_the_centroids_it_had():
    learner = taught("fcm", clusters=4)
    for key in np.flatnonzero(Y == "3")[:4]:
        before = centroids(learner)["3"]
        learner.retract([key])
    shifts = np.linalg.norm(before[:, None] - centroids(learner)["3"], axis=2).min(axis=1)
    assert 0 < shifts.max() < 1.5  # the rows lie about 20 from their centroid


@every_method
def test_a_retracted_label_stops_deciding(method):
    learner = taught(method, 600)
    odd = X[700:701] + 20
    for key in range(8):
        learner.teach(odd + key / 100, ["0" if Y[700] != "0" else "1"], keys=[10_000 + key])
    assert np.abs(learner.graph()[0]).max() > 20
    learner.retract(10_000 + np.arange(8))
    assert np.abs(learner.graph()[0]).max() <= 16.001


@every_method
@pytest.mark.parametrize("position", [0, 5, 599])
def test_one_huge_row_does_not_drag_its_class(method, position):
    features = X.copy()
    features[position] = 1e15
    learner = Learner(method)
    for rows in np.split(np.arange(600), [1, 2, 6, 20, 100, 300, 599]):
        learner.teach(features[rows], Y[rows])
    assert error(learner) < 0.06


@every_method
def test_shifted_columns_on_very_different_scales_need_no_setting(method):
    features = (X + 100) * np.geomspace(1e-3, 1e3, 64)
    assert error(taught(method, features=features), features) < 0.06


@every_method
def test_held_out_labels_expose_the_wrong_ones(method):
    learner = taught(method, 800)
    wrong = np.arange(800, 810)
    learner.teach(X[wrong], (Y[wrong].astype(int) + 5) % 10, keys=wrong)
    assert len({suspect.key for suspect in learner.suspects(15)} & set(wrong)) >= 7


@every_method
@pytest.mark.parametrize("width", [1, 2, 4, 5])
@pytest.mark.parametrize("strategy", ["extend", "replace-oldest", "replace-nearest"])
def test_random_calls_keep_the_cap_and_replay_exactly_across_restores(method, width, strategy):
    rng = np.random.default_rng(width)
    steady, restored = (
        Learner(method, max_nodes=30, training_set=strategy, class_size=6) for _ in range(2)
    )
    for _ in range(15):
        count = rng.integers(1, 25)
        rows, labels = rng.normal(size=(count, width)).round(1), rng.integers(7, size=count)
        keys, gone = rng.integers(80, size=count), rng.integers(80, size=rng.choice([0, 3, 400]))
        old, new = map(str, rng.integers(9, size=2))
        for learner in (steady, restored):
            learner.teach(rows, labels, keys)
            learner.retract(gone)
            learner.rename(old, new)
        assert pack(steady.model_state()) == pack(restored.model_state())
        assert len(steady.classes) <= steady.node_count <= min(sum(steady.classes.values()), 30)
        assert np.isfinite(steady.judge(rows).confidence).all()
        restored = Learner.from_model_state(unpack(pack(restored.model_state())))


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["centroids"].pop(),
        lambda state: state["centroids"][0].update(centres=np.zeros((10, 1, 3), np.float32)),
        lambda state: state["views"].update(rotations=None),
        lambda state: state["views"]["rotations"].update(columns=np.full((10, 64, 3), 64)),
        lambda state: state["calibration"].update(sharpness=float("nan")),
    ],
)
def test_malformed_state_is_refused(damage):
    tree = unpack(pack(taught("rotation-forest", 50).model_state()))
    damage(tree["classifier"]["own"])
    with pytest.raises(UnreadableState):
        Learner.from_model_state(tree)


@pytest.mark.parametrize(
    "option",
    [
        {"fuzzifier": 1},
        {"fuzzifier": "2"},
        {"members": 51},
        {"clusters": -1},
        {"class_size": 0},
        {"distance": "taxi"},
        {"training_set": ["extend"]},
    ],
)
def test_a_bad_option_is_refused_by_name(option):
    with pytest.raises(UserError, match=next(iter(option))):
        Learner("rotation-forest", **option)
