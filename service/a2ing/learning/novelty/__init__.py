"""Tell records of unknown classes from the rest. docs/novelty.md explains the method."""

from a2ing.learning.novelty.detector import NoveltyDetector

__all__ = ["NoveltyDetector"]
