from typing import Any

import click
import msgspec

from a2ing.commands.connection import connected
from a2ing.commands.options import MODEL, TARGET, with_settings
from a2ing.errors import UserError
from a2ing.files.label_table import as_json
from a2ing.kafka.clients import Clients
from a2ing.kafka.topic_ids import topic_id
from a2ing.messages import vectors
from a2ing.messages.inputs import Encoded, InputReader
from a2ing.processing.records import headers_of
from a2ing.settings import Settings
from a2ing.state.explanation import describe
from a2ing.state.keys import Refs
from a2ing.state.shared import SharedState
from a2ing.worker.record_finder import RecordFinder
from a2ing.worker.replica import current_state
from a2ing.worker.store_reader import StoreReader

_MAX_SHOWN = 200


@with_settings(MODEL, TARGET)
@click.command("explain")
@click.argument("ref")
@click.option("--json", "in_json", is_flag=True, help="Print one JSON object.")
def command(settings: Settings, ref: str, in_json: bool) -> None:
    """Say what the model makes of a record now, and why. REF is the `ref` of its prediction."""
    with connected(settings) as clients, StoreReader(clients) as reader:
        state = current_state(clients)
        record = _record_of(clients, state, ref)
        [explanation] = state.learner.explain(vectors.stack([record.vector], state.dimension))
        labels = reader.catch_up().labels
        nearest = [labels[each.key] for each in explanation.neighbours if each.key in labels]
        for answer in reader.answers(nearest):
            labels[answer.key].content = answer.content
        told = {"ref": ref, "id": record.id, "record": record.record, "meta": record.meta}
        told |= describe(explanation, reader.store) | {"model_version": state.model.version}
    if in_json:
        click.echo(msgspec.json.format(as_json(told)))
    else:
        _print(told)


def _record_of(clients: Clients, state: SharedState, ref: str) -> Encoded:
    settings, topic = clients.settings, clients.settings.topics.features
    place = Refs(settings.name, topic_id(clients, topic)).place(ref)
    with RecordFinder(clients) as finder:
        found = finder.features([place]).get(place)
    if found is None:
        raise UserError(f"the record of {ref} is no longer on the topic {topic}")
    reader = InputReader(settings, state.learner.encoder)
    [record] = reader.features([(found.value(), headers_of(found))])
    if isinstance(record, UserError):
        raise UserError(f"cannot read the record of {ref}: {record}")
    return record


def _print(told: dict[str, Any]) -> None:
    """Users' text is quoted, so that its control characters never reach the terminal."""
    marks = [name for name in ("sure", "novel", "junk") if told[name]] or ["not sure"]
    click.echo(f"record  {_record(told)}")
    click.echo(
        f"label   {told['label']!r}, confidence {told['confidence']:.2f}: {', '.join(marks)}"
    )
    click.echo(f"why     {repr(told['reason'])[1:-1]}")
    click.echo("\nLikeliest classes")
    for each in told["candidates"]:
        click.echo(f"  {each['probability']:.3f}  {each['label']!r}")
    click.echo("\nNearest labelled examples")
    for each in told["neighbours"]:
        label = "junk" if each["junk"] else repr(each["label"])
        given = ", ".join(filter(None, [each["by"] and f"by {each['by']!r}", each["at"]]))
        click.echo(f"  {each['distance']:.3f}  {label}  {_record(each)}  {given}".rstrip())


def _record(described: dict[str, Any]) -> str:
    content = described["meta"] if described["record"] is None else described["record"]
    parts = [repr(each)[:_MAX_SHOWN] for each in (described["id"], content) if each is not None]
    return " ".join(parts) or "(a vector)"
