import json

import click

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.settings import Settings
from a2ing.worker.status import read_status


@with_settings(MODEL)
@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(settings: Settings, as_json: bool) -> None:
    """Show a deployment's classes, nodes, pending requests, lag and checkpoint age."""
    with connected(settings) as clients:
        status = read_status(clients)
    if as_json:
        click.echo(json.dumps(status, indent=2))
        return
    classes = status.pop("classes")
    for name, value in (status | {"classes": len(classes)}).items():
        shown = "-" if value is None else round(value, 3) if isinstance(value, float) else value
        click.echo(f"{name.replace('_', ' '):<24}{shown}")
    for label, count in sorted(classes.items(), key=lambda item: -item[1]):
        # Quoted, so that control characters in a name never reach the terminal.
        click.echo(f"  {count:>7} labels held  {label!r}")
