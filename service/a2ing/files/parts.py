"""The files behind a path: itself, a copy of a pipe, or those in a folder or a zip archive."""

import dataclasses
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Generator
from contextlib import closing, nullcontext
from pathlib import Path
from urllib.parse import unquote

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.formats import read_blocks
from a2ing.files.source import Layout, Source

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parts(source: Source, expected: Layout) -> Generator[Block]:
    with tempfile.TemporaryDirectory(prefix="a2ing-") as scratch:
        root = _unpacked(_on_disk(source.path, Path(scratch)), Path(scratch, "unpacked"))
        # Spark and macOS put _SUCCESS, .crc files and __MACOSX beside the data.
        parts = [Path()] if root.is_file() else sorted(_visible_files(root))
        for number, part in enumerate(parts):
            prefix = f"{part} " if len(parts) > 1 else ""
            try:
                with closing(
                    read_blocks(dataclasses.replace(source, path=root / part), expected)
                ) as blocks:
                    for block in blocks:
                        block.unit = prefix + block.unit
                        block.done = (number + block.done) / len(parts)
                        yield _with_partition_columns(block, part)
            except UserError as error:
                raise UserError(f"{part}: {error}") if prefix else error from None


def _on_disk(path: Path, scratch: Path) -> Path:
    """Copy a pipe or standard input, since formats seek and read twice."""
    if str(path) != "-" and (path.is_file() or path.is_dir()):
        return path
    piped = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
    with piped as pipe, (copy := scratch / f"piped{path.name}").open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def _unpacked(path: Path, folder: Path) -> Path:
    if path.is_dir() or not zipfile.is_zipfile(path):
        return path
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if {"[Content_Types].xml", "mimetype"} & {*names}:
                raise UserError("spreadsheet workbooks are not read; save the sheet as CSV")
            if any(name.endswith(".npy") for name in names):
                return path
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"cannot unpack it: {error}") from error
    return folder


def _visible_files(root: Path) -> list[Path]:
    files = [path.relative_to(root) for path in root.rglob("*") if path.is_file()]
    return [path for path in files if not any(name[0] in "._" for name in path.parts)]


def _with_partition_columns(block: Block, part: Path) -> Block:
    """A partitioned table keeps a column only in its folders' names, as in `label=cat/`."""
    pairs = [name.split("=", 1) for name in part.parent.parts if "=" in name]
    pairs = [[*map(unquote, pair)] for pair in pairs if pair[0] not in (block.names or pair)]
    if not pairs:
        return block

    def column(position: int) -> object:
        if position < block.width:
            return block.column(position)
        value = pairs[position - block.width][1]
        return [None if value == _NULL_PARTITION else value] * len(block.places)

    names = [*(block.names or ()), *(name for name, _ in pairs)]
    return dataclasses.replace(block, names=names, width=len(names), column=column)
