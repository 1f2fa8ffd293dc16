"""Decide which columns are features, label, id and meta. What is in doubt is refused."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from a2ing.errors import UserError
from a2ing.files.block import Block
from a2ing.files.cells import is_blank, is_missing, is_numeric, is_vector, show
from a2ing.files.source import Layout, Source

LABEL_NAMES = ("label", "labels", "class", "target")
_VECTOR_NAMES = ("vector", "embedding", "embeddings", "features", "x")
_IDENTIFIER = re.compile(
    r"(?i:#|id|uuid|idx|index|timestamp|unnamed: \d+|__index_level_\d+__|.*[_ .-]id|id[_ .-].*)"
    r"|.*[a-z]I[dD]"
)
_SAMPLE_ROWS = 32


@dataclass(frozen=True)
class Roles:
    """Column positions. With `packed`, the one feature column holds whole vectors."""

    features: list[int]
    packed: bool
    label: int | None
    id: int | None
    meta: list[int]
    left_out: list[int]
    trailing: range


def assign_roles(block: Block, source: Source, expected: Layout, *, need_label: bool) -> Roles:
    """Judge by the file's first block."""
    columns = _Columns(block)
    label = None if source.label_column is None else columns.find(source.label_column)
    if label is None and need_label:
        label = columns.evident_label()
    meta = [columns.find(column) for column in source.meta_columns] or columns.named("meta")
    ids = columns.named("id") if source.id_column is None else [columns.find(source.id_column)]
    ignored = {columns.find(column) for column in source.ignore_columns}
    if not source.meta_columns:
        meta = [column for column in meta if column not in ignored]
    if source.id_column is None:
        ids = [column for column in ids if column not in ignored and column != label]
    spoken_for = {label, *ids, *meta, *ignored}
    free = [column for column in range(columns.width) if column not in spoken_for]

    if source.feature_columns:
        features = [column for span in source.feature_columns for column in columns.span(span)]
        if expected.names and {*map(fold, expected.names)} == {*columns.folded(features)}:
            features = columns.as_taught(expected.names)
        free = []
    elif (
        expected.names
        and block.names
        and (all(map(columns.named, expected.names)) or not columns.vector_columns(free))
    ):
        features = columns.as_taught(expected.names)
    else:
        features = columns.vector_columns(free) or columns.number_columns(free, expected)
    if label in features:
        raise UserError(f"column {block.title(label)} cannot be both a feature and the label")

    unused = sorted({*free} - {*features})
    left_out = [column for column in unused if not columns.is_empty(column)]
    packed = len(features) == 1 and any(map(is_vector, columns.sample(features[0])))
    trailing = range(columns.width, block.width)
    return Roles(features, packed, label, ids[0] if ids else None, meta, left_out, trailing)


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def list_titles(block: Block, columns: Sequence[int]) -> str:
    if len(columns) <= 8:
        return ", ".join(map(block.title, columns))
    return f"{list_titles(block, columns[:4])}, ..., {list_titles(block, columns[-3:])}"


class _Columns:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.names = block.names or ()
        self.by_name: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            self.by_name.setdefault(fold(name), []).append(column)
        self.samples: dict[int, list[Any]] = {}
        self.width = block.width
        # A separator at the end of each line makes a column that is not one.
        while self.width > 1 and not any(self.names[self.width - 1 :]):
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

    def folded(self, columns: Sequence[int]) -> list[str]:
        return [fold(self.names[column]) for column in columns] if self.names else []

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

    def as_taught(self, names: Sequence[str]) -> list[int]:
        if missing := [name for name in names if not self.named(name)]:
            raise UserError(
                f"the model was taught with the column {show(missing[0])}, which is missing "
                f"({len(missing)} of its {len(names)} are); if the columns have other names here, "
                "list them in the model's order with --feature-columns"
            )
        return [self.named(name)[0] for name in names]

    def is_label(self, column: int) -> bool:
        name = fold(self.names[column]) if self.names else ""
        # Beside a plain x, y is a coordinate.
        return name in LABEL_NAMES or (
            name == "y" and not any(map(self.holds_numbers, self.by_name.get("x", [])))
        )

    def is_identifier(self, column: int) -> bool:
        if not self.names:
            return False
        name = self.names[column].strip()
        # pandas and R write their row numbers first, under no name.
        return _IDENTIFIER.fullmatch(name) is not None or (column == 0 and not name)

    def holds_numbers(self, column: int) -> bool:
        present = [cell for cell in self.sample(column) if not is_missing(cell)]
        return 2 * sum(map(is_numeric, present)) >= len(present)

    def evident_label(self) -> int:
        columns = range(self.width)
        found = [column for column in columns if self.is_label(column)]
        if not self.names:
            found = [column for column in columns if not self.holds_numbers(column)]
        if len(found) != 1:
            raise UserError("say which column holds the labels with --label-column")
        return found[0]

    def vector_columns(self, free: list[int]) -> list[int]:
        found = [column for column in free if any(map(is_vector, self.sample(column)[:3]))]
        usual = [c for c in found if self.names and fold(self.names[c]) in _VECTOR_NAMES]
        if len(usual or found) > 1:
            titles = list_titles(self.block, found)
            raise UserError(f"the columns {titles} hold vectors; pick one with --feature-columns")
        return usual or found

    def number_columns(self, free: list[int], expected: Layout) -> list[int]:
        candidates = [c for c in free if not self.is_label(c) and not self.is_identifier(c)]
        features = [column for column in candidates if self.holds_numbers(column)]
        if not features:
            raise UserError(
                f"found no feature among the columns ({list_titles(self.block, free)}); "
                "features are numbers, so check --delimiter and --feature-columns"
            )
        for column in filter(self.is_empty, features):
            raise UserError(
                f"column {self.block.title(column)} is empty; leave it out with --ignore-column"
            )
        # Where the dimension is known, a column too many or too few shows in the count.
        if expected.dimension is None:
            self.refuse_nameless_text(sorted({*candidates} - {*features}))
            self.refuse_serial_numbers(features[0])
        return features

    def refuse_nameless_text(self, text_columns: list[int]) -> None:
        for column in () if self.names else text_columns:
            raise UserError(
                f"column {column} (counting from 0) holds text, such as "
                f"{show(self.sample(column)[0])}; name it with --label-column, --id-column, "
                "--meta-column or --ignore-column"
            )

    def refuse_serial_numbers(self, column: int) -> None:
        if len(self.block.places) < 10:
            return
        values = self.block.numbers([column])[:200, 0].astype(np.float64)
        rising = (np.diff(values) > 0).all()
        nameless_codes = (
            not self.names and np.median(values) >= 100_000 and len({*values}) > 0.9 * len(values)
        )
        if (values % 1 == 0).all() and (rising or nameless_codes):
            raise UserError(
                f"column {self.block.title(column)} looks like an id or a time, not a feature; "
                "name it with --id-column or --ignore-column, or include it in --feature-columns"
            )
