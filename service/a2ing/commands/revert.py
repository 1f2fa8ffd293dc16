import time

import click

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, with_settings
from a2ing.commands.times import iso_8601
from a2ing.errors import UserError
from a2ing.kafka.clients import Clients
from a2ing.kafka.groups import count_workers
from a2ing.kafka.offsets import partitions_of, stable_offsets
from a2ing.kafka.writer import Writer
from a2ing.learning import JUNK
from a2ing.messages.formats import format_for
from a2ing.processing.records import Outgoing
from a2ing.settings import Settings
from a2ing.state.explanation import iso_time
from a2ing.state.revert import RevertPlan, plan_revert
from a2ing.worker.status import lag
from a2ing.worker.store_reader import StoreReader

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.1


@with_settings(MODEL)
@click.command("revert")
@click.option(
    "--since", type=iso_8601, metavar="TIME", required=True, help="From this time on (ISO 8601)."
)
@click.option("--until", type=iso_8601, metavar="TIME", help="Up to this time.")
@click.option("--by", help="Only what this person or program did.")
@click.option("--yes", is_flag=True, help="Do it. Without this, the changes are only listed.")
def command(
    settings: Settings, since: float, until: float | None, by: str | None, yes: bool
) -> None:
    """Undo the answers, corrections, renames and merges of a span of time.

    Each label goes back to what it would be without them. One that had no earlier version is
    retracted, which erases its record: `a2ing labels --output FILE` keeps a copy.
    """
    if until is not None and until <= since:
        raise UserError("--until must be later than --since")
    with connected(settings) as clients, StoreReader(clients) as reader:
        if waiting := _wait_for_workers(clients):
            click.echo(
                f"No worker has read the last {waiting} offsets of {settings.topics.labels}. "
                "Labels there are not reverted; run this again once they are learned.",
                err=True,
            )
        plan = plan_revert(reader.catch_up(), since, until, by)
        _show(plan)
        span = f"from {iso_time(since or 1e-3)}" + (f" until {iso_time(until)}" if until else "")
        if not plan.steps:
            click.echo(f"Nothing to revert {span}.", err=True)
            return
        if not yes:
            click.echo(f"Would change {_summary(plan)} {span}. Add --yes to do it.", err=True)
            return
        _send(clients, plan)
        if _wait_for_workers(clients):
            click.echo(f"Sent the changes of {_summary(plan)}. They wait for a worker.", err=True)
            return
        labels = reader.catch_up().in_force()
    if refused := sum(labels.get(step.key) != step.restored for step in plan.steps):
        raise UserError(
            f"{refused} of {len(plan.steps)} labels were not reverted, as they changed meanwhile "
            f"or {settings.topics.dead_letters} says why; run this again"
        )
    click.echo(f"Reverted {_summary(plan)}.", err=True)


def _show(plan: RevertPlan) -> None:
    # Quoted, so that control characters in a name never reach the terminal.
    for rename in plan.renames:
        kind = "merge" if rename.merged else "rename"
        who = "" if rename.by is None else f" by {rename.by!r}"
        click.echo(
            f"undo the {kind} of {rename.old!r} to {rename.new!r}{who}, {iso_time(rename.at)}"
        )
    for step in plan.steps:
        name = f"key {step.key}" if step.id is None else repr(step.id)
        if step.restored is None:
            click.echo(f"retract {name}: {_shown(step.label)}")
        else:
            click.echo(f"restore {name}: {_shown(step.label)} -> {_shown(step.restored)}")


def _shown(label: str) -> str:
    return "junk" if label == JUNK else repr(label)


def _summary(plan: RevertPlan) -> str:
    retracted = sum(step.restored is None for step in plan.steps)
    return (
        f"{len(plan.steps)} labels ({retracted} retracted, {len(plan.steps) - retracted} restored)"
    )


def _send(clients: Clients, plan: RevertPlan) -> None:
    format, topic = format_for(clients.settings).plain, clients.settings.topics.labels
    writer = Writer(clients)
    # One key for all, which keeps their order on any number of partitions.
    writer.send(
        Outgoing(topic, b"revert", format.encode(message), [format.header])
        for message in plan.messages(by=None)
    )
    writer.flush()


def _wait_for_workers(clients: Clients) -> int:
    """Return how many offsets of the labels topic are left once no worker gets on with them."""
    topic = clients.settings.topics.labels
    ends = stable_offsets(clients, topic, partitions_of(clients, topic))
    left, deadline = lag(clients, topic, ends), time.monotonic() + _PATIENCE_SECONDS
    while left and time.monotonic() < deadline and count_workers(clients):
        time.sleep(_POLL_SECONDS)
        before, left = left, lag(clients, topic, ends)
        if left < before:
            deadline = time.monotonic() + _PATIENCE_SECONDS
    return left
