"""A record as it is kept for a label or a request: as it came, and as a vector."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from a2ing.errors import UserError
from a2ing.learning import Learner
from a2ing.messages import vectors
from a2ing.messages.inputs import InputReader
from a2ing.messages.vectors import Matrix, Vector
from a2ing.settings import Settings


class Example(Struct, kw_only=True, omit_defaults=True, gc=False):
    """`reason` and `predicted` are those of the request, if the record was asked about."""

    vector: Vector | None  # None in a model file whose model has it
    id: str | int | None = None
    content: bytes = b""
    encoding: str = ""
    request_id: str | None = None
    reason: str | None = None
    predicted: str | None = None

    @property
    def size(self) -> int:
        """About as many bytes as it takes to store."""
        return (vectors.size(self.vector) if self.vector else 0) + len(self.content)


def pack_content(record: Any, meta: Any) -> bytes:
    """Packed, the two take little memory and have a known size."""
    if record is None and meta is None:
        return b""
    try:
        return msgspec.msgpack.encode([record, meta])
    except OverflowError:  # only JSON has integers past 64 bits
        return msgspec.json.encode([record, meta])


def unpack_content(content: bytes) -> tuple[Any, Any]:
    """The record (a text, named fields, or None for a vector) and its `meta`."""
    if not content:
        return None, None
    record, meta = (msgspec.json if content[:1] == b"[" else msgspec.msgpack).decode(content)
    return record, meta


def encoding_of(learner: Learner) -> str:
    """Tells the vectors of one encoder from those of another. Vectors that came as such have ''."""
    settings = learner.settings
    if settings.encoder == "vector":
        return ""
    identity = f"{settings.encoder_digest}/{settings.fields}/{settings.dimension}"
    return hashlib.blake2b(identity.encode(), digest_size=4).hexdigest()


def encoded_for[Kind: Example](
    learner: Learner, examples: Sequence[Kind], settings: Settings | None = None
) -> list[Kind | UserError]:
    """Encode again those that another encoder read. `settings` say where a `meta` has its text."""
    encoding = encoding_of(learner)
    dimension = learner.settings.dimension or 0
    results: list[Kind | UserError] = [
        each
        if each.vector and vectors.fits(each.vector, dimension)
        else UserError(f"its vector does not have the model's dimension, {dimension}")
        for each in examples
    ]
    if stale := [row for row, each in enumerate(examples) if each.encoding != encoding]:
        reader = InputReader(settings or Settings(), learner.encoder)
        contents = (unpack_content(examples[row].content) for row in stale)
        for row, fresh in zip(stale, reader.stored(contents), strict=True):
            results[row] = (
                fresh
                if isinstance(fresh, UserError)
                else structs.replace(examples[row], vector=fresh.vector, encoding=encoding)
            )
    return results


def readable_by[Kind: Example](learner: Learner, examples: Sequence[Kind]) -> list[Kind]:
    """Like `encoded_for`, without those that the encoder cannot read."""
    return [each for each in encoded_for(learner, examples) if not isinstance(each, UserError)]


def matrix_of(examples: Sequence[Example], learner: Learner) -> Matrix:
    assert learner.settings.dimension is not None
    return vectors.stack([each.vector or b"" for each in examples], learner.settings.dimension)
