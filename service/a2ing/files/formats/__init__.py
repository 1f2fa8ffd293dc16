"""Pick the module that reads a file. Each has `read(source, expected)`, which yields blocks."""

import dataclasses
import importlib
import re
from collections.abc import Generator
from contextlib import closing

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.columns import TEXT_NAMES, fold
from a2ing.files.formats.text import Lines
from a2ing.files.source import Layout, Source

_MODULES = {"jsonl": "json", "parquet": "arrow", "lines": "text"}
_MAGIC = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\x93NUMPY": "numpy",
    b"PK\x03\x04": "numpy",
}
_START_LENGTH = 2**16
# The first match decides. An svmlight row of zeros is a bare label, which says nothing yet.
_STARTS = {
    "arff": r"(%.*+\s+)*+(?i:@relation)\s",
    "json": r"\[\s*([{\"]|\]\s*$|\[.*\][ \t]*[,\]]\s*(\[|$)|\[\s*\n)|\{[ \t]*\r?\n",
    "jsonl": r"\{\s*[\"}]|\[[-+.,\deE ]+\][ \t]*(\n|$)",
    "svmlight": r"((#.*+|[-+.\d]+)\s*\n)*+[^\s:]+([ \t]+(qid|\d+):[-+.\w]+)+[ \t\r]*(#|\n|\S*$)",
}


def read_blocks(source: Source, expected: Layout) -> Generator[Block]:
    name = source.file_format or _recognise(source, expected)
    # Loaded on demand: pyarrow takes longer to import than a small job runs.
    module = importlib.import_module(f"{__name__}.{_MODULES.get(name, name)}")
    yield from module.read(dataclasses.replace(source, file_format=name), expected)


def _recognise(source: Source, expected: Layout) -> str:
    """By content: published data sets are named .data, .tra, .t, .txt or nothing at all."""
    suffixes = {suffix.lower() for suffix in source.path.suffixes[-2:]}
    if suffixes & {".xlsx", ".xls", ".ods"}:
        raise UserError("spreadsheet workbooks are not read; save the sheet as CSV")
    with source.path.open("rb") as file:
        magic = file.read(8)
    for prefix, name in _MAGIC.items():
        if magic.startswith(prefix):
            return name
    with closing(Lines(source)) as lines:
        start = lines.read(_START_LENGTH).lstrip()
    for name, pattern in _STARTS.items():
        if re.match(pattern, start) and not (name == "svmlight" and expected.reads_text):
            return name
    if suffixes & {".json", ".jsonl", ".ndjson"}:
        return "jsonl"
    header = map(fold, re.split(r'[,;\t|"]', start.partition("\n")[0]))
    has_columns = suffixes & {".csv", ".tsv"} or source.named_columns or {*header} & {*TEXT_NAMES}
    return "lines" if expected.reads_text and not has_columns else "csv"
