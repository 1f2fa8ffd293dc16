import numpy as np
import pytest

from a2ing import Learner


def held(values, labels, at_a_time, **options):
    learner, keys = Learner("fcm", **options), range(len(values))
    for start in range(0, len(values), at_a_time):
        part = slice(start, start + at_a_time)
        learner.teach(np.array(values)[part, None], list(labels[part]), keys[part])
    return np.array(values)[learner.model_state()["classifier"]["keys"]].tolist()


@pytest.mark.parametrize("at_a_time", [1, 6])
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("extend", [0, 10, 20, 12, 11, 21]),
        ("replace-oldest", [20, 12, 11, 21]),
        ("replace-nearest", [0, 12, 11, 21]),
    ],
)
def test_a_full_class_replaces_only_its_own_rows(strategy, expected, at_a_time):
    values, options = [0, 10, 20, 12, 11, 21], {"training_set": strategy, "class_size": 3}
    assert held(values, "aaabaa", at_a_time, **options) == expected


@pytest.mark.parametrize("at_a_time", [1, 10])
def test_at_the_cap_the_largest_class_gives_up_rows(at_a_time):
    values = held(range(10), "bbaaaaaaac", at_a_time, max_nodes=6)
    assert (len(values), values[:2], values[-2:]) == (6, [0, 1], [8, 9])


def test_extending_past_the_cap_keeps_the_rows_near_the_border():
    values = np.random.default_rng(0).uniform(-1, 1, 1000)

    def mean_depth(**options):
        return np.abs(held(values, (values > 0).astype(int), 5, max_nodes=100, **options)).mean()

    assert mean_depth() < 0.75 * mean_depth(training_set="replace-oldest")


@pytest.mark.parametrize("method", ["fcm", "kernel-fcm", "rotation-forest"])
def test_replacing_the_oldest_follows_two_classes_that_swap_places(method):
    rng = np.random.default_rng(0)
    learner = Learner(method, training_set="replace-oldest", class_size=20)
    for names in (["a", "b"], ["b", "a"]):
        for _ in range(25):
            learner.teach(rng.normal([[0, 0], [9, 9]]), names)
        assert list(learner.predict(rng.normal([[0, 0], [9, 9]] * 50))) == names * 50
