"""The names by which a label finds its record: refs, request ids and keys.

A key identifies a label in the store and in the model. A record that is labelled once through its
request and once through its ref has one key, so the second label corrects the first.
"""

import hashlib
import json
import re
import zlib
from typing import Any, NamedTuple

import msgspec

from a2ing.errors import UserError
from a2ing.learning.inputs import fingerprints
from a2ing.messages import vectors
from a2ing.messages.vectors import Vector

_NUMBER = "(0|[1-9][0-9]{0,17})"
_REF = re.compile(f"([0-9a-f]{{8}})-{_NUMBER}-{_NUMBER}")
# The time of asking, the key after a `k` (format 1 had a random number), and a check.
_REQUEST_ID = re.compile(r"([0-9a-f]{11})-(k[0-7]|[0-9a-f])[0-9a-f]{15}-[0-9a-f]{8}")


class Place(NamedTuple):
    partition: int
    offset: int


class Refs:
    """Names the records of one features topic. A recreated topic has other refs."""

    def __init__(self, name: str, topic_id: str) -> None:
        self.check = _check(name, topic_id)

    def prefix(self, partition: int) -> str:
        """A ref is this, followed by the record's offset."""
        return f"{self.check}-{partition}-"

    def place(self, ref: str) -> Place:
        parts = _REF.fullmatch(ref)
        if parts is None:
            raise UserError(f"unknown ref {ref[:80]!r}; copy it from a prediction")
        if parts[1] != self.check:
            raise UserError(
                f"unknown ref {ref!r}: it is from another deployment, or from a features topic "
                "that was deleted since"
            )
        return Place(int(parts[2]), int(parts[3]))


def request_id(name: str, asked_at_ms: int, key: int) -> str:
    """The time says where on the requests topic to look for a late answer's record."""
    body = f"{asked_at_ms:011x}-k{key:016x}"
    return f"{body}-{_check(name, body)}"


def asked_at_ms(name: str, request_id: str) -> int | None:
    """None if this deployment cannot have made the id."""
    parts, (body, _, check) = _REQUEST_ID.fullmatch(request_id), request_id.rpartition("-")
    return int(parts[1], 16) if parts and check == _check(name, body) else None


def holds_key(request_id: str) -> bool:
    """False for the ids of format 1."""
    return request_id[12:13] == "k"


def key_of_request(request_id: str) -> int:
    if holds_key(request_id):
        return int(request_id[13:29], 16)
    return _key(f"request/{request_id}")


def key_of_ref(ref: str) -> int:
    return _key(f"ref/{ref}")


def key_of_example(id: str | int | None, vector: Vector, dimension: int) -> int:
    """Without an id it is the learner's own default, so imported examples can be corrected."""
    fingerprint = int(fingerprints(vectors.stack([vector], dimension))[0])
    return fingerprint if id is None else _key(f"example/{fingerprint}/{id}")


def key_of_record(id: str | int | None, record: Any) -> int:
    """For a text or named fields. It does not depend on the encoder, which may change."""
    # Through JSON, whose keys are all text and can be sorted.
    plain = msgspec.json.encode([None if id is None else str(id), record], enc_hook=repr)
    return _key(f"record/{json.dumps(json.loads(plain), sort_keys=True)}")


def parse_key(text: str) -> int:
    if not (re.fullmatch("[0-9]{1,19}", text) and int(text) < 2**63):
        raise UserError(f"{text[:80]!r} is not a key; copy it from `a2ing labels`")
    return int(text)


def _key(identity: str) -> int:
    return int.from_bytes(hashlib.blake2b(identity.encode(), digest_size=8).digest()) >> 1


def _check(name: str, text: str) -> str:
    return f"{zlib.crc32(f'{name}/{text}'.encode()):08x}"
