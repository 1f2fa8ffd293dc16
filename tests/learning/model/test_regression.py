import numpy as np
import pytest
from scipy.spatial.distance import cdist

from a2ing.learning.model.ridge.kernel import Centres
from a2ing.learning.model.ridge.regression import KernelRidge, LeastSquares

RNG = np.random.default_rng(0)
POSITIONS = RNG.standard_normal((300, 3), np.float32) / 2
CLASSES = (POSITIONS[:, 0] > 0) + 2 * (POSITIONS[:, 1] > 0)
RIDGES = RNG.uniform(0.03, 0.3, 300).astype(np.float32)


def grown(*stops):
    vote = KernelRidge(3)
    for start, stop in zip((0, *stops), stops, strict=False):
        vote.extend(POSITIONS[start:stop], CLASSES[start:stop], RIDGES[start:stop])
    return vote


def solved(rows, queries):
    def kernel(points):
        return (1 + cdist(points, POSITIONS[rows], "sqeuclidean")) ** -2

    matrix = kernel(POSITIONS[rows]) + np.diag(RIDGES[rows])
    return kernel(queries) @ np.linalg.solve(matrix, np.eye(4)[CLASSES[rows]])


def scores(vote, queries):
    return vote.centres.similarity(queries) @ vote.weights


def test_adding_nodes_in_batches_matches_solving_at_once():
    queries = POSITIONS[200:]
    expected = solved(np.arange(200), queries)
    assert scores(grown(1, 2, 50, 51, 200), queries) == pytest.approx(expected, abs=1e-3)


def test_held_out_scores_match_refitting_without_each_node():
    expected = [solved(np.delete(np.arange(60), row), POSITIONS[[row]])[0] for row in range(60)]
    assert grown(20, 60).held_out_scores() == pytest.approx(np.array(expected), abs=1e-3)


def summed(rows, centres=range(40)):
    fit = LeastSquares(Centres.at(POSITIONS[centres]))
    for part in np.array_split(rows, 3):
        fit.add(POSITIONS[part], np.eye(4)[CLASSES[part]], 0.03 / RIDGES[part])
    return fit


def test_least_squares_on_every_row_as_a_centre_is_the_exact_regression():
    fit, queries = summed(np.arange(40)), POSITIONS[200:]
    fitted = fit.centres.similarity(queries) @ fit.weights()
    assert fitted == pytest.approx(solved(np.arange(40), queries), abs=0.05)


def test_least_squares_ignores_the_order_of_the_rows():
    rows = np.arange(200)
    assert summed(rows[::-1]).weights() == pytest.approx(summed(rows).weights(), abs=1e-3)


@pytest.mark.parametrize(("row", "centre"), [(77, -1), (7, 7)])
def test_least_squares_holds_out_a_row_and_the_centre_that_it_is(row, centre):
    fit, position = summed(np.arange(200)), POSITIONS[[row]]
    own = np.eye(4)[CLASSES[[row]]], 0.03 / RIDGES[[row]], np.array([centre]), fit.weights()
    without = summed(np.setdiff1d(range(200), row), np.setdiff1d(range(40), row))
    expected = without.centres.similarity(position) @ without.weights()
    assert fit.held_out_scores(position, *own) == pytest.approx(expected, abs=1e-3)
