"""Encoders turn a record, which is a text or named fields, into a vector.

>>> load("words").encode(["Where is my card?"]).shape
(1, 1024)
"""

from collections.abc import Iterable
from pathlib import Path

from a2ing.encoders.base import MAX_TEXT_LENGTH, Encoder, VectorEncoder
from a2ing.encoders.fields import Field, FieldsEncoder, format_fields, parse_fields
from a2ing.encoders.words import WordsEncoder
from a2ing.errors import UserError

__all__ = [
    "MAX_TEXT_LENGTH",
    "Encoder",
    "Field",
    "format_fields",
    "load",
    "parse_fields",
    "reads",
]


def reads(name: str) -> str:
    """What the named encoder reads: `vector`, `fields` or `text`. No model is loaded."""
    return name if name in ("vector", "fields") else "text"


def load(
    name: str,
    fields: str | Iterable[str] | None = None,
    dimension: int | None = None,
    digest: str | None = None,
) -> Encoder:
    """Return `vector`, `words`, `fields`, or the sentence model of this name or folder.

    `fields` is the list that the `fields` encoder reads, as in `duration,protocol:category`.
    `dimension` is the width of `vector` and `words`; the others have their own, which it must
    equal. `digest` is the one that a stored model pinned: any other encoder is refused.
    """
    if fields and name != "fields":
        raise UserError(f"fields are given, but the encoder is {name!r}; set it to `fields`")
    encoder = _build(name, fields, dimension)
    if dimension not in (None, encoder.dimension):
        raise UserError(
            f"the encoder {name!r} has dimension {encoder.dimension}, not {dimension}; "
            "leave the dimension unset"
        )
    if digest and digest != encoder.digest:
        raise UserError(
            f"the encoder {name!r} is not the one that the model learned with: its digest is "
            f"{encoder.digest}, not {digest}. Restore its files, or encode the labels again with "
            "`a2ing rebuild --encoder`"
        )
    return encoder


def _build(name: str, fields: str | Iterable[str] | None, dimension: int | None) -> Encoder:
    if name == "vector":
        return VectorEncoder(dimension)
    if name == "words":
        return WordsEncoder(dimension)
    if name == "fields":
        return FieldsEncoder(parse_fields(fields or ""))
    if "/" not in name and not Path(name or "?").is_dir():
        raise UserError(
            f"unknown encoder {name!r}; choose vector, words, fields, a folder, or a Hugging Face "
            "name such as sentence-transformers/all-MiniLM-L6-v2"
        )
    try:
        from a2ing.encoders.sentences import load_model
    except ImportError as error:
        raise UserError(
            f"the encoder {name!r} needs the extra `text` ({error}); "
            "in a clone: pip install '.[text]'"
        ) from None
    return load_model(name)
