"""Now and then, look for new classes that are too small a share of the stream to raise an alarm."""

from typing import NamedTuple

import numpy as np

from a2ing.learning.classifier import Classifier
from a2ing.learning.inputs import fingerprints
from a2ing.learning.novelty import company
from a2ing.learning.novelty.baseline import Baseline
from a2ing.learning.novelty.context import CONTEXT, Context
from a2ing.storage import Tree

LIKELY = 1.5  # log odds
MOSTLY = 0.6  # of a record's company is strange: at the edge of a known class, much is ordinary
CROWD = 15  # such records in a full context
LEAST_NODES = CONTEXT // 4  # with fewer, parts of known classes are uncovered and look the same
LONGEST_PAUSE = 16 * CONTEXT


class Survey(NamedTuple):
    """Gathers a full context and counts its likely novel records. While they are many, it goes on.

    Each survey that finds nothing doubles the pause before the next.
    """

    context: Context
    due: int = CONTEXT  # records until the count
    pause: int = CONTEXT
    crowded: bool = False

    def plus(self, new: Context) -> "Survey":
        due = self.due - len(new.scores)
        context = self.context.plus(new) if due < CONTEXT else self.context
        return Survey(context, due, self.pause, self.crowded)

    def counted(self, classifier: Classifier, baseline: Baseline) -> "Survey":
        context = self.context.read_again(classifier, self.context.scores > baseline.odd)
        if _crowd(context, classifier, baseline) >= CROWD:
            return Survey(context, CONTEXT // 2, crowded=True)
        return Survey(context.emptied(), self.pause + CONTEXT, min(2 * self.pause, LONGEST_PAUSE))

    def state(self) -> Tree:
        return self._asdict() | {"context": self.context._asdict()}

    @classmethod
    def restore(cls, tree: Tree, width: int) -> "Survey":
        context = Context.restore(tree["context"], width)
        return cls(context, int(tree["due"]), int(tree["pause"]), bool(tree["crowded"]))


def _crowd(context: Context, classifier: Classifier, baseline: Baseline) -> int:
    """Count the likely novel records. Repeats count once, or they would be their own company."""
    rows = np.unique(fingerprints(context.points), return_index=True)[1]
    context = context.only(rows[np.argsort(context.scores[rows])])
    odd = int(np.count_nonzero(context.scores > baseline.odd))
    if odd < CROWD or len(classifier.nodes.classes) < LEAST_NODES:
        return 0
    clues = company.gather(context, odd, classifier, baseline)
    mostly_strange = np.exp(clues.strange_company) > MOSTLY * clues.any_company
    return int(np.count_nonzero(mostly_strange & (company.log_odds(clues) > LIKELY)))
