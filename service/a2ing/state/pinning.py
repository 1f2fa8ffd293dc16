"""The model settings that an operator gives, against those that a model was made with."""

from typing import Any, NamedTuple

from a2ing.encoders import format_fields, parse_fields
from a2ing.learning import Learner


class Mismatch(NamedTuple):
    cause: str
    flag: str  # gives `a2ing rebuild` the wanted value


def mismatch(given: dict[str, Any], learner: Learner) -> Mismatch | None:
    pinned = learner.settings.keywords
    for name, wanted in given.items():
        if name == "fields":
            wanted = format_fields(parse_fields(wanted))
        if (found := pinned.get(name, "no such option")) == wanted:
            continue
        if not hasattr(learner.settings, name):
            name, wanted = "method_options", f"{name}={wanted}"
        cause = f"A2ING_{name.upper()} is {wanted}, but the model has {found}"
        return Mismatch(cause, f"--{name.replace('_', '-')} {wanted}")
    return None
