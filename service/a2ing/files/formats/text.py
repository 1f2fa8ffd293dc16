"""Numbered lines of a text file, compressed or not."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from a2ing.errors import UserError
from a2ing.files.block import ROW_STEP
from a2ing.files.source import Source

T = TypeVar("T")

MAX_LINE_LENGTH = 2**24
_CHUNK_LENGTH = 2**21
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


class Lines:
    """Iterates over (number from 1, text with its line end), once."""

    def __init__(self, source: Source) -> None:
        self.first = source.skip_rows + 1
        self._source = source
        self._size = max(source.path.stat().st_size, 1)
        self._file = source.path.open("rb")
        self._lines = self._read()

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self._lines

    @property
    def done(self) -> float:
        return 1.0 if self._file.closed else self._file.tell() / self._size

    def close(self) -> None:
        self._file.close()

    def _read(self) -> Iterator[tuple[int, str]]:
        decompress = _DECOMPRESSORS.get(self._source.path.suffix.lower(), lambda file: file)
        number = 0
        try:
            with io.TextIOWrapper(decompress(self._file), self._source.encoding) as text:
                while line := text.readline(MAX_LINE_LENGTH):
                    number += 1
                    if len(line) == MAX_LINE_LENGTH:
                        raise UserError(f"line {number} exceeds {MAX_LINE_LENGTH:,} characters")
                    if number >= self.first:
                        yield number, line
        except UnicodeError as error:
            raise UserError(
                f"the file is not {self._source.encoding.removesuffix('-sig')} text; "
                "give its --encoding, such as cp1252 or utf-16"
            ) from error
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise UserError(f"cannot read past line {number}: {error}") from error


def chunks(
    rows: Iterable[tuple[int, T]], text_of: Callable[[T], str] = str
) -> Iterator[tuple[list[int], list[T]]]:
    """Group the rows that are not blank into blocks, each beside its line numbers."""
    numbers, block, length = [], [], 0
    for number, row in rows:
        if not (text := text_of(row)) or text.isspace():
            continue
        numbers.append(number)
        block.append(row)
        length += len(text) + 50
        if length >= _CHUNK_LENGTH and len(block) % ROW_STEP == 0:
            yield numbers, block
            numbers, block, length = [], [], 0
    if block:
        yield numbers, block
