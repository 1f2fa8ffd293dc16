"""msgpack and JSON as plain data."""

import json
from typing import Any

import msgspec

from a2ing.errors import UserError

DECODING_ERRORS = (ValueError, OverflowError, TypeError, RecursionError)
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def parse_plain(value: bytes) -> Any:
    text = value.removeprefix(_BYTE_ORDER_MARK)
    is_json = bool(text) and text[0] < 0x80
    try:
        return parse_json(text) if is_json else msgspec.msgpack.decode(value)
    except RecursionError:
        raise UserError("the record is nested too deeply") from None
    except DECODING_ERRORS as error:
        raise UserError(f"not valid {'JSON' if is_json else 'msgpack'}: {error}") from None


def parse_json(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)  # reads NaN, which Python's own json module and Jackson write
