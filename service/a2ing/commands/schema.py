import json
from typing import Any

import click
import msgspec

from a2ing.processing import messages

MESSAGES = {
    "features": messages.Feature,
    "labels": messages.Label,
    "predictions": messages.Prediction,
    "label-requests": messages.LabelRequest,
    "events": messages.Event,
    "dead-letters": messages.DeadLetter,
}


def schema_of(topic: str) -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(MESSAGES[topic])


@click.command("schema")
@click.argument("topic", type=click.Choice(list(MESSAGES)))
def command(topic: str) -> None:
    """Print the JSON Schema of a topic's messages."""
    click.echo(json.dumps(schema_of(topic), indent=2))
