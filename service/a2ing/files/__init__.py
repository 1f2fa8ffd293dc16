"""One streaming reader for every file format that the commands take."""

from a2ing.files.reader import Batch, open_batches, read_labelled
from a2ing.files.source import FORMATS, Layout, Source

__all__ = ["FORMATS", "Batch", "Layout", "Source", "open_batches", "read_labelled"]
