"""Tells an example's record from the fields of the label message that it shares a map with."""

from collections.abc import Iterable
from typing import Any

from a2ing.encoders.paths import look_up
from a2ing.messages.formats import JSON, convert
from a2ing.messages.meta import check_meta
from a2ing.messages.schemas import Label

LABEL_FIELDS = frozenset(Label.__struct_fields__)
# In an example only these are the message's. Any other name of `Label` may be the record's own.
_BESIDE_EXAMPLE = frozenset(("label", "junk", "by", "was", "restores", "request_id", "record"))
_OF_EXAMPLE = frozenset(("id", "vector", "text", "meta"))
_WITHOUT_EXAMPLE = LABEL_FIELDS - _OF_EXAMPLE - {"record"}
_NULL_HAS_MEANING = ("label", "was")


def split(data: dict[Any, Any], paths: Iterable[str]) -> tuple[Label, dict[Any, Any] | None]:
    """The message, and its example if it has one. A value at any of `paths` shows an example."""
    # Avro writes a field that is not set as null.
    given = {name: value for name, value in data.items() if value is not None}
    is_example = not given.keys() & {"request_id", "rename"} and _holds_record(given, paths)
    names = _BESIDE_EXAMPLE if is_example else _WITHOUT_EXAMPLE
    own = {name: data[name] for name in data.keys() & names}
    message = convert({n: own[n] for n in own if n in given or n in _NULL_HAS_MEANING}, Label)
    check_meta({name: own[name] for name in own.keys() - {"record"}}, JSON, "the message")
    if not is_example:
        return message, None
    if message.record is not None:
        return message, message.record | {name: given[name] for name in given.keys() & _OF_EXAMPLE}
    return message, {name: value for name, value in data.items() if name not in names}


def _holds_record(given: dict[Any, Any], paths: Iterable[str]) -> bool:
    if "record" in given or any(look_up(given, path) is not None for path in paths):
        return True
    # With nothing else to name it, it is an example, and reading it says what it lacks.
    others = given.keys() - _BESIDE_EXAMPLE - {"id", "meta"}
    return bool(others) and not others & {"ref", "key"}
