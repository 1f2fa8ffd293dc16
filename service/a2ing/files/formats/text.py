"""Text files, compressed or not: their numbered lines, and each line as one record."""

import bz2
import gzip
import io
import itertools
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from a2ing.errors import UserError
from a2ing.files.block import ROW_STEP, Block
from a2ing.files.source import Layout, Source

MAX_LINE_LENGTH = 2**24
_CHUNK_LENGTH = 2**21


def _open_zstd(file: Any) -> Any:
    import pyarrow

    return pyarrow.CompressedInputStream(file, "zstd")


_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
    b"\x28\xb5\x2f": _open_zstd,
}


def read(source: Source, expected: Layout) -> Iterator[Block]:
    with closing(Lines(source)) as lines:
        for numbers, texts in chunks(lines):
            columns = [[text.rstrip() for text in texts]]
            yield Block(["text"], 1, columns.__getitem__, numbers, lines.done)


class Lines:
    """Iterates over (number from 1, text with its line end), once."""

    def __init__(self, source: Source) -> None:
        self.number = 0
        self._encoding = source.encoding
        self._size = max(source.path.stat().st_size, 1)
        self._file = source.path.open("rb")
        decompress = _DECOMPRESSORS.get(self._file.peek(3)[:3], lambda file: file)
        self._text = io.TextIOWrapper(decompress(self._file), source.encoding)
        for _ in itertools.islice(self, source.skip_rows):
            pass

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while line := self._decode(self._text.readline, MAX_LINE_LENGTH):
            self.number += 1
            if len(line) == MAX_LINE_LENGTH:
                raise UserError(f"line {self.number} exceeds {MAX_LINE_LENGTH:,} characters")
            yield self.number, line

    def read(self, size: int) -> str:
        return self._decode(self._text.read, size)

    @property
    def done(self) -> float:
        return self._file.tell() / self._size

    def close(self) -> None:
        self._text.close()
        self._file.close()

    def _decode(self, read: Callable[[int], str], size: int) -> str:
        try:
            return read(size)
        except UnicodeError as error:
            raise UserError(
                f"the file is not {self._encoding.removesuffix('-sig')} text; "
                "give its --encoding, such as cp1252 or utf-16"
            ) from error
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise UserError(f"cannot read past line {self.number}: {error}") from error


def chunks[T](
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
