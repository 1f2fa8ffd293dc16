"""Turn a file's blocks into checked batches of vectors, labels, ids and meta."""

import dataclasses
import itertools
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from a2ing import encoders
from a2ing.errors import UserError
from a2ing.files import exported
from a2ing.files.block import GAPS_NEED_FIELDS, Block
from a2ing.files.cells import is_blank, to_text
from a2ing.files.columns import list_titles
from a2ing.files.fields import infer_fields, numbers_of, read_records
from a2ing.files.labels import LabelColumn
from a2ing.files.parts import read_parts
from a2ing.files.progress import progress_bar
from a2ing.files.roles import Roles, assign_roles, first_columns
from a2ing.files.source import Layout, Source
from a2ing.files.vectors import Matrix, stack_matrices
from a2ing.learning import JUNK, MAX_MAGNITUDE

_TOTAL = re.compile(r"(grand )?(totals?|sum)\b", re.IGNORECASE)
_UNKNOWN = Layout()


@dataclass(frozen=True)
class FileBatch:
    """Consecutive records. A list is None if the file has no such column, an item if it is empty.

    `X` is a matrix of vectors, or a list of texts or of dicts for an encoder. `start` counts the
    records before this batch; `block` can say where a row is in the file.
    """

    X: Any
    labels: list[str | None] | None
    ids: list[str | None] | None
    meta: list[Any] | None
    authors: list[str | None] | None
    start: int
    layout: Layout
    block: Block

    def __len__(self) -> int:
        return len(self.block.places)

    def ids_or_numbers(self, prefix: str = "") -> list[str]:
        """A record without an id goes by its number in the file, from 0."""
        ids = self.ids or itertools.repeat(None, len(self))
        return [known or f"{prefix}{number}" for number, known in enumerate(ids, self.start)]


@contextmanager
def open_batches(
    source: Source,
    expected: Layout = _UNKNOWN,
    *,
    activity: str | None = "Reading",
    labelled: bool = False,
    announce: bool = True,
) -> Iterator[Iterator[FileBatch]]:
    """Stream a file in bounded memory. The first bad row raises a UserError that names its line.

    `activity` titles the progress bar, if there is to be one. With `labelled`, every row needs a
    label. With `announce`, the columns used and left out are named on standard error.
    """

    def batches() -> Generator[FileBatch]:
        try:
            with closing(read_parts(source, expected)) as blocks:
                for batch in _batches(blocks, source, expected, labelled, announce):
                    yield batch
                    advance(batch.block.done, batch.start + len(batch))
        except UserError as error:
            raise UserError(f"{source.path}: {error}") from error
        except ModuleNotFoundError as error:
            raise UserError(
                f"reading {source.path} needs the package {error.name}. Install a2ing with its "
                "`files` extra; in a clone: pip install '.[files]'"
            ) from error

    with progress_bar(activity) as advance, closing(batches()) as stream:
        yield stream


def read_labelled(source: Source, expected: Layout = _UNKNOWN) -> tuple[Matrix, NDArray[np.str_]]:
    """A whole file in memory, but for junk: its vectors, encoded if need be, and their labels."""
    parts, labels = [], []
    with open_batches(source, expected, labelled=True) as batches:
        for batch in batches:
            layout, X = batch.layout, batch.X
            if isinstance(X, list):
                X = encoders.load(layout.encoder, layout.fields, layout.dimension).encode(X)
            kept = [row for row, label in enumerate(batch.labels or ()) if label != JUNK]
            parts.append(X if len(kept) == len(batch) else X[kept])
            labels += [label for label in batch.labels or () if label != JUNK]
    return stack_matrices(parts), np.array(labels)


