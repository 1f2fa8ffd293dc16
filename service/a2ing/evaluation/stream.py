"""Replay a stream: each record is predicted before any label for it exists."""

import math
import statistics
import time
from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse

from a2ing.evaluation import scores
from a2ing.evaluation.interface import (
    Features,
    Flags,
    Floats,
    Labels,
    Model,
    Observation,
    Progress,
    Rows,
    batches,
    no_progress,
    teach_rows,
)
from a2ing.evaluation.labeller import Labeller
from a2ing.evaluation.layouts import StreamLayout


@dataclass(frozen=True)
class StreamRun:
    """The scores, and for each record in stream order what happened to it.

    `automation` holds shares of the holdout, or else of the stream, and the accuracy over each.
    """

    scores: scores.Scores
    truth: Labels
    wrong: Flags
    asked: Flags
    novel: Flags
    automation: tuple[Floats, Floats] | None


class _Verdicts:
    """What a model said of each record."""

    def __init__(self, truth: Labels) -> None:
        self.truth = truth
        self.label = np.full(len(truth), None, dtype=object)
        self.confidence = np.zeros(len(truth))
        self.novel, self.asked, self.sure = np.zeros((3, len(truth)), bool)
        self.has_sure = False
        self.announced: list[str] = []

    def note(self, rows: slice, seen: Observation) -> None:
        self.label[rows], self.confidence[rows] = seen.label, seen.confidence
        self.novel[rows], self.asked[rows] = seen.novel, seen.ask
        if (sure := getattr(seen, "sure", None)) is not None:
            self.sure[rows], self.has_sure = sure, True
        for sighting in getattr(seen, "sightings", ()):
            self.announced += statistics.multimode(self.truth[rows][sighting.rows].tolist())[:1]

    @property
    def correct(self) -> Flags:
        correct: Flags = self.label == self.truth
        return correct

    def sure_scores(self) -> scores.Scores:
        return {
            "sure": scores.percent(self.sure) if self.has_sure else None,
            "sure_accuracy": scores.percent(self.correct[self.sure]),
        }

    def automation(self) -> tuple[Floats, Floats]:
        return scores.automation_curve(self.confidence - self.novel, self.correct)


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
    said = _Verdicts(y[layout.stream])
    said.asked[:] = reveal_all
    known_from: dict[str, float] = {}

    def teach_answers(now: float, due: float) -> None:
        rows, labels = labeller.answers(due)
        if len(rows):
            teach_rows(model, X, rows, labels)
            for label in labels.tolist():
                known_from.setdefault(label, now)

    labeller.ask(layout.initial, now=0)
    teach_answers(0, due=math.inf)
    progress(len(layout.initial))

    started = time.process_time()
    for batch in batches(len(layout.stream), batch_size):
        rows = layout.stream[batch]
        if reveal_all:
            said.label[batch] = model.predict(X[rows])
        else:
            said.note(batch, model.observe(X[rows]))
        labeller.ask(rows[said.asked[batch]], now=batch.stop)
        teach_answers(batch.stop, due=batch.stop)
        progress(len(rows))
    seconds = time.process_time() - started
    teach_answers(math.inf, due=math.inf)

    measured: scores.Scores = {
        "stream_error": scores.percent(~said.correct),
        "labels": len(layout.initial) + int(said.asked.sum()),
        "label_share": scores.percent(said.asked),
        "rows_per_second": len(layout.stream) / seconds if seconds else None,
    }
    automation = None
    if not reveal_all:
        measured |= _discovery_scores(said, known_from, X, y, layout)
        tested = said
        if len(layout.holdout):
            held, tested = X[layout.holdout], _Verdicts(y[layout.holdout])
            measured["holdout_error"] = scores.percent(model.predict(held) != tested.truth)
            # Only `observe` reports confidence. It may learn from what it sees, so it comes last.
            tested.note(slice(None), model.observe(held))
            calibration = scores.calibration_error(tested.confidence, tested.correct)
            measured["calibration_error"] = calibration
        measured |= tested.sure_scores()
        automation = tested.automation()
        progress(len(layout.holdout))
    return StreamRun(measured, said.truth, ~said.correct, said.asked, said.novel, automation)


def _discovery_scores(
    said: _Verdicts, known_from: dict[str, float], X: Features, y: Labels, layout: StreamLayout
) -> scores.Scores:
    waits = scores.records_before_first_ask(said.truth, said.asked)
    new_classes = sorted(waits.keys() - {*y[layout.initial].tolist()})
    wait = float(np.mean([waits[name] for name in new_classes])) if new_classes else None
    measured: scores.Scores = {"records_before_first_ask": wait}
    if len(layout.holdout):
        return measured
    taught_at = np.array([known_from.get(name, math.inf) for name in said.truth.tolist()])
    known = taught_at <= np.arange(len(taught_at))
    rows = (layout.initial, layout.stream[said.asked])
    return measured | {
        "new_flagged": scores.percent(said.novel[~known]),
        "false_alarms": scores.percent(said.novel[known]),
        "announced": scores.percent(np.isin(new_classes, said.announced)),
        "repeated_asks": scores.repeated_asks(*(_hashes(X, each) for each in rows)),
    }


def _hashes(X: Features, rows: Rows) -> list[int]:
    return [hash((row.toarray() if issparse(row) else row).tobytes()) for row in X[rows]]
