import numpy as np
import pytest
from sklearn.datasets import load_digits

from a2ing.console.drawing import lay_out, sample


def test_neighbours_in_the_picture_share_a_class_despite_a_stray_row():
    X, y = load_digits(return_X_y=True)
    X[0] = 1e15
    places, labels = lay_out(X[:300].astype(np.float32)), y[:300]
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(len(places))
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.9


def test_a_sample_keeps_the_rare_class():
    assert sample(["common"] * 898 + ["rare"] * 2, 5).tolist() == [0, 1, 2, 898, 899]


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_few_or_identical_nodes_stay_inside_the_square(count):
    places = lay_out(np.zeros((count, 4), np.float32))
    assert places.shape == (count, 2)
    assert ((places >= 0) & (places <= 1)).all()
