"""Probe a taught model with a mix of known and withheld classes."""

from dataclasses import dataclass

import numpy as np

from a2ing.evaluation import scores
from a2ing.evaluation.interface import (
    Features,
    Flags,
    Labels,
    Model,
    Progress,
    batches,
    no_progress,
    teach_rows,
)
from a2ing.evaluation.labeller import Labeller
from a2ing.evaluation.layouts import DetectionLayout


@dataclass(frozen=True)
class DetectionRun:
    """The scores, and for each row of the probe what happened to it."""

    scores: scores.Scores
    flagged: Flags
    asked: Flags


def run_detection(
    model: Model,
    X: Features,
    y: Labels,
    layout: DetectionLayout,
    *,
    batch_size: int = 200,
    noise: float = 0.0,
    seed: int = 0,
    progress: Progress = no_progress,
) -> DetectionRun:
    """Teach the known classes, then judge the probe with no further label.

    Requests are answered only when the whole probe is judged. Acc2 is then the accuracy on the
    rows of the probe that the model did not ask about.
    """
    labeller = Labeller(y, delay=0, noise=noise, seed=seed)
    labeller.ask(layout.train, now=0)
    teach_rows(model, X, *labeller.answers(now=0))
    progress(len(layout.train))

    flagged, asked = np.zeros((2, len(layout.probe)), dtype=bool)
    for batch in batches(len(layout.probe), batch_size):
        seen = model.observe(X[layout.probe[batch]])
        flagged[batch], asked[batch] = seen.novel, seen.ask
        progress(batch.stop - batch.start)

    if asked.any():
        labeller.ask(layout.probe[asked], now=0)
        teach_rows(model, X, *labeller.answers(now=0))
    correct = model.predict(X[layout.probe]) == y[layout.probe]
    measured = scores.novelty_scores(flagged, layout.is_novel)
    measured |= {"acc2": scores.percent(correct[~asked]), "labels": int(asked.sum())}
    return DetectionRun(measured, flagged, asked)
