"""`a2ing send`: produce a file's records to a deployment."""

import signal
import tempfile

import click
from confluent_kafka import KafkaException

from a2ing import logs
from a2ing.commands.file_options import file_options, new_layout
from a2ing.commands.options import MODEL, SERVICE, with_settings
from a2ing.errors import UserError
from a2ing.files import Layout, Source, open_batches
from a2ing.files.columns_topic import columns_topic, load_layout, store_layout
from a2ing.files.delivery import Delivery
from a2ing.files.outgoing import Spool
from a2ing.files.progress import progress_bar
from a2ing.kafka import topics
from a2ing.kafka.clients import ADMIN_TIMEOUT_SECONDS, Clients
from a2ing.kafka.failures import explained
from a2ing.learning import Learner
from a2ing.settings import Settings
from a2ing.state.pinning import mismatch
from a2ing.worker.replica import Replica
from a2ing.worker.transfer import import_model


@with_settings([*MODEL, *(each for each in SERVICE if each.name == "partitions")])
@click.command("send")
@file_options
@click.option("--by", metavar="NAME", help="Who gave the labels, for `a2ing labels` and `revert`.")
def command(settings: Settings, source: Source, by: str | None) -> None:
    """Produce the records of FILE to the features topic.

    With --label-column, records that have a label go to the labels topic, as examples to learn.
    The whole file is checked first, so a bad row means that nothing is sent. If Kafka fails, the
    error lists the lines that it did not confirm.

    FILE is CSV, JSON, Parquet, Arrow, NumPy, svmlight, ARFF or lines of text, or a folder or a zip
    archive of such files; `-` is standard input.
    """
    logs.configure("error")
    clients = Clients(settings)
    with explained(), tempfile.TemporaryFile() as file:
        clients.wait_for_broker()
        existing = set(clients.admin.list_topics(timeout=ADMIN_TIMEOUT_SECONDS).topics)
        layout = expected = _expected_layout(clients, existing)

        spool = Spool(file, source.path.name, settings, by)
        # Made now, so that its producer connects while the file is being checked.
        delivery = Delivery(clients, spool)
        with open_batches(source, expected, activity="Checking") as batches:
            for batch in batches:
                spool.add(batch)
                layout = layout.completed_by(batch.layout)
        if source.label_column is not None and not spool.counts["labels"]:
            raise UserError(f"{source.path}: the column {source.label_column!r} holds no labels")

        if not {settings.topics.features, settings.topics.labels} <= existing:
            topics.prepare(clients)
            click.echo(f"Created the topics of the deployment {settings.name!r}.", err=True)
        if layout.fields and not expected.fields:
            _pin_fields(clients, layout.fields)
        if (layout.names, layout.first_index) != (expected.names, expected.first_index):
            _record(clients, layout)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: delivery.stop("interrupted"))
        with progress_bar("Sending") as advance:
            delivery.run(advance)
    for role, count in sorted(spool.counts.items()):
        click.echo(f"Sent {count:,} records to {getattr(settings.topics, role)}.", err=True)


def _expected_layout(clients: Clients, existing: set[str]) -> Layout:
    """With a dimension given, the model is not consulted, which needs no access to its topics."""
    model = clients.settings.model
    given = {name: model[name] for name in model if name in ("encoder", "fields", "dimension")}
    takes_vectors = given.get("encoder", "vector") == "vector" and "dimension" in given
    if not takes_vectors and clients.settings.topics.journal in existing:
        with Replica(clients) as replica:
            state = replica.catch_up()
        if state:
            if found := mismatch(given, state.learner):
                raise UserError(f"{found.cause}; leave the setting out")
            pinned = state.learner.settings
            if pinned.encoder != "vector":
                return Layout(encoder=pinned.encoder, fields=pinned.fields)
            given["dimension"] = pinned.dimension
    if (layout := new_layout(given)).encoder != "vector":
        return layout
    if layout.dimension is None:
        raise UserError(
            f"the deployment {clients.settings.name!r} has no model yet to tell what it reads; "
            "check A2ING_NAME, or set A2ING_DIMENSION (--dimension) or A2ING_ENCODER (--encoder)"
        )
    return load_layout(clients, layout.dimension)


def _pin_fields(clients: Clients, fields: str) -> None:
    """The service never infers fields, so the file that tells them starts the model."""
    topics.prepare(clients)
    import_model(clients, Learner(**clients.settings.model, fields=fields).state(), replace=False)
    click.echo(f"Made the model of {clients.settings.name!r}, with those fields.", err=True)


def _record(clients: Clients, layout: Layout) -> None:
    try:
        store_layout(clients, layout)
    except KafkaException as failure:
        click.echo(
            f"Cannot record the columns in {columns_topic(clients)} ({failure.args[0].str()}), "
            "so later files must have theirs in this order.",
            err=True,
        )
