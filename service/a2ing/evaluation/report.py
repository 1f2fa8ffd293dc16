"""An experiment's results as a Markdown table and as JSON."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from a2ing.evaluation import scores
from a2ing.evaluation.experiment import Conditions, Run, defined_values, mean_scores
from a2ing.evaluation.stream import StreamRun

Results = Mapping[str, Sequence[Run]]

# score: (heading, number format), in the order shown
COLUMNS = {
    "stream_error": ("Stream error %", ".2f"),
    "holdout_error": ("Holdout error %", ".2f"),
    "f_novel": ("F_N %", ".1f"),
    "f_existing": ("F_E %", ".1f"),
    "acc1": ("Acc1 %", ".1f"),
    "acc2": ("Acc2 %", ".1f"),
    "sure": ("Sure %", ".1f"),
    "sure_accuracy": ("Right if sure %", ".1f"),
    "new_flagged": ("New flagged %", ".1f"),
    "announced": ("Announced %", ".0f"),
    "false_alarms": ("False alarms %", ".1f"),
    "labels": ("Labels", ",.0f"),
    "repeated_asks": ("Asked again %", ".1f"),
    "calibration_error": ("Calibration", ".3f"),
    "records_before_first_ask": ("First ask", ".1f"),
    "rows_per_second": ("Rows/s", ",.0f"),
}
_SHOWN_WITH_SPREAD = ("stream_error", "holdout_error", "acc1")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Pad the cells so that the table also reads well in a terminal."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = (
        [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)]
        for first, *rest in lines
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def score_table(results: Results) -> str:
    """One row per method: means over the seeds, the main ones with their standard deviation."""
    runs = [run for each in results.values() for run in each]
    shown = [score for score in COLUMNS if any(run.scores.get(score) is not None for run in runs)]
    return markdown_table(
        ["Method", *(COLUMNS[score][0] for score in shown)],
        ([method, *(_cell(runs, score) for score in shown)] for method, runs in results.items()),
    )


def as_document(results: Results, conditions: Conditions, seeds: Sequence[int]) -> dict[str, Any]:
    """Everything measured, as values that JSON can hold."""
    return {
        "conditions": dataclasses.asdict(conditions) | {"batch_size": conditions.rows_at_a_time},
        "methods": {
            method: {
                "mean": mean_scores(runs),
                "runs": [_run_document(run, seed) for run, seed in zip(runs, seeds, strict=True)],
            }
            for method, runs in results.items()
        },
    }


def _cell(runs: Sequence[Run], score: str) -> str:
    values, style = defined_values(runs, score), COLUMNS[score][1]
    if not values:
        return "-"
    if len(values) > 1 and score in _SHOWN_WITH_SPREAD:
        return f"{np.mean(values):{style}} ± {np.std(values, ddof=1):{style}}"
    return f"{np.mean(values):{style}}"


def _run_document(run: Run, seed: int) -> dict[str, Any]:
    document: dict[str, Any] = {"seed": seed, **run.scores}
    if isinstance(run, StreamRun):
        waits = scores.records_before_first_ask(run.truth, run.asked)
        document["classes"] = {
            name: {"arrives_at": position, "records_before_first_ask": waits[name]}
            for name, position in scores.class_arrivals(run.truth).items()
        }
        positions, errors = scores.error_curve(run.wrong)
        document["curve"] = {
            "records": positions.tolist(),
            "error": errors.round(3).tolist(),
            "labels": np.cumsum(run.asked)[positions - 1].tolist(),
        }
        if run.automation:
            shares, accuracies = (values.round(3).tolist() for values in run.automation)
            document["automation"] = {"share": shares, "accuracy": accuracies}
    return document
