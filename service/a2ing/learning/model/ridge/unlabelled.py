"""The vote of the unlabelled nodes, for as long as labels are scarce."""

import numpy as np

from a2ing.learning.arrays import Floats, Ints, blocks, evenly
from a2ing.learning.model import spreading
from a2ing.learning.model.calibration import Calibration
from a2ing.learning.model.graph import Graph
from a2ing.learning.model.ridge.kernel import Centres
from a2ing.learning.model.ridge.readout import Readout, Vote
from a2ing.learning.model.ridge.regression import LeastSquares

MAX_CENTRES = 600
RIDGE = 0.1
SHARPNESS = 12.0


def unlabelled_vote(
    graph: Graph, readout: Readout, classes: Ints, trust: Floats, room: int
) -> Vote | None:
    """Guess each node's class from the labels and the graph, and fit `room` centres to that."""
    nodes, positions = graph.nodes, graph.positions
    others, labelled = np.flatnonzero(~nodes.labelled), np.flatnonzero(nodes.labelled)
    if not len(others) or room < len(readout.boosts):
        return None
    rows = nodes.examples[labelled]
    sources = np.zeros((len(nodes), len(readout.boosts)), np.float32)
    sources[labelled, classes[rows]] = trust[rows]
    mass = spreading.spread(spreading.adjacency(nodes), sources)
    mass /= np.maximum(mass.sum(axis=0), 1e-9)  # or classes with many labels would swamp the rest
    shares = _shares(_shares(mass) ** 2)

    centres, weights = readout.labelled
    scores = shares + centres.similarity(positions).dot(weights) * readout.boosts
    guesses = Calibration(SHARPNESS).probabilities(scores)
    chosen = evenly(others, min(room, MAX_CENTRES))
    fit = LeastSquares(Centres.at(positions[chosen]), RIDGE)
    for part in blocks(len(nodes)):
        fit.add(positions[part], guesses[part], np.ones(len(guesses[part]), np.float32))
    return Vote(fit.centres, fit.weights())


def _shares(mass: Floats) -> Floats:
    shares: Floats = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-20)
    return shares
