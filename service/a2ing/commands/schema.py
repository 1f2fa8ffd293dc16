import json
from typing import Any

import click
import msgspec

from a2ing.messages import schemas

MESSAGES = {
    "features": schemas.Feature,
    "labels": schemas.Label,
    "predictions": schemas.Prediction,
    "label-requests": schemas.LabelRequest,
    "events": schemas.Event,
    "dead-letters": schemas.DeadLetter,
}


def schema_of(topic: str) -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(MESSAGES[topic])


@click.command("schema")
@click.argument("topic", type=click.Choice(list(MESSAGES)))
def command(topic: str) -> None:
    """Print the JSON Schema of a topic's messages."""
    click.echo(json.dumps(schema_of(topic), indent=2))
