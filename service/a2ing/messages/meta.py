"""The limits of `meta`, which is copied from a record into its label request."""

from typing import Any

from a2ing.errors import UserError
from a2ing.messages.formats import JSON, MSGPACK, Format
from a2ing.messages.schemas import MAX_META_BYTES, MAX_META_DEPTH

_CONTAINERS = frozenset((dict, list))
_TOO_DEEP = f"is nested too deeply; the limit is {MAX_META_DEPTH} levels"


def check_meta(meta: Any, format: Format, name: str = "meta") -> None:
    carrier = MSGPACK if format.name == "msgpack" else JSON  # Avro carries it as JSON text
    try:
        size = len(carrier.encode(meta))
    except RecursionError:
        raise UserError(f"{name} {_TOO_DEEP}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError(f"{name} cannot be written as {carrier.name}: {error}") from None
    if size > MAX_META_BYTES:
        raise UserError(f"{name} has {size} bytes; the limit is {MAX_META_BYTES}")
    if type(meta) in _CONTAINERS and _deeper_than(MAX_META_DEPTH, meta):
        raise UserError(f"{name} {_TOO_DEEP}")


def _deeper_than(levels: int, container: Any) -> bool:
    if not levels:
        return True
    for value in container.values() if type(container) is dict else container:
        if type(value) in _CONTAINERS and _deeper_than(levels - 1, value):
            return True
    return False
