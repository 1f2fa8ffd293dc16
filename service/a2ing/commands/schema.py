import json
from typing import Any

import click
import msgspec

from a2ing.errors import UserError
from a2ing.messages import schemas
from a2ing.messages.avro_schemas import OUTPUTS, avro_schema

MESSAGES = {"features": schemas.Feature, "labels": schemas.Label, **OUTPUTS}


def schema_of(topic: str) -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(MESSAGES[topic])


@click.command("schema")
@click.argument("topic", type=click.Choice(list(MESSAGES)))
@click.option("--avro", is_flag=True, help="Print the Avro schema that an output is written with.")
def command(topic: str, avro: bool) -> None:
    """Print the JSON Schema of a topic's messages."""
    if avro and topic not in OUTPUTS:
        raise UserError(f"{topic} is an input, which is read by whatever schema its writer used")
    click.echo(json.dumps(avro_schema(OUTPUTS[topic]) if avro else schema_of(topic), indent=2))
