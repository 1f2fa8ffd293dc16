"""Measure methods on labelled data.

`evaluate` runs named methods over seeds. `run_stream` and `run_detection` run one model, which
you can inspect afterwards, on one layout.
"""

from a2ing.evaluation import layouts
from a2ing.evaluation.detection import run_detection
from a2ing.evaluation.experiment import LAYOUTS, Conditions, evaluate, mean_scores
from a2ing.evaluation.models import BASELINES, make_model
from a2ing.evaluation.report import markdown_table, score_table
from a2ing.evaluation.stream import run_stream

__all__ = [
    "BASELINES",
    "LAYOUTS",
    "Conditions",
    "evaluate",
    "layouts",
    "make_model",
    "markdown_table",
    "mean_scores",
    "run_detection",
    "run_stream",
    "score_table",
]
