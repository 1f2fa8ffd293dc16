import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing.console.drawing import MAX_NODES, draw

NO_EDGES = np.empty((0, 2), np.int64)


def test_neighbours_in_the_picture_share_a_class_despite_a_stray_row():
    X, y = load_digits(return_X_y=True)
    X[0] = 1e15
    picture = draw(X[:300].astype(np.float32), y[:300].astype(str).astype(object), NO_EDGES)
    places, labels = np.array(picture.places), np.array(picture.labels)
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(len(places))
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.9


def test_a_sample_keeps_the_rare_class_and_renumbers_the_edges():
    nodes = np.random.default_rng(0).normal(size=(900, 3)).astype(np.float32)
    labels = np.array(["common"] * 898 + ["rare"] * 2, object)
    picture = draw(nodes, labels, np.array([[898, 899], [0, 897]]))
    assert (len(picture.places), picture.total) == (MAX_NODES, 900)
    assert [[picture.labels[node] for node in edge] for edge in picture.edges] == [["rare"] * 2]


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_few_or_identical_nodes_stay_inside_the_square(count):
    picture = draw(np.zeros((count, 4), np.float32), np.array(["a"] * count, object), NO_EDGES)
    assert len(picture.places) == count
    assert all(0 <= value <= 1 for place in picture.places for value in place)
