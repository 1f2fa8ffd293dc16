"""The service's settings as flags and environment variables, for commands that reach Kafka."""

import difflib
import functools
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import astuple
from typing import Any

import click
from click.core import ParameterSource

from a2ing.errors import UserError
from a2ing.kafka.properties import (
    KAFKA_PREFIX,
    REGISTRY_PREFIX,
    kafka_properties,
    registry_properties,
)
from a2ing.learning import METHODS, METRICS, Learner
from a2ing.learning.settings import parse_options
from a2ing.messages.vectors import MAX_DIMENSION
from a2ing.settings import TOPIC_ROLES, Settings

_LOCAL_BROKER = "localhost:9092"
_DEFAULTS = Settings()


class _Number(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):  # passes every range test
            self.fail("nan is not a number.", param, ctx)
        return number


def _topic_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name):
        raise click.BadParameter("use at most 200 letters, digits, dots, dashes and underscores.")
    return name


def _dotted_path(_: click.Context, option: click.Parameter, path: str) -> str:
    whole_value = option.name == "text_field" and path == "."
    if not (whole_value or all(path.split("."))):
        raise click.BadParameter("give a field's name, or a dotted path such as ticket.body.")
    return path


def _option(name: str, kind: Any, text: str, *aliases: str, **more: Any) -> click.Option:
    if hasattr(Settings, name):
        more["default"] = getattr(_DEFAULTS, name)
    flags = [f"--{name.replace('_', '-')}", *aliases, name]
    variable = f"A2ING_{name.upper()}"
    return click.Option(flags, type=kind, help=text, envvar=variable, show_envvar=True, **more)


DEPLOYMENT = [
    _option("name", str, "Consumer group and topic prefix.", callback=_topic_name),
    _option(
        "kafka_bootstrap_servers",
        str,
        "Brokers, as host:port,host:port.",
        "--bootstrap-servers",
        default=_LOCAL_BROKER,
    ),
    click.Option(
        ["--kafka", "-X", "properties"],
        multiple=True,
        metavar="PROPERTY=VALUE",
        help="Any librdkafka property, also set by A2ING_KAFKA_<PROPERTY>. Add .file (_FILE) to "
        "its name to read the value from a file.",
    ),
    _option("msk_iam_region", str, "Sign in to Amazon MSK with IAM, in this AWS region."),
    _option("format", click.Choice(["msgpack", "json", "avro"]), "Encoding of messages."),
    _option("schema_registry_url", str, "Read framed Avro, Protobuf and JSON by their schema."),
    click.Option(
        ["--schema-registry", "registry_properties"],
        multiple=True,
        metavar="PROPERTY=VALUE",
        help="A property of the registry's client, also set by A2ING_SCHEMA_REGISTRY_<PROPERTY>. "
        "Add .file (_FILE) to its name to read the value from a file.",
    ),
    *(
        _option(f"{part}_field", str, f"Dotted path of a record's {part}.", callback=_dotted_path)
        for part in ("id", "text", "vector")
    ),
    _option("keep_meta", click.BOOL, "Whether the label store keeps each record's meta."),
    _option(
        "replication_factor",
        click.IntRange(1, 32767),
        "Replicas of a new topic. Unset: the cluster's default, raised to 3 if it has 3 brokers.",
    ),
    _option("startup_timeout_seconds", _Number(1, 3600), "How long to wait for a broker."),
    *(
        _option(f"{role}_topic", str, "Rename this topic.", callback=_topic_name)
        for role in TOPIC_ROLES
    ),
]

MODEL = [
    _option(
        "encoder",
        str,
        "vector, words, fields, or the Hugging Face name or folder of a sentence embedding "
        "model; a new model uses vector.",
    ),
    _option("fields", str, "For the fields encoder, as duration,bytes.sent,protocol:category."),
    _option("dimension", click.IntRange(1, MAX_DIMENSION), "Length of a vector."),
    _option("method", click.Choice(METHODS), "Learning method; a new model uses a2ing."),
    _option("metric", click.Choice(METRICS), "Distance; a new model uses euclidean."),
    _option("max_nodes", click.IntRange(2), "Ceiling on the graph; a new model has 2000."),
    _option("max_classes", click.IntRange(2), "Ceiling on classes; a new model has 1000."),
    _option("method_options", str, "The method's own options, as OPTION=VALUE,..."),
]

# For the commands that predict or report, besides the service.
TARGET = [
    _option(
        "target_accuracy",
        _Number(0, 1, min_open=True, max_open=True),
        "The share of sure predictions that must be right.",
    ),
]

