"""Decide which columns are features, label, id and meta."""

from dataclasses import dataclass

from a2ing.encoders import parse_fields
from a2ing.errors import UserError
from a2ing.files import candidates, exported
from a2ing.files.block import Block
from a2ing.files.columns import Columns, fold
from a2ing.files.source import Layout, Source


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


def first_columns(block: Block, expected: Layout) -> Columns:
    return Columns(block, ["id", "meta", *_field_paths(block, expected)])


def assign_roles(columns: Columns, source: Source, expected: Layout, *, need_label: bool) -> Roles:
    """Judge by the file's first block."""
    block = columns.block
    label = None if source.label_column is None else columns.find(source.label_column)
    if label is None and need_label:
        label = candidates.label_column(columns)
    meta = [columns.find(column) for column in source.meta_columns] or columns.named("meta")
    ids = columns.named("id") if source.id_column is None else [columns.find(source.id_column)]
    ignored = {columns.find(column) for column in source.ignore_columns}
    if not source.meta_columns:
        meta = [column for column in meta if column not in ignored]
    if source.id_column is None:
        ids = [column for column in ids if column not in ignored and column != label]
    # Text or a field that is shown to the person who labels is still there to be learned from.
    shown = meta if expected.encoder == "vector" or not source.meta_columns else []
    spoken_for = {*ids, *shown, *ignored, *([] if label is None else [label])}
    spoken_for |= columns.within(spoken_for)
    free = [
        column
        for column in (*range(columns.width), *range(block.width, len(columns.names)))
        if column not in spoken_for and not columns.holds_objects(column)
    ]

    features = _features(columns, free, source, expected)
    if label in features:
        raise UserError(f"column {block.title(label)} cannot be both a feature and the label")
    unused = [] if source.feature_columns else sorted({*free} - {*features, *meta})
    left_out = [column for column in unused if not columns.is_empty(column)]
    packed = (
        expected.encoder == "vector"
        and len(features) == 1
        and candidates.holds_vectors(columns, features[0])
    )
    trailing = range(columns.width, block.width)
    return Roles(features, packed, label, ids[0] if ids else None, meta, left_out, trailing)


def _features(columns: Columns, free: list[int], source: Source, expected: Layout) -> list[int]:
    listed = [column for span in source.feature_columns for column in columns.span(span)]
    if expected.reads_text:
        if listed:
            raise UserError(f"the encoder {expected.encoder} reads one column: give --text-column")
        named = source.text_column
        column = columns.find(named) if named else candidates.text_column(columns, free)
        if columns.is_empty(column):
            raise UserError(f"column {columns.block.title(column)} is empty; give --text-column")
        return [column]
    if source.text_column:
        raise UserError(f"--text-column needs an --encoder for text, not {expected.encoder}")

    names = expected.names or _field_paths(columns.block, expected)
    if listed and not (names and {*map(fold, names)} == {*map(columns.folded, listed)}):
        return listed
    if expected.encoder == "fields":
        return columns.as_taught(names) if names else candidates.field_columns(columns, free)
    if names and columns.names and all(map(columns.named, names)):
        return columns.as_taught(names)
    if vectors := candidates.vector_columns(columns, free, expected):
        return vectors
    if names and columns.names:
        return columns.as_taught(names)
    return candidates.number_columns(columns, free, expected)


def _field_paths(block: Block, expected: Layout) -> list[str]:
    paths = [field.path for field in parse_fields(expected.fields)] if expected.fields else []
    return [*map(exported.column_of_field, paths)] if exported.is_exported(block) else paths
