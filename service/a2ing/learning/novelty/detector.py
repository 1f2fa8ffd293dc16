"""Flag records that are rare on their own or, during an alarm, strange in strange company."""

import zlib
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from a2ing.learning.arrays import Floats, stored
from a2ing.learning.novelty import company
from a2ing.learning.novelty.baseline import Baseline, measure
from a2ing.learning.novelty.context import CONTEXT, Context, evidence, other_than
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
RECALIBRATE_AFTER = 0.1  # the share of the examples that has changed
QUIET_SAMPLE = 1000
LEAST_QUIET_SAMPLE = 100


class NoveltyDetector(Detector):
    """Page's CUSUM test raises the alarm. A quiet stream pays for no distances between records.

    There are two baselines, and both can only err upwards: the model's, because labels are asked
    for odd records, and the stream's, because it may hold novel ones. So the lower one counts.
    """

    def __init__(self, model: "Model", buffer_size: int) -> None:
        super().__init__(model, buffer_size)
        self._no_context = self._context = Context.empty(model.width)
        self._evidence = HEAD_START
        self._alarm = False
        self._quiet: Floats = self._context.scores  # the latest scores outside any alarm
        self._unsorted = 0  # how many of them the baseline has not taken in
        self._of_model = self._baseline = Baseline(0, 0, 0, 1)
        self._stamp = [0, 0, 0]  # of the examples, when last seen
        self._space = 0
        self._changes = 0  # to the examples, since the model's baseline was taken

    def detect(self, buffer: Buffer) -> Novelty:
        self._follow(buffer.model)
        gaps, scores = measure(buffer.reading)
        baseline = self._baseline
        odds = (scores - baseline.rare) / baseline.spread
        self._watch(Context(buffer.points, gaps, scores))
        if self._alarm or self._evidence > LOOK_CLOSER:
            classifier, context = buffer.model.classifier, self._context
            positions, z = classifier.embed(context.points), baseline.standardise(context.scores)
            clues = company.gather(
                positions, context.gaps, z, len(scores), buffer.reading.closeness.shape[1]
            )
            odds = np.maximum(company.log_odds(clues), odds - BEYOND_DOUBT)
        score = special.expit(odds)
        return Novelty(score > 0.5, score, self._alarm)

    def forget(self, points: Floats) -> None:
        self._context = self._context.only(other_than(self._context.points, points))

    def state(self) -> Tree:
        return {
            "context": self._context._asdict(),
            "evidence": self._evidence,
            "alarm": self._alarm,
            "quiet": self._quiet,
            "unsorted": self._unsorted,
            "baselines": np.array([self._of_model, self._baseline], np.float64),
            "stamp": self._stamp,
            "space": self._space,
            "changes": self._changes,
        }

    def restore(self, tree: Tree) -> None:
        self._context = Context.restore(tree["context"], self._context.points.shape[1])
        self._evidence, self._alarm = float(tree["evidence"]), bool(tree["alarm"])
        self._quiet = stored(tree, "quiet", np.float32, None)
        baselines = stored(tree, "baselines", np.float64, 2, 4)
        if not (0 <= self._evidence <= MOST_EVIDENCE and baselines[:, -1].min() > 0):
            raise ValueError("the novelty test is out of range")
        self._of_model, self._baseline = (Baseline(*row) for row in baselines.tolist())
        size, classes, key = map(int, tree["stamp"])
        self._stamp = [size, classes, key]
        self._unsorted, self._space, self._changes = (
            int(tree[name]) for name in ("unsorted", "space", "changes")
        )

    def _watch(self, new: Context) -> None:
        total = self._evidence + evidence(new.scores, self._baseline)
        if total > 0:
            self._evidence = min(total, MOST_EVIDENCE)
            self._alarm = self._alarm or total > ALARM
            self._context = self._context.plus(new)
            return
        if not self._alarm:
            quiet = [self._quiet, self._context.scores, new.scores]
            self._quiet = np.concatenate(quiet, dtype=np.float32)[-QUIET_SAMPLE:]
            self._unsorted += len(self._context.scores) + len(new.scores)
            if self._unsorted >= max(LEAST_QUIET_SAMPLE, len(self._quiet) // 2):
                self._choose_baseline()
        self._evidence, self._alarm, self._context = 0.0, False, self._no_context

    def _choose_baseline(self) -> None:
        self._baseline, self._unsorted = self._of_model, 0
        if len(self._quiet) >= LEAST_QUIET_SAMPLE:
            self._baseline = min(self._baseline, Baseline.of_sample(self._quiet, caution=1))

    def _follow(self, model: "Model") -> None:
        """Catch up with the labels that came or went since the last buffer."""
        examples, classifier = model.examples, model.classifier
        stamp = [len(examples), len(examples.names), int(examples.keys[-1])]
        if stamp == self._stamp:
            return
        self._changes += max(1, abs(stamp[0] - self._stamp[0]))
        self._stamp = stamp
        space = zlib.crc32(classifier.embed(np.ones((1, model.width), np.float32)).tobytes())
        moved, self._space = space != self._space, space
        if moved or self._changes >= RECALIBRATE_AFTER * len(examples):
            # An alarm that outlasts so many labels says that the stream's baseline is out of date.
            if moved or len(self._context.scores) >= CONTEXT:
                self._quiet = self._no_context.scores
            self._of_model, self._changes = Baseline.of_model(model), 0
            self._choose_baseline()
        if len(self._context.scores) and (moved or self._alarm):
            stale = moved | (self._context.scores > self._baseline.odd)
            self._context = self._context.read_again(classifier, stale)
            left = evidence(self._context.scores, self._baseline)
            self._evidence = max(0.0, min(self._evidence, left))
