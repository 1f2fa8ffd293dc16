"""Replay a stream: each record is predicted before any label for it exists."""

import math
import time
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
)
from a2ing.evaluation.labeller import Labeller
from a2ing.evaluation.layouts import StreamLayout


@dataclass(frozen=True)
class StreamRun:
    """The scores, and for each record in stream order what happened to it."""

    scores: scores.Scores
    truth: Labels
    wrong: Flags
    asked: Flags


def run_stream(
    model: Model,
    X: Features,
    y: Labels,
    layout: StreamLayout,
    *,
    batch_size: int = 1,
    delay: int = 0,
    noise: float = 0.0,
    seed: int = 0,
    reveal_all: bool = False,
    progress: Progress = no_progress,
) -> StreamRun:
    """Show `model` the stream, answer what it asks, then score it on the holdout.

    With `reveal_all` the model is not consulted: every label follows its record's prediction.
    """
    labeller = Labeller(y, delay, noise, seed)
    truth = y[layout.stream]
    predicted = np.full(len(truth), None, dtype=object)
    asked = np.full(len(truth), reveal_all)

    def teach_answers(now: float) -> None:
        rows, labels = labeller.answers(now)
        if len(rows):
            model.teach(X[rows], labels)

    labeller.ask(layout.initial, now=0)
    teach_answers(math.inf)
    progress(len(layout.initial))

    started = time.process_time()
    for batch in batches(len(truth), batch_size):
        rows = layout.stream[batch]
        if reveal_all:
            predicted[batch] = model.predict(X[rows])
        else:
            seen = model.observe(X[rows])
            predicted[batch], asked[batch] = seen.label, seen.ask
        labeller.ask(rows[asked[batch]], now=batch.stop)
        teach_answers(batch.stop)
        progress(len(rows))
    seconds = time.process_time() - started
    teach_answers(math.inf)

    wrong = predicted != truth
    measured: scores.Scores = {
        "stream_error": scores.percent(wrong),
        "labels": len(layout.initial) + int(asked.sum()),
        "label_share": scores.percent(asked),
        "rows_per_second": len(truth) / seconds if seconds else None,
    }
    if not reveal_all:
        waits = scores.records_before_first_ask(truth, asked)
        measured["records_before_first_ask"] = float(np.mean(list(waits.values())))
    if len(layout.holdout):
        measured |= _holdout_scores(model, X[layout.holdout], y[layout.holdout])
        progress(len(layout.holdout))
    return StreamRun(measured, truth, wrong, asked)


def _holdout_scores(model: Model, X: Features, y: Labels) -> scores.Scores:
    error = scores.percent(model.predict(X) != y)
    # Only `observe` reports confidence. It may learn from what it sees, so it comes last.
    seen = model.observe(X)
    return {
        "holdout_error": error,
        "calibration_error": scores.calibration_error(seen.confidence, seen.label == y),
    }
