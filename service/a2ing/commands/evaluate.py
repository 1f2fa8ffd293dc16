"""`a2ing evaluate`: measure methods on a labelled file before deploying one."""

import json
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from a2ing.commands.file_options import encoder_option, fields_option, file_options, new_layout
from a2ing.errors import UserError
from a2ing.evaluation import BASELINES, LAYOUTS, Conditions, evaluate, make_model, score_table
from a2ing.evaluation.report import as_document
from a2ing.files import Source, read_labelled
from a2ing.learning import METHODS

# These take longer to import than a small file takes to evaluate, so they load when needed.
for _package in ("matplotlib", "sklearn"):
    if find_spec(_package) is None:
        raise ModuleNotFoundError(name=_package)

_SHARE = click.FloatRange(0, 1)
_OUTPUT = click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path)
_STANDARD_OUTPUT = Path("-")


@click.command()
@click.option(
    "--method",
    "methods",
    multiple=True,
    default=("a2ing", "1nn"),
    metavar="NAME[:OPTION=VALUE,...]",
    help=f"Repeat to compare. Names: {', '.join(METHODS + BASELINES)}.",
)
@click.option("--layout", type=click.Choice(LAYOUTS), default="evolving", help="See above.")
@click.option(
    "--label-budget",
    "budgets",
    type=_SHARE,
    multiple=True,
    default=(0.1,),
    help="Share of labels to ask for. Repeat it to see the error against the number of labels.",
)
@click.option(
    "--target-accuracy",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.95,
    help="Share of the sure predictions that must be right.",
)
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    show_default="1; 200 for detection",
    help="Records shown at a time.",
)
@click.option(
    "--delay", type=click.IntRange(0), default=0, help="Records between a request and its answer."
)
@click.option("--noise", type=_SHARE, default=0.0, help="Share of answers that are a random class.")
@click.option(
    "--novel-share", type=_SHARE, default=0.5, help="Share of the detection probe that is novel."
)
@click.option("--seeds", type=click.IntRange(1), default=3, help="Runs per method: seeds 0, 1, ...")
@click.option("--unit-length", is_flag=True, help="Scale each row to length 1, for every method.")
@click.option("--json", "json_path", type=_OUTPUT, help="Write all results here; - prints them.")
@click.option("--plot", "plot_path", type=_OUTPUT, help="Draw into this .png, .svg or .pdf file.")
@encoder_option
@fields_option
@click.option("--dimension", type=click.IntRange(1), help="Length of a vector, if they are sparse.")
@file_options
def command(
    source: Source,
    methods: tuple[str, ...],
    layout: str,
    budgets: tuple[float, ...],
    target_accuracy: float,
    batch_size: int | None,
    delay: int,
    noise: float,
    novel_share: float,
    seeds: int,
    unit_length: bool,
    json_path: Path | None,
    plot_path: Path | None,
    **model: Any,
) -> None:
    """Measure methods on the labelled FILE and print a table of their scores.

    \b
    Layouts:
      evolving        shuffled, classes entering one by one, with a holdout
      detection       70% of the classes are taught; are the others flagged?
      ordered         the file's own order, for data that drifts
      repeats         taught records come again, then a few others very often
      small-class     one class joins late, as 2% of the records
      rounds          shuffled; every label is revealed after its prediction
      ordered-rounds  the same rounds in the file's own order
    """
    conditions = Conditions(layout, budgets[0], batch_size, delay, noise, novel_share)
    by_budget = {budget: replace(conditions, label_budget=budget) for budget in budgets}
    methods = tuple(dict.fromkeys(methods))
    factory = partial(make_model, target_accuracy=target_accuracy)
    for method in methods:
        factory(method)
    _check_outputs(source, json_path, plot_path)
    X, y = read_labelled(source, new_layout(model))
    if unit_length:
        from sklearn.preprocessing import normalize

        X = normalize(X)

    rows = sum(conditions.arrange(y, seed).row_count for seed in range(seeds))
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    with bar, threadpool_limits(1):
        task = bar.add_task("Evaluating", total=rows * len(methods) * len(by_budget))
        run = partial(evaluate, factory=factory, progress=partial(bar.advance, task))
        measured = {
            budget: run(X, y, methods, each, range(seeds)) for budget, each in by_budget.items()
        }
    results = {
        f"{method} at {100 * budget:g}%" if len(measured) > 1 else method: each[method]
        for method in methods
        for budget, each in measured.items()
    }

    if json_path != _STANDARD_OUTPUT:
        click.echo(score_table(results))
    if json_path:
        document = {"file": str(source.path), "rows": len(y), "unit_length": unit_length}
        document |= {"encoder": model["encoder"] or "vector", "label_budgets": [*measured]}
        document |= {"target_accuracy": target_accuracy}
        with click.open_file(json_path, "w", encoding="utf-8") as file:
            document |= as_document(results, conditions, range(seeds))
            click.echo(json.dumps(document, allow_nan=False), file)
    if plot_path:
        from a2ing.evaluation.plots import plot, plot_budgets

        shown = "mean over the seeds" if layout == "detection" or len(measured) > 1 else "seed 0"
        title = f"{source.path.name}: {layout} layout, {shown}"
        figure = plot_budgets(measured, title) if len(measured) > 1 else plot(results, title)
        figure.savefig(plot_path)


def _check_outputs(source: Source, json_path: Path | None, plot_path: Path | None) -> None:
    """Refuse before the experiment what would otherwise fail, or do harm, after it."""
    taken = {source.path.resolve()}
    for path in filter(None, (json_path, plot_path)):
        if not path.parent.is_dir():
            raise UserError(f"cannot write {path}: the folder {path.parent} does not exist")
        if path != _STANDARD_OUTPUT and path.resolve() in taken:
            raise UserError(f"{path} is named twice; give the input and each output its own file")
        taken.add(path.resolve())
    if plot_path:
        _check_image_format(plot_path)


def _check_image_format(plot_path: Path) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    if plot_path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise UserError(f"cannot tell an image format from {plot_path}; end it in .png or .svg")