SERVICE = [
    *TARGET,
    _option("label_budget", _Number(0, 1), "Ceiling on the share of records asked about."),
    _option("labels_per_day", click.IntRange(0), "Ceiling on requests a day, over all workers."),
    _option("max_pending", click.IntRange(0, 100_000), "Ceiling on unanswered requests."),
    _option("request_ttl_seconds", _Number(1, 30 * 86400), "When a request gives up its slot."),
    _option("min_labels", click.IntRange(0), "Hold features back until this many labels exist."),
    _option(
        "buffer_size",
        click.IntRange(1, 1000),
        "Most records judged together.  [default: 1000; 200 for a2ing-paper]",
    ),
    _option("commit_interval_seconds", _Number(0.005, 2), "Length of one transaction."),
    _option("checkpoint_interval_seconds", _Number(1, 86400), "Time between checkpoints."),
    _option("partitions", click.IntRange(1, 10_000), "Partitions of a new features topic."),
    _option("http_host", str, "Address of /metrics, /healthz and /readyz."),
    _option("http_port", click.IntRange(0, 65535), "Port of /metrics, /healthz and /readyz."),
    _option(
        "log_level", click.Choice(["debug", "info", "warning", "error"]), "Least level logged."
    ),
]


def with_settings(*groups: list[click.Option]) -> Callable[[click.Command], click.Command]:
    """Add DEPLOYMENT and `groups` to a command, whose function gets them as one `settings`."""
    options = [option for group in (DEPLOYMENT, *groups) for option in group]

    def decorate(command: click.Command) -> click.Command:
        run = command.callback
        assert run is not None

        @functools.wraps(run)
        def run_with_settings(**given: Any) -> Any:
            values = {str(option.name): given.pop(str(option.name)) for option in options}
            return run(settings=_settings(values), **given)

        command.callback = run_with_settings
        command.params.extend(options)
        return command

    return decorate


def _settings(values: dict[str, Any]) -> Settings:
    def take(names: Iterable[str], suffix: str = "") -> dict[str, Any]:
        taken = {name: values.pop(name + suffix, None) for name in names}
        return {name: value for name, value in taken.items() if value is not None}

    _refuse_misspelt(os.environ)
    servers = _if_flag(values, "kafka_bootstrap_servers", "bootstrap.servers")
    kafka = kafka_properties(os.environ, [*servers, *values.pop("properties")])
    if not kafka.get("bootstrap.servers"):
        kafka["bootstrap.servers"] = kafka.pop("metadata.broker.list", _LOCAL_BROKER)
    url = _if_flag(values, "schema_registry_url", "url")
    registry = registry_properties(os.environ, [*url, *values.pop("registry_properties")])
    if not registry.get("url"):
        registry = {}
        if values["format"] == "avro":
            raise UserError(
                "the format avro needs a schema registry; set A2ING_SCHEMA_REGISTRY_URL"
            )
    renamed = take(TOPIC_ROLES, "_topic")
    model = take(str(option.name) for option in MODEL)
    options = parse_options(model.pop("method_options", ""))
    for name in options.keys() & inspect.signature(Learner).parameters.keys():
        raise UserError(f"{name} is not an option of a method; remove it from A2ING_METHOD_OPTIONS")
    model |= options
    settings = Settings(
        kafka=kafka, schema_registry=registry, renamed_topics=renamed, model=model, **values
    )
    if len(set(astuple(settings.topics))) < len(TOPIC_ROLES):
        raise UserError("two A2ING_*_TOPIC settings name the same topic; give each its own")
    return settings


def _if_flag(values: dict[str, Any], option: str, property_name: str) -> list[str]:
    """As a variable it is read with the other properties, and may come from a file like them."""
    value = values.pop(option)
    source = click.get_current_context().get_parameter_source(option)
    return [f"{property_name}={value}"] if source is ParameterSource.COMMANDLINE else []


def _refuse_misspelt(environment: Iterable[str]) -> None:
    """Only near misses: Kubernetes adds variables of its own for a Service named a2ing."""
    known = [
        str(option.name).upper() for option in (*DEPLOYMENT, *MODEL, *SERVICE) if option.envvar
    ]
    open_ended = (KAFKA_PREFIX, REGISTRY_PREFIX)
    for variable in environment:
        name = variable.removeprefix("A2ING_")
        if name != variable and name not in known and not variable.startswith(open_ended):
            for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
                raise UserError(f"there is no setting {variable}; did you mean A2ING_{meant}?")
