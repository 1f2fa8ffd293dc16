"""The methods by name. They differ only in these parts."""

from typing import NamedTuple

from a2ing.learning.asking import MarginAsker
from a2ing.learning.classifier import Classifier
from a2ing.learning.fuzzy.variants import FcmClassifier, KernelFcmClassifier, RotationForest
from a2ing.learning.novelty import NoveltyDetector
from a2ing.learning.paper.asking import PaperAsker
from a2ing.learning.paper.buffer import PaperDetector
from a2ing.learning.paper.classifier import PaperClassifier
from a2ing.learning.parts import Asker, Detector
from a2ing.learning.ridge.classifier import RidgeClassifier


class Method(NamedTuple):
    classifier: type[Classifier]
    detector: type[Detector] = NoveltyDetector
    asker: type[Asker] = MarginAsker


REGISTRY = {
    "a2ing": Method(RidgeClassifier),
    "a2ing-paper": Method(PaperClassifier, PaperDetector, PaperAsker),
    "fcm": Method(FcmClassifier),
    "kernel-fcm": Method(KernelFcmClassifier),
    "rotation-forest": Method(RotationForest),
}
METHODS = tuple(REGISTRY)
