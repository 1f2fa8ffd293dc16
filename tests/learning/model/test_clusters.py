from collections import Counter
from statistics import mode

import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing import Learner
from a2ing.storage import pack
from tests.support.blobs import WIDTH, blobs, taught


def observed(learner, X, batch):
    results = [learner.observe(X[start : start + batch]) for start in range(0, len(X), batch)]
    events = [n * batch + seen.rows[0] for n, each in enumerate(results) for seen in each.sightings]
    return np.concatenate([each.cluster for each in results]), events


def discover(learner, X, batch=50):
    """As a worker does. Returns each row's cluster, and the row of each event's first example."""
    cluster, events = [], []
    for start in range(0, len(X), batch):
        result = learner.judge(X[start : start + batch])
        learner.note_samples(X[start:][result.sampled])
        cluster += result.cluster.tolist()
        for sighting in result.sightings:
            if learner.note_sighting(sighting.cluster, X[start:][sighting.rows]):
                events.append(start + sighting.rows[0])
    return np.array(cluster), events


@pytest.mark.parametrize("batch", [1, 50, 200])
def test_two_new_classes_get_a_cluster_and_an_event_each(batch):
    X, y = blobs([0, 1, 2, 3, 4], 1000)
    cluster, events = observed(taught(), X, batch)
    assert sorted(y[events]) == [3, 4]
    (one, ones), (other, others) = (Counter(cluster[y == c]).most_common(1)[0] for c in (3, 4))
    assert 0 < min(one, other) < max(one, other) < 2**53
    assert min(ones, others) > 150
    assert np.mean(cluster[y < 3] > 0) <= 0.015


def test_two_new_digits_fall_into_a_few_pure_clusters():
    X, y = load_digits(return_X_y=True)
    rows, learner = np.random.default_rng(0).permutation(len(y)), Learner()
    train, stream = rows[:900][y[rows[:900]] < 8], rows[900:]
    learner.teach(X[train], y[train])
    cluster = discover(learner, X[stream])[0]
    members = [Counter(y[stream][cluster == number]) for number in set(cluster) - {0}]
    assert 2 <= len(members) <= 8
    assert sum(max(counts.values()) for counts in members) > 0.8 * np.count_nonzero(cluster) > 80


def test_a_stationary_stream_has_no_events():
    assert discover(taught(), blobs([0, 1, 2], 30_000)[0], 200)[1] == []


def test_endless_noise_leaves_the_state_bounded_and_the_events_few():
    learner, rng, sizes, events = taught(), np.random.default_rng(0), [], []
    for _ in range(3):
        events += discover(learner, rng.uniform(-30, 30, (5000, WIDTH)), 200)[1]
        sizes.append(len(pack(learner.state())))
    assert sizes[-1] < 1.15 * sizes[0]
    assert len(events) <= 3


def test_another_replicas_sighting_of_the_same_class_joins_the_first():
    learner = taught()
    assert learner.note_sighting(1, blobs([3], 5)[0])
    assert not learner.note_sighting(1, blobs([3], 5)[0])
    assert not learner.note_sighting(2, blobs([3], 5, seed=1)[0])
    assert learner.note_sighting(3, blobs([4], 5)[0])


def test_an_answer_retires_its_cluster_and_no_other():
    learner, (X, y) = taught(), blobs([0, 1, 2, 3, 4], 600)
    cluster = discover(learner, X)[0]
    before = Counter(learner.regions()[3])
    learner.teach(*blobs([3], 6))
    after, (named, other) = Counter(learner.regions()[3]), (mode(cluster[y == c]) for c in (3, 4))
    assert after[named] < 0.15 * before[named]
    assert after[other] > 0.9 * before[other]


def test_a_cluster_keeps_its_id_on_another_worker_and_is_announced_once():
    learner, (X, y) = taught(), blobs([0, 1, 2, 3], 1200)
    cluster, events = discover(learner, X[:600])
    later, more_events = discover(Learner.from_model_state(learner.model_state(), seed=5), X[600:])
    assert (y[events].tolist(), more_events) == ([3], [])
    assert set(later[y[600:] == 3]) - {0} == set(cluster[y[:600] == 3]) - {0} != set()


def test_a_class_that_is_two_percent_of_the_stream_is_announced_once():
    X, y = load_digits(return_X_y=True)
    rng, learner = np.random.default_rng(0), Learner(label_budget=0)
    known = rng.permutation(np.flatnonzero(y != 6))
    stream = np.r_[known[400:700], rng.permutation(np.r_[known[700:], np.flatnonzero(y == 6)[:19]])]
    learner.teach(X[known[:400]], y[known[:400]])
    assert y[stream[discover(learner, X[stream])[1]]].tolist() == [6]


def test_one_far_record_that_keeps_coming_is_announced():
    X = blobs([0, 1, 2], 600)[0]
    X[::10] = 30
    assert [row % 10 for row in discover(taught(), X)[1]] == [0]


def test_a_late_sighting_of_a_class_that_was_just_learned_is_no_news():
    learner = taught()
    learner.teach(*blobs([3], 3))
    assert not learner.note_sighting(1, blobs([3], 5)[0])


def test_a_retracted_example_leaves_the_suspected_classes():
    learner, X = taught(), blobs([3], 5)[0]
    learner.teach(X[:1], ["0"], keys=[7])
    assert learner.note_sighting(1, X)
    learner.retract([7])
    assert X[0].tobytes() not in pack(learner.model_state())
    assert X[1].tobytes() in pack(learner.model_state())


def test_a_group_that_was_answered_with_a_known_class_is_no_sighting():
    answered, X = taught(), blobs([3], 200)[0]
    answered.teach(X[:4], ["0"] * 4)
    assert discover(taught(), X[4:])[1]
    assert not discover(answered, X[4:])[1]


def test_a_burst_of_a_known_class_is_not_announced():
    X = np.r_[blobs([0, 1, 2], 2000, seed=1)[0], blobs([1], 400, seed=2)[0]]
    assert observed(taught(), X, 100)[1] == []
