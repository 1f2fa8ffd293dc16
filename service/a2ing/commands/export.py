from pathlib import Path

import click

from a2ing import storage
from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.commands.progress import progress_bars
from a2ing.errors import UserError
from a2ing.files.columns_topic import load_layout
from a2ing.files.saved_model import FileState
from a2ing.settings import Settings
from a2ing.worker.transfer import exported


@with_settings(MODEL)
@click.command("export")
@click.argument("path", type=click.Path(dir_okay=False, writable=True, path_type=Path))
def command(settings: Settings, path: Path) -> None:
    """Save a deployment's model and labels to PATH, a file that Learner.load opens."""
    if not path.parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist")
    with (
        connected(settings) as clients,
        progress_bars() as progress,
        exported(clients, progress) as (saved, labels),
    ):
        layout = load_layout(clients, saved["model"]["settings"]["dimension"])
        storage.write_file(path, saved | FileState(layout.names, layout.first_index).tree())
    click.echo(f"Saved the model and {labels} labels to {path}.", err=True)
