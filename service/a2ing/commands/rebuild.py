import click

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.commands.progress import progress_bars
from a2ing.settings import Settings
from a2ing.worker.transfer import rebuild_model


@with_settings(MODEL)
@click.command("rebuild")
def command(settings: Settings) -> None:
    """Make a new model from the stored labels. Running workers switch to it.

    Model settings that you give replace the stored ones; the others are kept. With another
    --encoder, the stored texts or fields are encoded again.
    """
    with connected(settings) as clients, progress_bars() as progress:
        learner = rebuild_model(clients, progress)
    click.echo(
        f"Rebuilt {settings.name} from {len(learner.labels())} labels: {len(learner.classes)} "
        f"classes, method {learner.settings.method}, encoder {learner.settings.encoder}. If the "
        "service sets a model setting that you changed, update it before the next restart.",
        err=True,
    )
