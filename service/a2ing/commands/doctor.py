import click

from a2ing import logs
from a2ing.commands.options import MODEL, SERVICE, with_settings
from a2ing.kafka.clients import Clients
from a2ing.settings import Settings
from a2ing.worker.diagnosis import diagnose

_COLOURS = {"ok": "green", "warning": "yellow", "FAILED": "red"}


@with_settings(MODEL, SERVICE)
@click.command("doctor")
def command(settings: Settings) -> None:
    """Check that `a2ing serve` would work with these settings, and say how to mend what would not.

    It checks the connection, sign-in, ACLs, topics, replication and transactions, and decodes the
    newest input. It changes nothing. The exit status is 1 if a check failed.
    """
    logs.configure("critical")
    failures = 0
    for subject, (level, text) in diagnose(Clients(settings)):
        failures += level == "FAILED"
        # A cause can quote a record, whose control characters must not reach the terminal.
        shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
        click.echo(f"{click.style(f'{level:<8}', fg=_COLOURS[level])}{subject}: {shown}")
    if failures:
        raise click.ClickException(f"problems to mend: {failures}")
