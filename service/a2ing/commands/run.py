"""`a2ing run`: classify a file without Kafka, and learn from its labels."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from a2ing.commands.file_options import file_options
from a2ing.errors import UserError
from a2ing.files import FileBatch, Layout, Source, open_batches
from a2ing.files.block import ROW_STEP
from a2ing.files.predictions import PredictionWriter
from a2ing.files.repeats import ExampleIds
from a2ing.files.saved_model import SavedModel
from a2ing.learning import METHODS, METRICS, Learner
from a2ing.messages.vectors import unstack
from a2ing.state.archive import key_of_example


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
@click.option("--method", type=click.Choice(METHODS), help="For a new model.  [default: a2ing]")
@click.option("--metric", type=click.Choice(METRICS), help="For a new model.  [default: euclidean]")
@click.option("--dimension", type=click.IntRange(1), help="For a new model.  [default: the file's]")
@click.option("--max-nodes", type=int, help="For a new model: the ceiling on its graph.")
@click.option("--max-classes", type=int, help="For a new model: the ceiling on its classes.")
@click.option("--seed", type=int, help="For a new model.  [default: 0]")
def command(source: Source, model_path: Path, label_budget: float | None, **settings: Any) -> None:
    """Classify FILE without Kafka, and print one CSV row for each record.

    With --label-column, each 200 records are first predicted and then learned, and the model is
    saved at the end. If anything fails, the saved model stays as it was.

    FILE is CSV, TSV, JSON Lines, Parquet, .npy, .npz or svmlight; `-` is standard input.
    """
    learning = source.label_column is not None
    given = {name: value for name, value in settings.items() if value is not None}
    model = _open_model(model_path, given, learning)
    if label_budget is not None:
        state = model.learner.model_state()
        model.learner = Learner.from_model_state(state, label_budget, model.learner.settings.seed)

    tally: Counter[str] = Counter()
    example_ids = ExampleIds()
    writer = PredictionWriter(sys.stdout.buffer)
    # Rows on the terminal would tear the bar.
    activity = None if sys.stdout.isatty() else "Learning" if learning else "Classifying"
    try:
        with open_batches(source, model.layout, activity=activity) as batches:
            for batch in batches:
                model.layout = model.layout.completed_by(batch.layout)
                _process(batch, example_ids.of(batch), model, writer, tally)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        if learning:
            click.echo(f"Error: the output was closed, so {model_path} was not saved", err=True)
        raise

    summary = "{records:,} records, {novel:,} novel, {asked:,} worth a label.".format_map(tally)
    if learning:
        if not tally["learned"]:
            raise UserError(f"{source.path}: the column {source.label_column!r} holds no labels")
        model.save()
        classes = len(model.learner.classes)
        summary += f" Learned {tally['learned']:,} labels; {model_path} has {classes:,} classes."
    click.echo(summary, err=True)


def _open_model(path: Path, settings: dict[str, Any], learning: bool) -> SavedModel:
    if path.exists():
        model = SavedModel.load(path)
    elif learning:
        model = SavedModel(path, Learner(**settings), Layout(settings.get("dimension")))
    else:
        raise UserError(f"there is no model {path}; to create it, give --label-column")
    for name, value in settings.items():
        if (fixed := getattr(model.learner.settings, name)) != value:
            raise UserError(
                f"{path} was made with --{name.replace('_', '-')} {fixed}, which cannot change; "
                "leave the option out, or name a new model"
            )
    if learning:
        model.check_writable()
    return model


def _process(
    batch: FileBatch,
    example_ids: list[str | None],
    model: SavedModel,
    writer: PredictionWriter,
    tally: Counter[str],
) -> None:
    ids = batch.ids_or_numbers()
    step = ROW_STEP if batch.labels else len(batch)
    for start in range(0, len(batch), step):
        rows = slice(start, start + step)
        result = model.learner.observe(batch.X[rows])
        writer.write(ids[rows], result, model.version)
        tally.update(records=len(result.ask), novel=result.novel.sum(), asked=result.ask.sum())
        labels = {
            row: label for row, label in enumerate((batch.labels or [])[rows], start) if label
        }
        if labels:
            model.learner.teach(
                batch.X[list(labels)], labels.values(), _keys(batch, example_ids, list(labels))
            )
            model.version += len(labels)
            tally["learned"] += len(labels)


def _keys(batch: FileBatch, ids: list[str | None], rows: list[int]) -> list[int]:
    """As in the service, equal vectors with different ids are two examples, not a correction."""
    pairs = zip(rows, unstack(batch.X[rows]), strict=True)
    return [key_of_example(ids[row], vector, batch.X.shape[1]) for row, vector in pairs]
