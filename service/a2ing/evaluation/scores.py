"""Measures of a run. Shares are percentages, and a measure that is undefined is None."""

import numpy as np

from a2ing.evaluation.interface import Flags, Floats, Labels, Rows

Scores = dict[str, float | None]

_CALIBRATION_BINS = 10


def percent(flags: Flags) -> float | None:
    return 100 * float(flags.mean()) if len(flags) else None


def calibration_error(confidence: Floats, correct: Flags) -> float | None:
    """The expected gap between confidence and accuracy, over ten bins of equal width; 0 to 1."""
    if not len(correct):
        return None
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    gaps = np.bincount(bins, weights=confidence - correct)
    return float(np.abs(gaps).sum() / len(correct))


def f_score(flagged: Flags, actual: Flags) -> float | None:
    """The harmonic mean of precision and recall."""
    if not actual.any():
        return None
    return 200 * float((flagged & actual).sum() / (flagged.sum() + actual.sum()))


def novelty_scores(flagged: Flags, is_novel: Flags) -> Scores:
    """F_N, F_E and Acc1 of Bouguelia et al., and the share of known rows flagged as novel."""
    return {
        "f_novel": f_score(flagged, is_novel),
        "f_existing": f_score(~flagged, ~is_novel),
        "acc1": percent(flagged == is_novel),
        "false_alarms": percent(flagged[~is_novel]),
    }


def class_arrivals(truth: Labels) -> dict[str, int]:
    """The position of each class's first record, in order of arrival."""
    names, first = np.unique(truth, return_index=True)
    return {str(names[index]): int(first[index]) for index in np.argsort(first)}


def records_before_first_ask(truth: Labels, asked: Flags) -> dict[str, int]:
    """For each class, how many of its records passed unasked; all of them if none was asked."""
    passed = {}
    for name in class_arrivals(truth):
        asks = asked[truth == name]
        passed[name] = int(asks.argmax()) if asks.any() else len(asks)
    return passed


def repeated_asks(taught: list[int], asked: list[int]) -> float | None:
    """The share of requests about a vector taught or asked about before. Both list hashes."""
    first = np.unique(np.array(taught + asked, np.int64), return_index=True)[1]
    return percent(~np.isin(len(taught) + np.arange(len(asked)), first))


def automation_curve(trust: Floats, correct: Flags, points: int = 100) -> tuple[Floats, Floats]:
    """Shares of the records, most trusted first, and the accuracy over each.

    Equal values are never parted, since no threshold could do that.
    """
    order = np.argsort(-trust, kind="stable")
    ends = np.flatnonzero(np.r_[np.diff(trust[order]) != 0, True]) + 1
    ends = np.unique(ends[np.searchsorted(ends, np.linspace(0, len(trust), points + 1)[1:])])
    return 100 * ends / len(trust), 100 * np.cumsum(correct[order])[ends - 1] / ends


def error_curve(wrong: Flags, points: int = 200) -> tuple[Rows, Floats]:
    """Positions along the stream, and the error over the 5% of the stream that ends at each."""
    ends = np.unique(np.linspace(0, len(wrong), points + 1).astype(np.intp))[1:]
    starts = np.maximum(ends - max(len(wrong) // 20, 1), 0)
    mistakes = np.r_[0, np.cumsum(wrong)]
    return ends, 100 * (mistakes[ends] - mistakes[starts]) / (ends - starts)
