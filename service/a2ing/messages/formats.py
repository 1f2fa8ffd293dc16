"""The two encodings of public messages."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from a2ing.errors import UserError
from a2ing.messages.schemas import MAX_RECORD_BYTES

Header = tuple[str, bytes | None]
Message = TypeVar("Message")


@dataclass(frozen=True)
class Format:
    name: str
    encode: Callable[[Any], bytes]
    _decoder_for: Callable[[type], Any]

    @property
    def header(self) -> Header:
        return "content-type", f"application/{self.name}".encode()

    def decode(self, value: bytes | None, kind: type[Message]) -> Message:
        if value is None:
            raise UserError("the record's value is null")
        if len(value) > MAX_RECORD_BYTES:
            raise UserError(f"the record has {len(value)} bytes; the limit is {MAX_RECORD_BYTES}")
        try:
            message: Message = self._decoder_for(kind).decode(value)
        except RecursionError:
            raise UserError("the record is nested too deeply") from None
        except (ValueError, OverflowError, TypeError) as error:
            raise UserError(
                f"not a valid {kind.__name__.lower()} message in {self.name}: {error}"
            ) from None
        return message


MSGPACK = Format(
    "msgpack", msgspec.msgpack.Encoder().encode, functools.cache(msgspec.msgpack.Decoder)
)
JSON = Format("json", msgspec.json.Encoder().encode, functools.cache(msgspec.json.Decoder))
FORMATS = {format.name: format for format in (MSGPACK, JSON)}


def format_of(headers: Iterable[Header] | None, default: Format) -> Format:
    """The format that a record's content-type header names, if it has one."""
    for name, value in headers or ():
        if value and name.lower() == "content-type":
            for format in FORMATS.values():
                if format.name.encode() in value.lower():
                    return format
            raise UserError(
                f"unknown content-type {value[:80]!r}; use application/json or application/msgpack"
            )
    return default
