"""Classify a stream, notice new classes, and learn from as few labels as possible."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from a2ing.learning import Learner

__all__ = ["Learner"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `a2ing --help` does not wait for SciPy.
    if name == "Learner":
        from a2ing.learning import Learner

        return Learner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
