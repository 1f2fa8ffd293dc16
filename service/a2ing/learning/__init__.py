"""Learning from arrays. Nothing here knows of Kafka."""

from a2ing.learning.inputs import MAX_MAGNITUDE
from a2ing.learning.labels import JUNK, normalise_label
from a2ing.learning.learner import Learner
from a2ing.learning.methods.registry import METHODS
from a2ing.learning.model.examples import MAX_LABELS
from a2ing.learning.model.report import ClassReport, Report
from a2ing.learning.model.snapshot import Snapshot
from a2ing.learning.results import Judgement, Request, Sighting, Suspect
from a2ing.learning.settings import METRICS, ModelSettings
from a2ing.learning.stream.explaining import Explanation, Neighbour

__all__ = [
    "JUNK",
    "MAX_LABELS",
    "MAX_MAGNITUDE",
    "METHODS",
    "METRICS",
    "ClassReport",
    "Explanation",
    "Judgement",
    "Learner",
    "ModelSettings",
    "Neighbour",
    "Report",
    "Request",
    "Sighting",
    "Snapshot",
    "Suspect",
    "normalise_label",
]
