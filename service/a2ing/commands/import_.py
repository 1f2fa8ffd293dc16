from pathlib import Path

import click

from a2ing import storage
from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.kafka.transfer import import_model
from a2ing.settings import Settings


@with_settings(MODEL)
@click.command("import")
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard the deployment's model and its answers.")
def command(settings: Settings, path: Path, replace: bool) -> None:
    """Load PATH, from `a2ing export`, `a2ing run` or Learner.save, into a deployment.

    Running workers switch to it; otherwise the first worker starts from it.
    """
    saved = storage.read_file(path)
    with connected(settings, create_topics=True) as clients:
        learner, answers = import_model(clients, saved, replace)
    click.echo(
        f"Imported {len(learner.classes)} classes and {answers} answers into {settings.name} "
        f"(method {learner.settings.method}, dimension {learner.settings.dimension}).",
        err=True,
    )
