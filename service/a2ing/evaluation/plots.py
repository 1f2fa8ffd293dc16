"""Draw an experiment's results."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from a2ing.evaluation import scores
from a2ing.evaluation.experiment import mean_scores
from a2ing.evaluation.report import COLUMNS, Results
from a2ing.evaluation.stream import StreamRun

_MOST_NAMED_ARRIVALS = 30
_LONGEST_NAME = 14
_DETECTION_SCORES = ("f_novel", "f_existing", "acc1", "acc2", "false_alarms")


def plot(results: Results, title: str) -> Figure:
    """A stream's error and labels over time and what can be automated, or a probe's scores."""
    figure = _new_figure()
    # Classes arrive at other times with each seed, so a stream shows the first seed alone.
    streams = {name: runs[0] for name, runs in results.items() if isinstance(runs[0], StreamRun)}
    if streams:
        _draw_streams(figure, streams)
    else:
        _draw_detection(figure, results)
    return _finished(figure, title)


def plot_budgets(by_budget: Mapping[float, Results], title: str) -> Figure:
    """Each method's error against the number of labels that it used, as means over the seeds."""
    figure = _new_figure()
    axes = figure.subplots()
    for method in next(iter(by_budget.values())):
        means = [mean_scores(by_budget[budget][method]) for budget in sorted(by_budget)]
        score = next(name for name in ("holdout_error", "stream_error", "acc2") if name in means[0])
        labels, values = np.array([[each["labels"], each[score]] for each in means], float).T
        axes.plot(labels, values, marker="o", label=method)
    axes.set(xlabel="Labels used", ylabel=COLUMNS[score][0], xlim=(0, None), ylim=(0, None))
    return _finished(figure, title)


def _new_figure() -> Figure:
    return Figure(figsize=(12, 6), dpi=120, layout="constrained")


def _finished(figure: Figure, title: str) -> Figure:
    figure.suptitle(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_streams(figure: Figure, runs: Mapping[str, StreamRun]) -> None:
    automated = next(iter(runs.values())).automation is not None
    grid = figure.add_gridspec(2, 3, height_ratios=(2, 1))
    top = figure.add_subplot(grid[0, : 2 if automated else 3])
    bottom = figure.add_subplot(grid[1, : 2 if automated else 3], sharex=top)
    if automated:
        _draw_automation(figure.add_subplot(grid[:, 2]), runs)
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


def _draw_automation(axes: Axes, runs: Mapping[str, StreamRun]) -> None:
    marked = False
    for run in runs.values():
        [line] = axes.plot(*run.automation or (), marker=".", markersize=3)
        share, accuracy = run.scores["sure"], run.scores["sure_accuracy"]
        if share is not None and accuracy is not None:
            label = "" if marked else "the sure predictions"
            axes.plot(share, accuracy, "o", color=line.get_color(), label=label)
            marked = True
    axes.set(xlabel="Automated %, most confident first", ylabel="Right % of those", xlim=(0, 101))
    axes.set_ylim(top=100.2)
    axes.grid(color="0.9")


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
