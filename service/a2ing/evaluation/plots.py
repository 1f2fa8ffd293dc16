"""Draw an experiment's results."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from a2ing.evaluation import scores
from a2ing.evaluation.experiment import mean_scores
from a2ing.evaluation.report import COLUMNS, Results
from a2ing.evaluation.stream import StreamRun

_MOST_NAMED_ARRIVALS = 30
_LONGEST_NAME = 14
_DETECTION_SCORES = ("f_novel", "f_existing", "acc1", "acc2", "false_alarms")


def plot(results: Results, title: str) -> Figure:
    """A stream's error and labels over time, or a probe's scores as bars."""
    figure = Figure(figsize=(10, 6), dpi=120, layout="constrained")
    # Classes arrive at other times with each seed, so a stream shows the first seed alone.
    streams = {name: runs[0] for name, runs in results.items() if isinstance(runs[0], StreamRun)}
    if streams:
        _draw_streams(figure, streams)
    else:
        _draw_detection(figure, results)
    figure.suptitle(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=min(len(results) + 1, 6), frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_streams(figure: Figure, runs: Mapping[str, StreamRun]) -> None:
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for method, run in runs.items():
        positions, errors = scores.error_curve(run.wrong)
        top.plot(positions, errors, label=method)
        bottom.plot(np.r_[0, positions], np.r_[0, np.cumsum(run.asked)[positions - 1]])
    truth = next(iter(runs.values())).truth
    arrivals = scores.class_arrivals(truth)
    for axes, label in ((top, "a class's first record"), (bottom, "")):
        axes.vlines(
            list(arrivals.values()),
            0,
            1,
            transform=axes.get_xaxis_transform(),
            colors="0.7",
            linestyles="dotted",
            linewidth=1,
            zorder=0,
            label=label,
        )
        axes.set_ylim(bottom=0)
    # Names at the very start, or of very many classes, would print over each other.
    late = {name: position for name, position in arrivals.items() if position > len(truth) / 50}
    if len(late) <= _MOST_NAMED_ARRIVALS:
        for name, position in late.items():
            top.text(
                position,
                1.01,
                name[:_LONGEST_NAME],
                transform=top.get_xaxis_transform(),
                rotation=90 if len(name) > 2 else 0,
                ha="center",
                va="bottom",
                fontsize=8,
                parse_math=False,
            )
    # A cold start is all mistakes, which on a linear scale would flatten everything after it.
    top.set_yscale("symlog", linthresh=1, linscale=0.4)
    top.set_yticks([0, 1, 2, 5, 10, 20, 50, 100], ["0", "1", "2", "5", "10", "20", "50", "100"])
    top.set(ylabel="Error % over the last 5% of the stream", ylim=(0, 100))
    bottom.set(xlabel="Records", ylabel="Labels used", xlim=(0, len(truth)))


def _draw_detection(figure: Figure, results: Results) -> None:
    axes = figure.subplots()
    groups = np.arange(len(_DETECTION_SCORES))
    width = 0.8 / len(results)
    for index, (method, runs) in enumerate(results.items()):
        means = mean_scores(runs)
        heights = np.array([means[score] for score in _DETECTION_SCORES], dtype=float)
        bars = axes.bar(groups - 0.4 + (index + 0.5) * width, heights, width, label=method)
        axes.bar_label(bars, fmt="%.1f", fontsize=8, padding=2)
    axes.set_xticks(groups, [COLUMNS[score][0] for score in _DETECTION_SCORES])
    axes.set_ylim(0, 105)
