from pathlib import Path

import click
from confluent_kafka import KafkaException

from a2ing import storage
from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.commands.progress import progress_bars
from a2ing.errors import UserError
from a2ing.files import Layout
from a2ing.files.columns_topic import columns_topic, store_layout
from a2ing.files.saved_model import FileState
from a2ing.kafka.clients import Clients
from a2ing.settings import Settings
from a2ing.worker.transfer import import_model


@with_settings(MODEL)
@click.command("import")
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard the deployment's model and its labels.")
def command(settings: Settings, path: Path, replace: bool) -> None:
    """Load PATH, from `a2ing export`, `a2ing run` or Learner.save, into a deployment.

    Running workers switch to it; otherwise the first worker starts from it.
    """
    with (
        storage.open_file(path) as saved,
        connected(settings, create_topics=True) as clients,
        progress_bars() as progress,
    ):
        columns = FileState.of(saved, path)
        learner, labels = import_model(clients, saved, replace, progress)
        if columns.names or columns.first_index is not None:
            _record(clients, Layout(learner.settings.dimension, columns.names, columns.first_index))
    click.echo(
        f"Imported {len(learner.classes)} classes and {labels} labels into {settings.name} "
        f"(method {learner.settings.method}, dimension {learner.settings.dimension}).",
        err=True,
    )


def _record(clients: Clients, layout: Layout) -> None:
    try:
        store_layout(clients, layout)
    except KafkaException as failure:
        raise UserError(
            f"the model is imported, but its columns could not be written to "
            f"{columns_topic(clients)} ({failure.args[0].str()}), so `a2ing send` cannot line "
            "files up with it; allow Create and Write on that topic, and import with --replace"
        ) from None
