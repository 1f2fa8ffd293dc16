import sys

import click

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.settings import Settings
from a2ing.worker.transfer import rebuild_model

_STEPS = 1000


@with_settings(MODEL)
@click.command("rebuild")
def command(settings: Settings) -> None:
    """Make a new model from the archived answers. Running workers switch to it.

    Model settings that you give replace the stored ones; the others are kept.
    """
    with (
        connected(settings) as clients,
        click.progressbar(length=_STEPS, label="Learning", file=sys.stderr) as bar,
    ):
        learner, answers = rebuild_model(
            clients, lambda done, total: bar.update(_STEPS * done // total - bar.pos)
        )
    click.echo(
        f"Rebuilt {settings.name} from {answers} answers: {len(learner.classes)} classes, method "
        f"{learner.settings.method}. If the service sets a model setting that you changed, "
        "update it before the next restart.",
        err=True,
    )
