"""One streaming reader for every file format that the commands take."""

from a2ing.files.reader import FileBatch, open_batches, read_labelled
from a2ing.files.source import FORMATS, Layout, Source

__all__ = ["FORMATS", "FileBatch", "Layout", "Source", "open_batches", "read_labelled"]
