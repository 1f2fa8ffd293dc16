"""The settings that are pinned in a model's state."""

import json
from dataclasses import asdict, dataclass, field
from numbers import Integral, Real
from typing import Any

from a2ing.errors import UserError

METRICS = ("euclidean", "cosine", "shared-neighbours")
MAX_DIMENSION = 2**31 - 1


@dataclass(frozen=True)
class ModelSettings:
    method: str
    dimension: int | None
    max_nodes: int
    max_classes: int
    metric: str
    seed: int
    options: dict[str, Any] = field(default_factory=dict)  # the method's own, defaults filled in
    encoder: str = "vector"
    fields: str | None = None
    encoder_digest: str = ""

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise UserError(f"unknown metric {self.metric!r}; choose from {', '.join(METRICS)}")
        if self.dimension is not None:
            check_integer("dimension", self.dimension, 1, MAX_DIMENSION)
        check_integer("max_nodes", self.max_nodes, 2)
        check_integer("max_classes", self.max_classes, 1)
        check_integer("seed", self.seed, 0)

    @property
    def keywords(self) -> dict[str, Any]:
        """The arguments that make a `Learner` with these settings."""
        own = asdict(self)
        options: dict[str, Any] = own.pop("options")
        return options | own


def parse_options(text: str) -> dict[str, Any]:
    """Read `OPTION=VALUE,...`. A value that is not JSON is text."""
    options = {}
    for item in filter(None, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise UserError(f"in {text!r}, write each option as OPTION=VALUE")
        try:
            options[key] = json.loads(value)
        except ValueError:
            options[key] = value
    return options


def check_share(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise UserError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def check_integer(name: str, value: object, least: int, most: int = 2**64 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UserError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > most:
        raise UserError(f"{name} must be at most {most}, not {value!r}")
    return int(value)