def _batches(
    blocks: Iterator[Block], source: Source, expected: Layout, labelled: bool, announce: bool
) -> Iterator[FileBatch]:
    if (first := next(blocks, None)) is None or not first.width:
        raise UserError("the file holds no records")
    if is_exported := exported.is_exported(first):
        source = exported.with_known_roles(source)
        first, blocks = exported.as_stored(first), map(exported.as_stored, blocks)
    columns = first_columns(first, expected)
    roles = assign_roles(columns, source, expected, need_label=labelled and not source.label)
    first, labels = columns.block, None
    if roles.label is not None:
        labels = LabelColumn(first, roles.label, required=labelled, exact=source.exact_labels)
    layout = dataclasses.replace(expected, first_index=first.first_index)
    if expected.encoder == "vector":
        layout = dataclasses.replace(layout, names=_feature_names(first, roles))
    elif expected.encoder == "fields" and not expected.fields:
        layout = dataclasses.replace(layout, fields=infer_fields(first, roles.features))
    if announce:
        _announce(first, roles, layout)

    start, sums = 0, np.zeros(len(roles.features))
    for block in itertools.chain(
        [first], (each.select(first.names, first.width) for each in blocks)
    ):
        for column in roles.trailing:
            block.convert(column, _refuse_value)
        X: Any
        if layout.fields:
            X = read_records(block, roles.features, layout.fields)
        elif layout.reads_text:
            X = block.convert(roles.features[0], _text)
        else:
            X = _features(block, roles, layout.dimension)
            layout = dataclasses.replace(layout, dimension=X.shape[1])
        if not (roles.packed or layout.reads_text):
            numbers = numbers_of(X) if layout.fields else X
            sums += numbers.sum(axis=0, dtype=np.float64)
            _refuse_totals(block, numbers[-1], sums, rows=start + len(X))
        names = labels.read(block) if labels else None
        yield FileBatch(
            X,
            [source.label for _ in block.places] if source.label else names,
            None if roles.id is None else block.convert(roles.id, to_text),
            _meta(block, roles, source),
            block.convert(exported.BY, to_text) if is_exported else None,
            start,
            layout,
            block,
        )
        start += len(block.places)


def _announce(block: Block, roles: Roles, layout: Layout) -> None:
    heading = "Text" if layout.reads_text else "Vectors" if roles.packed else "Features"
    used = f"Fields: {layout.fields!r}" if layout.fields else None
    print(used or f"{heading}: {list_titles(block, roles.features)}", file=sys.stderr)
    if roles.left_out:
        print(f"Not used as features: {list_titles(block, roles.left_out)}", file=sys.stderr)


def _text(cell: Any) -> str:
    if cell is None:
        raise ValueError("the text is missing")
    return to_text(cell) or ""


def _feature_names(block: Block, roles: Roles) -> tuple[str, ...] | None:
    if roles.packed or not block.names:
        return None
    names = tuple(block.names[column] for column in roles.features)
    return names if all(names) and len(set(names)) == len(names) else None


def _features(block: Block, roles: Roles, dimension: int | None) -> Matrix:
    if not roles.packed and dimension not in (None, len(roles.features)):
        raise UserError(
            f"found {len(roles.features)} feature columns ({list_titles(block, roles.features)}), "
            f"but the dimension is {dimension}; say what the others are with --label-column, "
            "--id-column or --ignore-column, or list the features with --feature-columns"
        )
    # A number too large for float32 becomes infinity, and is refused below.
    with np.errstate(over="ignore"):
        if roles.packed:
            X = block.vectors(roles.features[0], dimension)
        else:
            X = block.numbers(roles.features)
    if dimension not in (None, X.shape[1]):
        problem = f"the vector has {X.shape[1]} values, but the dimension is {dimension}"
        raise block.error(0, roles.features[0], problem)

    dense = isinstance(X, np.ndarray)
    values = X.ravel() if dense else X.data
    if values.size and not -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        at = int(np.argmin(np.abs(values) <= MAX_MAGNITUDE))
        row = at // X.shape[1] if dense else int(np.searchsorted(X.indptr, at, "right")) - 1
        problem = f"exceeds {MAX_MAGNITUDE:g}"
        if np.isnan(values[at]):
            problem = "is missing or NaN" + ("" if roles.packed else f"; {GAPS_NEED_FIELDS}")
        raise block.error(row, roles.features[at % len(roles.features)], f"a value {problem}")
    return X


def _refuse_value(cell: Any) -> None:
    if not is_blank(cell):
        raise ValueError("the file began with this column empty; move a full row to the top")


def _refuse_totals(block: Block, last: NDArray[Any], sums: NDArray[Any], rows: int) -> None:
    if rows > 2 and last.any() and np.allclose(2 * last, sums, rtol=1e-3, atol=1e-2):
        cell = block.values(0)[-1]
        if is_blank(cell) or _TOTAL.match(str(cell).strip()):
            raise block.error(-1, 0, "this row holds the totals of the others; remove it")


def _meta(block: Block, roles: Roles, source: Source) -> list[Any] | None:
    if not roles.meta:
        return None
    if not source.meta_columns:
        return [None if is_blank(cell) else cell for cell in block.values(roles.meta[0])]
    keys = [block.names[column] if block.names else str(column) for column in roles.meta]
    rows = zip(*map(block.values, roles.meta), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]
