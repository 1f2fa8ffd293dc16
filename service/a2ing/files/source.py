"""What the user says about a file, and what a model expects of one."""

from dataclasses import astuple, dataclass
from pathlib import Path

from a2ing import encoders

FORMATS = ("csv", "jsonl", "json", "parquet", "arrow", "numpy", "svmlight", "arff", "lines")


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
    text_column: str | None = None
    exact_labels: bool = False
    label: str | None = None  # of every record

    @property
    def has_labels(self) -> bool:
        return self.label_column is not None or self.label is not None

    @property
    def named_columns(self) -> list[str]:
        single = (self.label_column, self.id_column, self.text_column)
        listed = (*self.meta_columns, *self.ignore_columns, *self.feature_columns)
        return [column for column in (*single, *listed) if column]


@dataclass(frozen=True)
class Layout:
    """What a model reads: its encoder and fields, or what a vector's positions mean."""

    dimension: int | None = None
    names: tuple[str, ...] | None = None
    first_index: int | None = None
    encoder: str = "vector"
    fields: str | None = None

    @property
    def reads_text(self) -> bool:
        return encoders.reads(self.encoder) == "text"

    def completed_by(self, other: Layout) -> Layout:
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Layout(*(theirs if own is None else own for own, theirs in pairs))
