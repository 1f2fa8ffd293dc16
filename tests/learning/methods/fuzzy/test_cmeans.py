import numpy as np
import pytest
import skfuzzy
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from a2ing.learning.methods.fuzzy import cmeans
from a2ing.learning.methods.fuzzy.clustering import Clustering
from a2ing.learning.methods.fuzzy.views import Views
from a2ing.learning.model.space import Space

ROWS = load_digits().data[:300].astype(np.float32)
START = ROWS[:60].reshape(6, 10, -1).mean(axis=1) + ROWS[60:66] / 4


def reference(fuzzifier, metric, steps):
    """The centres that scikit-fuzzy reaches from START."""
    shares = skfuzzy.cmeans_predict(ROWS.T, START, fuzzifier, 0, 1, metric=metric, seed=0)[0]
    return skfuzzy.cmeans(ROWS.T, len(START), fuzzifier, 0, steps, metric=metric, init=shares)[0]


@pytest.mark.parametrize("fuzzifier", [1.1, 1.25, 2.0])
@pytest.mark.parametrize(
    ("distance", "metric"), [("euclidean", "euclidean"), ("manhattan", "cityblock")]
)
def test_refits_agree_with_scikit_fuzzy_from_the_same_start(fuzzifier, distance, metric):
    clustering = Clustering(
        Views(Space.around(ROWS)), 1, distance, lambda d: cmeans.plain_weights(d, fuzzifier)
    )
    centroids = cmeans.Centroids(START[None], np.ones((1, len(START)), np.float32))
    for refits in range(1, 6):
        centroids = clustering.refit(ROWS, centroids, len(START), 3, np.random.default_rng(0))
        # Both keep the same centres, but a refit sorts them by mass.
        apart = cdist(centroids.centres[0], reference(fuzzifier, metric, 3 * refits))
        assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 0.01
    assert cdist(centroids.centres[0], START).min() > 1


def test_every_kernel_step_lowers_the_kernel_objective():
    def objective(centres):
        gaps = 1 - np.exp(-1e-3 * cdist(ROWS, centres, "sqeuclidean"))
        return (cmeans.memberships(gaps, 1.25) ** 1.25 * gaps).sum()

    def weigh(centres):
        return cmeans.kernel_weights(cdist(ROWS, centres, "sqeuclidean"), 1.25, 1e-3)

    values = [objective(cmeans.iterate(ROWS, START, weigh, steps).centres) for steps in range(1, 9)]
    assert (np.diff(values) < 0).all()


def test_the_kernel_keeps_an_outlier_from_dragging_a_centroid():
    rows = np.array([[-0.1], [0.1], [6.0]])

    def centre(weights):
        return cmeans.iterate(rows, np.ones((1, 1)), lambda c: weights((rows - c) ** 2), 5).centres

    assert centre(lambda d: cmeans.plain_weights(d, 2)) == pytest.approx(2)
    assert centre(lambda d: cmeans.kernel_weights(d, 2, 1)) == pytest.approx(0, abs=0.01)


def test_absorbing_rows_in_parts_gives_the_mean_of_them_all():
    weights = np.random.default_rng(0).random((len(ROWS), len(START)))
    centroids = cmeans.Centroids(START, np.zeros(len(START)))
    for part in np.split(np.arange(len(ROWS)), [1, 100]):
        centroids = cmeans.absorb(centroids, ROWS[part], weights[part])
    assert centroids.centres == pytest.approx(weights.T @ ROWS / weights.sum(axis=0)[:, None])
