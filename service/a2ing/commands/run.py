"""`a2ing run`: classify a file without Kafka, and learn from its labels."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from a2ing import encoders
from a2ing.commands.file_options import encoder_option, fields_option, file_options, new_layout
from a2ing.errors import UserError
from a2ing.files import FileBatch, Layout, Source, open_batches
from a2ing.files.classifying import FileRun
from a2ing.files.predictions import PredictionWriter
from a2ing.files.saved_model import SavedModel, check_writable
from a2ing.learning import METHODS, METRICS, Learner

_SUMMARY = "{records:,} records, {sure:,} sure, {novel:,} novel, {asked:,} worth a label."


@click.command("run")
@click.option(
    "--model",
    "model_path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The saved model. With --label-column it is updated, or created.",
)
@file_options
@click.option(
    "--label-budget",
    type=click.FloatRange(0, 1),
    help="Largest share of records that get a request_id.  [default: the model's]",
)
@click.option(
    "--target-accuracy",
    type=click.FloatRange(0, 1, min_open=True),
    help="Share of the sure predictions that must be right.  [default: the model's, or 0.95]",
)
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    help="Records predicted before their labels are learned.  [default: 200, growing to a tenth "
    "of the labels so far]",
)
@encoder_option
@fields_option
@click.option("--method", type=click.Choice(METHODS), help="For a new model.  [default: a2ing]")
@click.option("--metric", type=click.Choice(METRICS), help="For a new model.  [default: euclidean]")
@click.option("--dimension", type=click.IntRange(1), help="For a new model.  [default: the file's]")
@click.option("--max-nodes", type=int, help="For a new model: the ceiling on its graph.")
@click.option("--max-classes", type=int, help="For a new model: the ceiling on its classes.")
@click.option("--seed", type=int, help="For a new model.  [default: 0]")
def command(
    source: Source,
    model_path: Path,
    label_budget: float | None,
    target_accuracy: float | None,
    batch_size: int | None,
    **settings: Any,
) -> None:
    """Classify FILE without Kafka, and print one CSV row for each record.

    With --label-column, the records of each batch are first predicted and then learned, and the
    model is saved at the end. If anything fails, the saved model stays as it was.

    FILE is CSV, JSON, Parquet, Arrow, NumPy, svmlight, ARFF or lines of text, or a folder or a zip
    archive of such files; `-` is standard input.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    saved = _load(model_path, given) if model_path.exists() else None
    learning = source.has_labels or saved is None
    if learning:
        check_writable(model_path)
    expected = saved.layout if saved else new_layout(given)

    # Rows on the terminal would tear the bar.
    activity = None if sys.stdout.isatty() else "Learning" if learning else "Classifying"
    try:
        with open_batches(source, expected, activity=activity) as batches:
            first = next(batches) if saved else _first_labelled(batches, source, model_path)
            model = saved or _create(model_path, given, first.layout)
            model.layout = model.layout.completed_by(first.layout)
            _adjust(model, label_budget, target_accuracy)
            run = FileRun(model, PredictionWriter(sys.stdout.buffer), learning, batch_size)
            for batch in itertools.chain([first], batches):
                run.process(batch)
        run.teach_waiting()
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        if learning:
            click.echo(f"Error: the output was closed, so {model_path} was not saved", err=True)
        raise

    tally = run.tally
    summary = _SUMMARY.format_map(tally)
    if learning:
        if not tally["learned"]:
            raise UserError(f"{source.path}: the column {source.label_column!r} holds no labels")
        model.save()
        classes = len(model.learner.classes)
        summary += f" Learned {tally['learned']:,} labels; {model_path} has {classes:,} classes."
    click.echo(summary, err=True)


def _load(path: Path, given: dict[str, Any]) -> SavedModel:
    model = SavedModel.load(path)
    for name, value in given.items():
        wanted = encoders.load("fields", value).fields if name == "fields" else value
        if (fixed := getattr(model.learner.settings, name)) != wanted:
            raise UserError(
                f"{path} was made with --{name.replace('_', '-')} {fixed}, which cannot change; "
                "leave the option out, or name a new model"
            )
    return model


def _first_labelled(batches: Iterator[FileBatch], source: Source, path: Path) -> FileBatch:
    """The output of `a2ing labels` needs no --label-column."""
    if source.has_labels:
        return next(batches)
    with suppress(UserError):
        if (first := next(batches)).labels:
            return first
    raise UserError(f"there is no model {path}; to create it, give --label-column")


def _create(path: Path, given: dict[str, Any], layout: Layout) -> SavedModel:
    settings: dict[str, Any] = {**given, "fields": layout.fields}
    return SavedModel(path, Learner(**settings), layout)


def _adjust(model: SavedModel, label_budget: float | None, target_accuracy: float | None) -> None:
    old = model.learner
    if label_budget is not None:
        model.learner = Learner.from_model_state(old.model_state(), label_budget, old.settings.seed)
    model.learner.target_accuracy = target_accuracy or old.target_accuracy
