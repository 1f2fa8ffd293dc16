"""Find a file's columns by name or position, and look at their first cells."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from a2ing.errors import UserError
from a2ing.files.block import ROW_STEP, Block
from a2ing.files.cells import is_blank, is_missing, show
from a2ing.files.vectors import is_vector

LABEL_NAMES = ("label", "labels", "class", "target")
TEXT_NAMES = ("text", "message", "msg", "body", "content", "question", "query", "sentence", "log")
_SAMPLE_ROWS = 32
_MAX_DEPTH = 16


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def list_titles(block: Block, columns: Sequence[int]) -> str:
    if len(columns) <= 8:
        return ", ".join(map(block.title, columns))
    return f"{list_titles(block, columns[:4])}, ..., {list_titles(block, columns[-3:])}"


class Columns:
    """Those of a file's first block, with the fields inside its objects as `a.b`."""

    def __init__(self, block: Block, wanted: Iterable[str] = ()) -> None:
        """`wanted` are names to look for in later objects, even if these have none."""
        if block.names:
            inner = [*_inner_names(block)]
            known = {*map(fold, [*block.names, *inner])}
            absent = [name for name in wanted if block.open_ended and fold(name) not in known]
            block = block.select([*block.names, *inner, *dict.fromkeys(absent)], block.width)
        self.block = block
        self.names = block.names or ()
        self.by_name: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            self.by_name.setdefault(fold(name), []).append(column)
        self.samples: dict[int, list[Any]] = {}
        self.filled: dict[int, list[Any]] = {}
        self.width = block.width
        # A separator at the end of each line makes a column that is not one.
        while self.width > 1 and not any(self.names[self.width - 1 : self.width]):
            if not self.is_empty(self.width - 1):
                break
            self.width -= 1

    def is_empty(self, column: int) -> bool:
        return all(map(is_blank, self.sample(column))) and all(
            map(is_blank, self.block.values(column))
        )

    def sample(self, column: int) -> list[Any]:
        if column not in self.samples:
            self.samples[column] = self.block.values(column, _SAMPLE_ROWS)
        return self.samples[column]

    def present(self, column: int) -> list[Any]:
        """Some cells that hold a value, however far down the first one is."""
        if column not in self.filled:
            found = [cell for cell in self.sample(column) if not is_missing(cell)]
            cells = found or itertools.filterfalse(is_missing, self.block.values(column))
            self.filled[column] = list(itertools.islice(cells, _SAMPLE_ROWS))
        return self.filled[column]

    def holds_objects(self, column: int) -> bool:
        return any(isinstance(cell, dict) and not is_vector(cell) for cell in self.sample(column))

    def folded(self, column: int) -> str:
        return fold(self.names[column]) if self.names else ""

    def named(self, name: str) -> list[int]:
        """The column of that name, if there is one. Letter case counts only where it must."""
        found = self.by_name.get(fold(name), [])
        found = [column for column in found if self.names[column] == name] or found
        if len(found) > 1:
            raise UserError(f"{len(found)} columns are named {show(name)}")
        return found

    def find(self, column: str) -> int:
        if found := self.named(column):
            return found[0]
        width = self.width
        position = {"first": "0", "last": "-1"}.get(fold(column), column.strip())
        if re.fullmatch(r"-?\d{1,9}", position) and -width <= int(position) < width:
            if int(position) < 0 and not self.names and width < self.block.width:
                raise UserError(
                    f"{show(column)} is ambiguous, as each line ends in a separator or in an empty "
                    f"column; count from 0 instead (the last column with values is {width - 1})"
                )
            return int(position) % width
        if any(fold(str(self.sample(other)[0])) == fold(column) for other in range(width)):
            raise UserError(
                f"{show(column)} is on {self.block.unit} {self.block.places[0]}, which was read "
                "as a record; check --skip-rows and --header"
            )
        known = f"are {list_titles(self.block, range(width))}" if self.names else "have no names"
        raise UserError(
            f"there is no column {show(column)}; the columns {known}, "
            f"and their positions run from 0 to {width - 1}"
        )

    def span(self, text: str) -> range:
        first, _, last = (text, "", "") if self.named(text) else text.partition(":")
        start, end = self.find(first), self.find(last or first)
        if end < start:
            raise UserError(f"the columns {show(text)} run backwards")
        return range(start, end + 1)

    def within(self, columns: Iterable[int]) -> set[int]:
        """The fields inside these columns."""
        parents = tuple(f"{self.names[column]}." for column in columns if self.names)
        inner = range(self.block.width, len(self.names))
        return {column for column in inner if self.names[column].startswith(parents)}

    def as_taught(self, names: Sequence[str]) -> list[int]:
        if not self.names:  # their fields are named by position
            return [self.find(name) for name in names]
        if missing := [name for name in names if not self.named(name)]:
            raise UserError(
                f"the model was taught with the column {show(missing[0])}, which is missing "
                f"({len(missing)} of its {len(names)} are); if the columns have other names here, "
                "list them in the model's order with --feature-columns"
            )
        return [self.named(name)[0] for name in names]


def _inner_names(block: Block) -> Iterator[str]:
    def paths(name: str, cell: Any, depth: int) -> Iterator[str]:
        if isinstance(cell, dict) and not is_vector(cell) and depth < _MAX_DEPTH:
            for key, value in cell.items():
                yield f"{name}.{key}"
                yield from paths(f"{name}.{key}", value, depth + 1)

    found: dict[str, None] = {}
    for column, name in enumerate(block.names or ()):
        if isinstance(cells := block.column(column), list):
            for cell in cells[:ROW_STEP]:
                found.update(dict.fromkeys(paths(name, cell, 0)))
    return (name for name in found if name not in (block.names or ()))
