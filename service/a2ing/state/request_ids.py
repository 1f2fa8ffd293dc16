"""Request ids, which carry the time of asking and a check of the deployment that asked.

The time says where in the requests topic to look for a late answer's vector. The check lets a
mistyped or foreign id be refused without looking.
"""

import re
import secrets
import zlib

_SHAPE = re.compile(r"([0-9a-f]{11})-[0-9a-f]{16}-[0-9a-f]{8}")


def new(name: str, asked_at_ms: int) -> str:
    return _with_check(name, f"{asked_at_ms:011x}-{secrets.token_hex(8)}")


def asked_at_ms(name: str, request_id: str) -> int | None:
    """None if this deployment cannot have made the id."""
    parts = _SHAPE.fullmatch(request_id)
    if parts is None or _with_check(name, request_id.rpartition("-")[0]) != request_id:
        return None
    return int(parts[1], 16)


def _with_check(name: str, body: str) -> str:
    return f"{body}-{zlib.crc32(f'{name}/{body}'.encode()):08x}"
