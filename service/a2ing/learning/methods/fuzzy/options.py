"""The options of the centroid methods. Each method offers some, and gets defaults for the rest."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from a2ing.errors import UserError
from a2ing.learning.methods.fuzzy.clustering import DISTANCES
from a2ing.learning.methods.fuzzy.training_set import STRATEGIES
from a2ing.learning.settings import check_integer

MAX_MEMBERS = 50


@dataclass(frozen=True)
class Options:
    training_set: str = "extend"
    class_size: int = 100  # rows per class, for the strategies that replace
    fuzzifier: float = 1.25  # the paper's 2 collapses a class's centroids in many dimensions
    distance: str = "euclidean"
    clusters: int = 0  # per class; 0 follows the number of rows
    members: int = 1  # 0 follows the number of features


def offer(*names: str) -> dict[str, Any]:
    """The options that every method has, and `names`, with their defaults."""
    shared = ("training_set", "class_size", "fuzzifier")
    return {name: getattr(Options, name) for name in (*shared, *names)}


def usual_members(width: int) -> int:
    """Ten, but fewer past 1,024 features: time and memory grow with members x features."""
    return int(np.clip(10_240 // width, 3, 10))


def check_options(given: dict[str, Any]) -> Options:
    options = Options(**given)
    _check_choice("training_set", options.training_set, STRATEGIES)
    _check_choice("distance", options.distance, DISTANCES)
    if not (isinstance(options.fuzzifier, Real) and 1.01 <= options.fuzzifier <= 4):
        raise UserError(f"fuzzifier must be a number from 1.01 to 4, not {options.fuzzifier!r}")
    return Options(
        options.training_set,
        check_integer("class_size", options.class_size, 1, 2**31),
        float(options.fuzzifier),
        options.distance,
        check_integer("clusters", options.clusters, 0, 2**31),
        check_integer("members", options.members, 0, MAX_MEMBERS),
    )


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UserError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
