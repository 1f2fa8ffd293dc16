"""Read a label column. Text stays as written: 007, NA and 1.10 are classes like any other."""

import functools
from typing import Any

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import are_whole_numbers, is_number, show, to_text, without_fraction
from a2ing.learning import JUNK, normalise_label

# What pandas, spreadsheets and databases write for a gap. The second kind can also be a name.
_GAPS = {"nan", "NaN", "<NA>", "#N/A", "\\N"}
_GAPS_AMONG_NUMBERS = _GAPS | {"NA", "N/A", "NULL", "null", "None", "?"}


class LabelColumn:
    def __init__(self, first: Block, column: int, *, required: bool, exact: bool) -> None:
        self.column = column
        self._required = required
        self._exact = exact
        self._spellings: dict[str, str] = {}
        self._name = functools.lru_cache(4096)(self._class_name)
        sample = [text for text in first.convert(column, to_text) if text and text != JUNK]
        distinct = set(sample) - _GAPS_AMONG_NUMBERS
        self._whole = bool(distinct or not sample) and are_whole_numbers(list(distinct))
        self._gaps = _GAPS_AMONG_NUMBERS if self._whole and distinct else _GAPS
        measurements = not self._whole and all(map(is_number, distinct))
        if measurements and len(distinct) > max(10, len(sample) / 4) and "." in "".join(distinct):
            raise UserError(
                f"column {first.title(column)} holds measurements, such as {show(sample[0])}, "
                "not classes; check --label-column (positions count from 0)"
            )

    def read(self, block: Block) -> list[str | None]:
        return block.convert(self.column, self._label)

    def _label(self, cell: Any) -> str | None:
        if isinstance(cell, str) and cell == JUNK:
            return JUNK
        if isinstance(cell, bool):
            return normalise_label(cell)
        if (text := to_text(cell)) is not None and text not in self._gaps:
            return self._name(text)
        if self._required:
            raise ValueError("the label is missing")
        return None

    def _class_name(self, text: str) -> str:
        if "\n" in text:
            raise ValueError(f"the label {show(text)} has a line break; is a quote left open?")
        name = normalise_label(without_fraction(text) if self._whole else text)
        # Single letters are exempt: handwriting has both a and A.
        other = self._spellings.setdefault(" ".join(name.casefold().split()), name)
        if other != name and len(name) > 1 and not self._exact:
            raise ValueError(
                f"the label {show(name)} is spelt {show(other)} further up; make them alike, "
                "or give --exact-labels if they are two classes"
            )
        return name
