"""Classify a stream, notice new classes, and learn from as few labels as possible."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from a2ing.learning import JUNK, Learner

__all__ = ["JUNK", "Learner"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `a2ing --help` does not wait for SciPy.
    if name in __all__:
        from a2ing import learning

        return getattr(learning, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
