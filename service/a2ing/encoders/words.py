"""Text as hashed words and character n-grams."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np

from a2ing.encoders.base import Floats, TextEncoder
from a2ing.errors import UserError

DEFAULT_DIMENSION = 1024
MAX_DIMENSION = 4096

# A run with a digit in it: a number, an address, a UUID, a host name such as node-17.example.
_NUMBER_OR_ID = re.compile(r"(?<![a-z0-9_.-])[a-z_.-]*+[0-9][a-z0-9_.-]*+")
# Without this, every log line would be new on the first of each month.
_NAME_IN_DATE = re.compile(
    r"\b(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
    r"[ ,/]{1,3}){1,2}(?=[0-9])"
)
# Anything but spaces and ASCII punctuation: \w would cut words at their combining marks.
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]{1,40}")
_NGRAM_LENGTHS = (3, 4)
_HASHED = np.dtype([("hash", "<u4"), ("weight", "<f4")])


class WordsEncoder(TextEncoder):
    """Each distinct word weighs the same: half as itself, and half as its n-grams.

    Numbers, dates and ids all count as one word, so the lines of one log template get one vector.
    """

    name = "words"
    digest = "words-1"
    dimension: int

    def __init__(self, dimension: int | None = None) -> None:
        self.dimension = DEFAULT_DIMENSION if dimension is None else dimension
        if not 1 <= self.dimension <= MAX_DIMENSION:
            raise UserError(f"the dimension of `words` must be from 1 to {MAX_DIMENSION}")

    def encode_parsed(self, parsed: Sequence[str]) -> Floats:
        distinct: dict[str, int] = {}
        places = [distinct.setdefault(_masked(text), len(distinct)) for text in parsed]
        rows = [b"".join(map(_hashed, _words(text))) for text in distinct]
        features = np.frombuffer(b"".join(rows), _HASHED)
        counts = np.fromiter(map(len, rows), np.intp, len(rows)) // _HASHED.itemsize
        starts = np.repeat(np.arange(len(rows)) * self.dimension, counts)
        vectors = np.zeros((len(rows), self.dimension), np.float32)
        np.add.at(vectors.ravel(), starts + features["hash"] % self.dimension, features["weight"])
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        vectors /= np.maximum(lengths, np.float32(1e-6))
        return vectors if len(rows) == len(places) else vectors[places]


def _masked(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _NUMBER_OR_ID.sub(" 0 ", _NAME_IN_DATE.sub("", folded))


def _words(masked: str) -> list[str]:
    """Sorted, so that the same words always add up to the same bits. No word is a word too."""
    return sorted(set(_WORD.findall(masked))) or [""]


@lru_cache(maxsize=50_000)
def _hashed(word: str) -> bytes:
    edged = f"<{word}>"
    ngrams = [edged[at : at + n] for n in _NGRAM_LENGTHS for at in range(len(edged) - n + 1)]
    features = np.empty(1 + len(ngrams), _HASHED)
    hashes = np.array([crc32(each.encode()) for each in (f" {word}", *ngrams)], np.uint64)
    # CRC is linear, so similar n-grams would collide in patterns; a multiplication scatters them.
    mixed = (hashes * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    features["hash"] = mixed >> np.uint64(1)
    features["weight"] = np.where(mixed & np.uint64(1), 1, -1)  # collisions cancel on average
    features["weight"][1:] /= max(1, len(ngrams)) ** 0.5
    return features.tobytes()
