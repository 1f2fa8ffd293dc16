"""Client properties, from the variables and flags that an operator gives."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from confluent_kafka import KafkaException, Producer

from a2ing.errors import UserError

KAFKA_PREFIX = "A2ING_KAFKA_"
REGISTRY_PREFIX = "A2ING_SCHEMA_REGISTRY_"
_FROM_FILE = ".file"


def kafka_properties(environment: Mapping[str, str], assignments: Iterable[str]) -> dict[str, str]:
    return _properties(KAFKA_PREFIX, environment, assignments, is_librdkafka_property)


def registry_properties(
    environment: Mapping[str, str], assignments: Iterable[str]
) -> dict[str, str]:
    return _properties(REGISTRY_PREFIX, environment, assignments, lambda _: False)


def variable_for(kafka_property: str) -> str:
    return KAFKA_PREFIX + kafka_property.upper().replace(".", "_")


def is_librdkafka_property(name: str) -> bool:
    """librdkafka has no call that lists its properties, but it names the first that it lacks."""
    try:
        Producer({name: "", "so.that.no.client.starts": ""})
    except KafkaException as refusal:
        return f'No such configuration property: "{name}"' not in refusal.args[0].str()
    except TypeError, ValueError:  # one of the Python client's own, such as a callback
        pass
    return False


def _properties(
    prefix: str,
    environment: Mapping[str, str],
    assignments: Iterable[str],
    exists: Callable[[str], bool],
) -> dict[str, str]:
    """A flag overrides a variable, and a variable with _FILE the one without."""
    given = []
    for variable, value in sorted(environment.items()):
        if variable.startswith(prefix):
            name = variable.removeprefix(prefix).lower()
            given.append((name if exists(name) else name.replace("_", "."), value))
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UserError("give a property as PROPERTY=VALUE, such as security.protocol=SSL")
        given.append((name, value))
    return dict(
        _from_file(name, value) if name.endswith(_FROM_FILE) and not exists(name) else (name, value)
        for name, value in given
    )


def _from_file(name: str, path: str) -> tuple[str, str]:
    try:
        return name.removesuffix(_FROM_FILE), Path(path).read_text().rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        # The path is left out: it may be the secret itself, given by mistake.
        cause = error.strerror if isinstance(error, OSError) else "it is not text"
        raise UserError(f"cannot read the file named by the setting {name}: {cause}") from None
