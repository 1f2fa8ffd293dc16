"""The methods by name. They differ only in these parts."""

from a2ing.learning.methods.fuzzy.variants import FcmClassifier, KernelFcmClassifier, RotationForest
from a2ing.learning.methods.paper import asking, buffer
from a2ing.learning.methods.paper.classifier import PaperClassifier
from a2ing.learning.model.ridge.classifier import RidgeClassifier
from a2ing.learning.stream.stream import Method

REGISTRY = {
    "a2ing": Method(RidgeClassifier),
    "a2ing-paper": Method(PaperClassifier, buffer.detect, asking.choose, as_published=True),
    "fcm": Method(FcmClassifier),
    "kernel-fcm": Method(KernelFcmClassifier),
    "rotation-forest": Method(RotationForest),
}
METHODS = tuple(REGISTRY)
