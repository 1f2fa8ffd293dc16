"""Pick the module that reads a file. Each has `read(source, expected)`, which yields blocks."""

import dataclasses
import importlib
import re
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.formats.text import Lines
from a2ing.files.source import Layout, Source

_MAGIC = {b"PAR1": "parquet", b"\x93NUMPY": "numpy", b"PK\x03\x04": "numpy"}
_SVMLIGHT_LINE = re.compile(r"[^\s:]+([ \t]+(qid|\d+):[-+.\w]+)+\s*(#.*)?", re.DOTALL)


def read_blocks(source: Source, expected: Layout) -> Generator[Block]:
    # Loaded on demand: pyarrow takes longer to import than a small job runs.
    try:
        module = importlib.import_module(f"{__name__}.{source.file_format or _recognise(source)}")
        yield from module.read(source, expected)
    except ModuleNotFoundError as error:
        raise UserError(
            f"reading it needs the package {error.name}. Install a2ing with its `files` extra; "
            "in a clone: pip install '.[files]'"
        ) from error


@contextmanager
def rereadable(source: Source) -> Iterator[Source]:
    """Copy a pipe or standard input to a temporary file, since formats seek and read twice."""
    path = source.path
    if str(path) != "-" and path.is_file():
        yield source
        return
    with tempfile.TemporaryDirectory(prefix="a2ing-") as folder:
        copy = Path(folder, path.name)
        piped = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
        with piped as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield dataclasses.replace(source, path=copy)


def _recognise(source: Source) -> str:
    """By content: published data sets are named .data, .tra, .t, .txt or nothing at all."""
    if source.path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError("spreadsheet workbooks are not read; save the sheet as CSV")
    with source.path.open("rb") as file:
        start = file.read(8)
    for magic, name in _MAGIC.items():
        if start.startswith(magic):
            return name
    if {".jsonl", ".ndjson", ".json"} & {suffix.lower() for suffix in source.path.suffixes[-2:]}:
        return "jsonl"
    with closing(Lines(source)) as lines:
        for _, line in lines:
            text = line.strip()
            # An svmlight row of zeros is a bare label, which says nothing yet.
            if text and not text.startswith("#") and not re.fullmatch(r"[-+.\d]+", text):
                if text.startswith("{"):
                    return "jsonl"
                return "svmlight" if _SVMLIGHT_LINE.fullmatch(text) else "csv"
    return "csv"
