"""What the user says about a file, and what a model expects of one."""

from dataclasses import dataclass
from pathlib import Path

FORMATS = ("csv", "jsonl", "parquet", "numpy", "svmlight")


@dataclass(frozen=True)
class Source:
    """A file and how to read it. Whatever is None or empty is worked out from the file.

    A column is a name, a position from 0 (negative from the end), "first" or "last".
    `feature_columns` also takes inclusive ranges, "FROM:TO". The path "-" is standard input.
    """

    path: Path
    label_column: str | None = None
    id_column: str | None = None
    meta_columns: tuple[str, ...] = ()
    ignore_columns: tuple[str, ...] = ()
    feature_columns: tuple[str, ...] = ()
    file_format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    first_index: int | None = None


@dataclass(frozen=True)
class Layout:
    """What a vector's positions mean, as far as that is known."""

    dimension: int | None = None
    names: tuple[str, ...] | None = None
    first_index: int | None = None

    def completed_by(self, other: "Layout") -> "Layout":
        first_index = other.first_index if self.first_index is None else self.first_index
        return Layout(self.dimension or other.dimension, self.names or other.names, first_index)
