"""Flag records that are rare on their own or, during an alarm, strange in strange company."""

import zlib
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np
import scipy

from a2ing.learning.arrays import Floats
from a2ing.learning.novelty import company
from a2ing.learning.novelty.baseline import Baseline, measure
from a2ing.learning.novelty.context import Context, evidence
from a2ing.learning.novelty.history import LEAST, History
from a2ing.learning.novelty.survey import Survey
from a2ing.learning.parts import Buffer, Detector, Novelty
from a2ing.storage import Tree

if TYPE_CHECKING:
    from a2ing.learning.model import Model

# Levels of evidence, which is in log odds.
LOOK_CLOSER = 3.0
HEAD_START = 4.0  # nothing says that a new stream is like what the model was taught
ALARM = 7.0
MOST_EVIDENCE = 14.0  # so that an alarm ends about 300 records after its cause
BEYOND_DOUBT = 2.0  # in spreads past the rare mark: such a record needs no company
WITHOUT_ALARM = 0.75  # taken off the log odds when only a survey has found novelty
SURE = 0.85  # records that score lower would make clusters impure
RECALIBRATE_AFTER = 0.1  # the share of the examples that has changed
MOST_CHANGES = 100
RECORDS_PER_LABEL = 10  # of an alarm, that each new label lets into the history


class NoveltyDetector(Detector):
    """Page's CUSUM test raises the alarm. A quiet stream pays for no distances between records.

    There are two baselines, and both can only err upwards: the model's, because labels are asked
    for odd records, and the stream's, because it may hold novel ones. So the lower one counts.
    """

    def __init__(self, model: "Model", buffer_size: int) -> None:
        super().__init__(model, buffer_size)
        self._context = Context.empty(model.width)
        self._survey = Survey(self._context)
        self._evidence = HEAD_START
        self._alarm = False
        self._history = History(self._context.points, self._context.scores)
        self._admitted = 0  # how many records of this alarm may still enter the history
        self._of_model = self._baseline = Baseline(np.zeros(3, np.float32), 1.0)
        self._stamp = [0, 0, 0]  # of the examples, when last seen
        self._space = 0
        self._changes = 0  # to the examples, since the model's baseline was taken

    def detect(self, buffer: Buffer) -> Novelty:
        self._follow(buffer.model)
        classifier, baseline = buffer.model.classifier, self._baseline
        new = Context(buffer.points, *measure(buffer.reading))
        self._watch(new)
        self._survey = self._survey.plus(new)
        if self._survey.due <= 0:
            self._survey = self._survey.counted(classifier, baseline)
        alert = self._alarm or self._survey.crowded
        self._remember(new, alert)

        odds = (new.scores - baseline.rare) / baseline.spread
        if alert or self._evidence > LOOK_CLOSER:
            surveyed = alert and not self._alarm
            context = self._survey.context if surveyed else self._context
            in_company = company.log_odds(company.gather(context, len(odds), classifier, baseline))
            odds = np.maximum(in_company - WITHOUT_ALARM * surveyed, odds - BEYOND_DOUBT)
        score = scipy.special.expit(odds)
        return Novelty(score > 0.5, score, alert, SURE)

    def forget(self, points: Floats) -> None:
        self._context = self._context.without(points)
        self._survey = self._survey._replace(context=self._survey.context.without(points))
        self._history = self._history.without(points)

    def state(self) -> Tree:
        return {
            "context": self._context._asdict(),
            "evidence": self._evidence,
            "alarm": self._alarm,
            "history": self._history.state(),
            "admitted": self._admitted,
            "survey": self._survey.state(),
            "of_model": self._of_model._asdict(),
            "baseline": self._baseline._asdict(),
            "stamp": self._stamp,
            "space": self._space,
            "changes": self._changes,
        }

    def restore(self, tree: Tree) -> None:
        width = self._context.points.shape[1]
        self._context = Context.restore(tree["context"], width)
        self._history = History.restore(tree["history"], width)
        self._survey = Survey.restore(tree["survey"], width)
        self._of_model = Baseline.restore(tree["of_model"])
        self._baseline = Baseline.restore(tree["baseline"])
        self._evidence, self._alarm = float(tree["evidence"]), bool(tree["alarm"])
        if not 0 <= self._evidence <= MOST_EVIDENCE:
            raise ValueError("the evidence of novelty is out of range")
        size, classes, key = map(int, tree["stamp"])
        self._stamp = [size, classes, key]
        self._admitted, self._space, self._changes = (
            int(tree[name]) for name in ("admitted", "space", "changes")
        )

    def _watch(self, new: Context) -> None:
        total = self._evidence + evidence(new.scores, self._baseline)
        if total > 0:
            self._evidence = min(total, MOST_EVIDENCE)
            self._alarm = self._alarm or total > ALARM
            self._context = self._context.plus(new)
        else:
            self._evidence, self._alarm, self._context = 0.0, False, self._context.emptied()

    def _remember(self, new: Context, alert: bool) -> None:
        """An alert's records become normal only as fast as labels come to explain them."""
        count = min(len(new.scores), self._admitted) if alert else len(new.scores)
        self._admitted = self._admitted - count if alert else 0
        self._history = self._history.plus(new.points[:count], new.scores[:count])
        if self._history.arrived >= LEAST:
            self._settle(self._history.joined())

    def _settle(self, history: History) -> None:
        self._history = history
        self._baseline = min(
            self._of_model, history.baseline() or self._of_model, key=attrgetter("odd")
        )

    def _follow(self, model: "Model") -> None:
        """Catch up with the labels that came or went since the last buffer."""
        examples, classifier = model.examples, model.classifier
        stamp = [len(examples), len(examples.names), int(examples.keys[-1])]
        if stamp == self._stamp:
            return
        changes = min(max(1, abs(stamp[0] - self._stamp[0])), MOST_CHANGES)
        self._changes += changes
        self._admitted += RECORDS_PER_LABEL * changes * (self._alarm or self._survey.crowded)
        self._stamp = stamp
        # Scores from before the classifier changed its space cannot be compared with new ones.
        space = zlib.crc32(classifier.embed(np.ones((1, model.width), np.float32)).tobytes())
        moved, self._space = space != self._space, space
        if moved or self._changes >= min(RECALIBRATE_AFTER * len(examples), MOST_CHANGES):
            self._of_model, self._changes = Baseline.of_model(model), 0
            self._settle(self._history.read_again(model))
        if moved:
            self._survey = Survey(self._context.emptied())
        elif self._survey.crowded:
            self._survey = self._survey.counted(classifier, self._baseline)
        if len(self._context.scores) and (moved or self._alarm):
            stale = moved | (self._context.scores > self._baseline.odd)
            self._context = self._context.read_again(classifier, stale)
            left = evidence(self._context.scores, self._baseline)
            self._evidence = max(0.0, min(self._evidence, left))
