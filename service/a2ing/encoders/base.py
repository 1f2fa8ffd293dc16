"""What all encoders share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from a2ing.errors import UserError

# Only the start of a longer text is read, shown and stored.
MAX_TEXT_LENGTH = 10_000

Floats = NDArray[np.float32]


class Encoder(ABC):
    """A fixed function from records to vectors: it learns nothing and keeps no state."""

    name: str
    dimension: int | None  # None only for `vector`, whose width the first rows may set
    digest: str  # changes whenever the vectors would
    fields: str | None = None  # the list of the `fields` encoder, in its standard spelling

    def encode(self, records: Any) -> Floats:
        """One row for each of a list of texts, a list of dicts, or a DataFrame's rows."""
        parsed = []
        rows = _rows(records)
        if rows is not records and rows:
            self.check_table(rows[0].keys())
        for row, record in enumerate(rows):
            try:
                parsed.append(self.parse(record))
            except UserError as error:
                raise UserError(f"row {row}: {error}") from None
        return self.encode_parsed(parsed)

    def check_table(self, columns: Collection[str]) -> None:  # noqa: B027
        """Refuse a table that lacks a column, which a single record may."""

    @abstractmethod
    def parse(self, record: Any) -> Any:
        """Check one record, so that a caller can refuse it and keep the rest of a batch."""

    @abstractmethod
    def encode_parsed(self, parsed: Sequence[Any]) -> Floats:
        """One row for each result of `parse`."""


class VectorEncoder(Encoder):
    """Stands for records that arrive as vectors, which need no encoding."""

    name = "vector"
    digest = ""

    def __init__(self, dimension: int | None) -> None:
        self.dimension = dimension

    def parse(self, record: Any) -> Any:
        if isinstance(record, str | Mapping):
            raise UserError(
                "the model takes vectors; for text choose the encoder `words` or a sentence "
                "model, and for named fields the encoder `fields`"
            )
        return record

    def encode_parsed(self, parsed: Sequence[Any]) -> Floats:
        try:
            return np.asarray(parsed, np.float32)
        except (ValueError, TypeError) as error:
            raise UserError(f"vectors must be numbers, all of one length ({error})") from None


class TextEncoder(Encoder):
    def parse(self, record: Any) -> str:
        """A text, or a dict that has one under `text` or as its only value."""
        if type(record) is not str and isinstance(record, Mapping):
            if "text" not in record and len(record) != 1:
                raise UserError(f"the record has no `text`, only {names_of(record)}")
            record = record["text"] if "text" in record else next(iter(record.values()))
        return check_text(record)


def check_text(value: Any) -> str:
    if not isinstance(value, str):
        raise UserError(f"expected a text, not {value!r:.40}")
    text = value[:MAX_TEXT_LENGTH]
    # Half an emoji, as when a text was cut in UTF-16, is no reason to refuse the rest.
    return text if text.isascii() else text.encode(errors="replace").decode()


def names_of(record: Collection[Any]) -> str:
    """A record's first field names, for an error's text."""
    names = [f"`{name!s:.40}`" for name, _ in zip(record, range(12), strict=False)]
    return (", ".join(names) or "nothing") + (" and more" if len(record) > len(names) else "")


def _rows(records: Any) -> Any:
    """A table's rows as dicts; anything else as it is."""
    if isinstance(records, str | bytes | Mapping):
        raise UserError("expected a list of records; pass a single record as [record]")
    if hasattr(records, "column_names"):  # Arrow
        return records.to_pylist()
    if hasattr(records, "to_dicts"):  # Polars
        return records.to_dicts()
    if hasattr(records, "columns"):  # pandas, whose several kinds of gap all become None
        table = records.rename(columns=str)
        return table.astype(object).where(table.notna(), None).to_dict("records")
    if not isinstance(records, Iterable):
        raise UserError(f"expected a list of records, not {records!r:.40}")
    return records
