import numpy as np
import pytest

from a2ing.learning.methods.paper.graph import MAX_EDGE_AGE, NeuralGas
from a2ing.learning.model.thinning import survivors


def three_nodes():
    graph = NeuralGas(radius=1.0)
    for label in (0, 1, 0):
        graph.add_isolated_node(label)
    return graph


@pytest.mark.parametrize(
    ("distances", "added", "edges"),
    [([1.5, 2.0], True, []), ([0.5, 2.0], True, [[1, 3]]), ([0.5, 1.0], False, [[1, 2]])],
)
def test_the_two_nearest_distances_choose_the_update_case(distances, added, edges):
    graph = three_nodes()
    assert graph.update(0, [1, 2], distances) is added
    assert (len(graph), graph.edges().tolist()) == (3 + added, edges)


def test_the_winner_moves_to_its_own_class_and_a_neighbour_of_another_moves_away():
    graph, positions = three_nodes(), np.array([[0.0], [1.0], [9.0]])
    graph.absorb(0, 1)
    assert graph.move_winner(positions, 0, np.array([0.5]), label=0) == [0, 1]
    assert positions.ravel() == pytest.approx([0.25, 1.0025, 9])


def test_an_edge_that_is_not_renewed_is_dropped():
    graph = three_nodes()
    graph.absorb(0, 1)
    for _ in range(MAX_EDGE_AGE + 1):
        graph.absorb(0, 2)
    assert graph.edges().tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("label", "distance", "radius"), [(0, 2.0, 1.02), (1, 0.5, 0.99), (1, 2.0, 1), (0, 0.5, 1)]
)
def test_only_false_outsiders_and_false_insiders_move_the_radius(label, distance, radius):
    graph = three_nodes()
    graph.adapt_radius(label, 0, distance)
    assert graph.radius == pytest.approx(radius)


def test_dropping_a_node_renumbers_the_edges():
    graph = three_nodes()
    graph.absorb(1, 2)
    graph.absorb(0, 1)
    graph.keep(np.array([False, True, True]))
    assert (graph.classes, graph.edges().tolist()) == ([1, 0], [[0, 1]])


def test_a_cap_keeps_the_worthiest_and_the_best_of_every_class():
    kept = survivors(np.array([1, 1, 0, 0, 0, 0]), np.arange(6.0), size=3)
    assert np.flatnonzero(kept).tolist() == [1, 4, 5]
