"""Read a label column. Text stays as written: 007, NA and 1.10 are classes like any other."""

import functools
from typing import Any

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import are_whole_numbers, is_number, show, to_text, without_fraction
from a2ing.learning.labels import normalise_label


class LabelColumn:
    def __init__(self, first: Block, column: int, *, required: bool) -> None:
        self.column = column
        self.required = required
        sample = [text for text in first.convert(column, to_text) if text is not None]
        distinct = set(sample)
        self.whole = are_whole_numbers(list(distinct))
        self.normalise = functools.lru_cache(4096)(self._normalise)
        measurements = not self.whole and all(map(is_number, distinct))
        if measurements and len(distinct) > max(10, len(sample) / 4) and "." in "".join(distinct):
            raise UserError(
                f"column {first.title(column)} holds measurements, such as {show(sample[0])}, "
                "not classes; check --label-column (positions count from 0)"
            )

    def read(self, block: Block) -> list[str | None]:
        return block.convert(self.column, self._label)

    def _label(self, cell: Any) -> str | None:
        if (text := to_text(cell)) is not None:
            return self.normalise(text)
        if self.required:
            raise ValueError("the label is missing")
        return None

    def _normalise(self, text: str) -> str:
        if "\n" in text:
            raise ValueError(f"the label {show(text)} has a line break; is a quote left open?")
        return normalise_label(without_fraction(text) if self.whole else text)
