import contextlib
import os

import click
from rich.console import Console
from threadpoolctl import threadpool_limits

from a2ing import logs
from a2ing.commands.connection import connected
from a2ing.commands.signals import ending_on_signal
from a2ing.console.access import Access
from a2ing.console.server import serving
from a2ing.demo import deployment, digits, display, traffic
from a2ing.demo.player import Player
from a2ing.demo.tally import Tally
from a2ing.errors import UserError
from a2ing.kafka.failures import explained
from a2ing.kafka.properties import kafka_properties
from a2ing.settings import Settings


@click.command("demo")
@click.option("--console", "by_hand", is_flag=True, help="Label the digits yourself, in a browser.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="The console's port; by default a free one."
)
@click.option(
    "--bootstrap-servers",
    help="Use these brokers, with any A2ING_KAFKA_* variables, and not an embedded one. "
    "The demo creates topics under a fresh name, and deletes them at the end.",
)
@click.option(
    "--attach",
    metavar="NAME",
    help="Start no service: send digits to this running deployment until stopped. It learns them.",
)
@click.option("--no-oracle", is_flag=True, help="With --attach, leave the requests to a person.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Decides the order of the digits.")
def command(
    by_hand: bool,
    port: int | None,
    bootstrap_servers: str | None,
    attach: str | None,
    no_oracle: bool,
    seed: int,
) -> None:
    """Watch the service learn handwritten digits, three of which turn up late."""
    if no_oracle and not attach:
        raise click.UsageError("--no-oracle goes with --attach; did you mean --console?")
    if attach and (by_hand or not bootstrap_servers):
        raise click.UsageError("--attach needs --bootstrap-servers, and excludes --console")
    logs.configure("error")
    threadpool_limits(1)
    screen, stream, kafka = Console(stderr=True, highlight=False), digits.load(seed), {}
    if bootstrap_servers:
        kafka = kafka_properties(os.environ, [f"bootstrap.servers={bootstrap_servers}"])
    if attach:
        with connected(Settings(attach, kafka)) as clients, ending_on_signal() as ending:
            click.echo(f"Sending digits to {clients.settings.topics.features}", err=True)
            traffic.feed(clients, stream, not no_oracle, ending)
        return
    tally = Tally(stream)
    _play(screen, tally, kafka, Access(port=port or 0) if by_hand else None)
    screen.print()
    click.echo(display.report(tally))
    _require_one_prediction_each(tally)


def _play(screen: Console, tally: Tally, kafka: dict[str, str], console: Access | None) -> None:
    screen.print(
        f"[bold]a2ing demo[/]: {len(tally.digits):,} handwritten digits flow through Kafka.\n"
        "The service starts with no classes and may ask for one label in ten.\n"
        f"The digits {', '.join(digits.HELD_BACK)} are held back until later.\n"
    )
    with explained(), contextlib.ExitStack() as stack:
        with screen.status("Starting the service"):
            clients = stack.enter_context(deployment.running(kafka, tally.digits.vectors.shape[1]))
            player = stack.enter_context(Player(clients, tally, by_hand=console is not None))
        ending = stack.enter_context(ending_on_signal())
        if console:
            url = stack.enter_context(serving(clients.settings, console, embedded=not kafka)).url
            screen.print(
                f"You are the oracle. Open [bold cyan]{url}[/] and name the digits.\n"
                "The stream waits for your answers. Ctrl+C ends the demo.\n"
            )
        with display.progress(screen, tally) as show:
            player.play(show, ending)
        if console and not (ending.is_set() or tally.unanswered):
            screen.print("\nThe stream has ended. The console stays open until Ctrl+C.")
            while not ending.wait(0.25):
                pass


def _require_one_prediction_each(tally: Tally) -> None:
    if tally.unanswered:
        cause = f": {tally.refusals[0]}" if tally.refusals else ""
        raise UserError(f"{tally.unanswered} of {tally.sent} records got no prediction{cause}")
    if tally.repeated:
        raise UserError(f"{tally.repeated} of {tally.sent} records got more than one prediction")
