import numpy as np
import pytest

from a2ing.learning.nearest import nearest


@pytest.mark.parametrize("count", [0, 1, 3, 7, 20])
def test_nearest_agrees_with_a_sort_and_leaves_its_input_alone(count):
    close = -np.random.default_rng(count).random((5, 7), np.float32)
    before = close.copy()
    columns, values = nearest(close, count)
    assert np.array_equal(columns, np.argsort(-close)[:, :count])
    assert np.array_equal(values, -np.sort(-close)[:, :count])
    assert np.array_equal(close, before)
