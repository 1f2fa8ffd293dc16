"""Tell records of unknown classes from the rest."""

from a2ing.learning.arrays import distances
from a2ing.learning.parts import Buffer, Detector, Novelty


class NoveltyDetector(Detector):
    def detect(self, buffer: Buffer) -> Novelty:
        gap = distances(buffer.reading.closeness.max(axis=1))
        score = gap / (gap + buffer.model.classifier.radius + 1e-12)
        return Novelty(score > 0.5, score)
