import numpy as np
import pytest
from a2ing.learning.ridge import vote as module
from a2ing.learning.ridge.vote import Vote
from scipy.spatial.distance import cdist

RNG = np.random.default_rng(0)
POSITIONS = RNG.standard_normal((300, 3), np.float32) / 2
CLASSES = (POSITIONS[:, 0] > 0) + 2 * (POSITIONS[:, 1] > 0)
RIDGES = RNG.uniform(0.03, 0.3, 300).astype(np.float32)


def grown(*stops):
    vote = Vote(3)
    for start, stop in zip((0, *stops), stops, strict=False):
        vote.extend(POSITIONS[start:stop], CLASSES[start:stop], RIDGES[start:stop])
    return vote


def solved(rows, queries):
    def kernel(points):
        return (1 + cdist(points, POSITIONS[rows], "sqeuclidean")) ** -2

    matrix = kernel(POSITIONS[rows]) + np.diag(RIDGES[rows])
    return kernel(queries) @ np.linalg.solve(matrix, np.eye(4)[CLASSES[rows]])


def scores(vote, queries):
    return vote.scores(queries, vote.closeness(queries))


def test_adding_nodes_in_batches_matches_solving_at_once():
    queries = POSITIONS[200:]
    expected = solved(np.arange(200), queries)
    assert scores(grown(1, 2, 50, 51, 200), queries) == pytest.approx(expected, abs=1e-3)


def test_held_out_scores_match_refitting_without_each_node():
    expected = [solved(np.delete(np.arange(60), row), POSITIONS[[row]])[0] for row in range(60)]
    assert grown(20, 60).held_out_scores() == pytest.approx(np.array(expected), abs=1e-3)


def test_nodes_past_one_block_bring_most_of_an_exact_solutions_gain(monkeypatch):
    exact = grown(300)
    monkeypatch.setattr(module, "BLOCK", 60)
    queries = np.random.default_rng(1).standard_normal((2000, 3), np.float32) / 2
    truth = (queries[:, 0] > 0) + 2 * (queries[:, 1] > 0)
    votes = (grown(60), grown(300), exact)
    few, many, best = (np.mean(scores(vote, queries).argmax(axis=1) != truth) for vote in votes)
    assert many < (few + best) / 2
