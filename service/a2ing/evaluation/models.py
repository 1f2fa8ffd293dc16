"""Build a method or a baseline from its name, such as `fcm` or `1nn:window=200`."""

from typing import Any

from a2ing.errors import UserError
from a2ing.evaluation.baselines.nearest import NearestNeighbour
from a2ing.evaluation.interface import Model
from a2ing.learning import METHODS, Learner
from a2ing.learning.settings import parse_options

_BASELINE_OPTIONS = {"1nn": {"window"}, "svm-single": {"nu"}, "svm-per-class": {"nu"}}
BASELINES = tuple(_BASELINE_OPTIONS)


def make_model(spec: str, label_budget: float = 0.1, seed: int = 0, **shared: Any) -> Model:
    """`spec` is `NAME` or `NAME:OPTION=VALUE,...`; the options are the constructor's keywords.

    `shared` are keywords for any `Learner`, which the baselines have no use for.
    """
    name, options = _parse(spec)
    if name in METHODS:
        return Learner(name, label_budget, seed, **shared | options)
    if name not in BASELINES:
        raise UserError(f"unknown method {name!r}; choose from {', '.join(METHODS + BASELINES)}")
    if unknown := options.keys() - _BASELINE_OPTIONS[name]:
        raise UserError(f"{name} has no option {min(unknown)!r}")
    if name == "1nn":
        return NearestNeighbour(label_budget, seed, **options)
    from a2ing.evaluation.baselines.svm import OneClassSvm  # scikit-learn is slow to import

    classifier = Learner("a2ing-paper", label_budget=0, seed=seed)
    return OneClassSvm(classifier, name == "svm-per-class", label_budget, seed, **options)


def _parse(spec: str) -> tuple[str, dict[str, Any]]:
    name, _, listed = spec.partition(":")
    options = parse_options(listed)
    for key in options.keys() & {"method", "label_budget", "seed"}:
        raise UserError(f"in {spec!r}, {key} is set by the experiment, not by the method")
    return name.strip(), options
