"""Learning from arrays. Nothing here knows of Kafka."""

from a2ing.learning.inputs import MAX_MAGNITUDE
from a2ing.learning.learner import Learner
from a2ing.learning.methods import METHODS
from a2ing.learning.results import Judgement, Request, Sighting, Suspect
from a2ing.learning.settings import METRICS, Settings

__all__ = [
    "MAX_MAGNITUDE",
    "METHODS",
    "METRICS",
    "Judgement",
    "Learner",
    "Request",
    "Settings",
    "Sighting",
    "Suspect",
]
