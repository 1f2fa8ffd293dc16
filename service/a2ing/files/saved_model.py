"""A `Learner.save` file, with what `a2ing run` keeps beside the model."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

from a2ing import storage
from a2ing.errors import UnreadableState, UserError
from a2ing.files.source import Layout
from a2ing.learning import Learner
from a2ing.storage import Tree

_LEARNERS_KEYS = ("model", "stream", "records", "untaught")


class FileState(msgspec.Struct):
    """The part of a model file that only the file commands use."""

    names: tuple[str, ...] | None = None
    first_index: int | None = None
    version: int = 0

    @classmethod
    def of(cls, tree: Tree, path: Path) -> Self:
        try:
            return msgspec.convert(tree.get("files", {}), cls)
        except msgspec.ValidationError as error:
            raise UnreadableState(f"the model {path} is malformed ({error})") from error

    def tree(self) -> Tree:
        return {"files": msgspec.to_builtins(self)}


@dataclass
class SavedModel:
    """`layout` makes later files line up with the first. `version` counts the labels learned."""

    path: Path
    learner: Learner
    layout: Layout
    version: int = 0
    loaded_at: int | None = None
    # What others keep in the file.
    rest: Tree = field(default_factory=dict)
    # The id, text or fields, and meta of each label learned now, by its key.
    records: dict[int, tuple[int, bytes]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        loaded_at = _modified(path)
        tree = storage.read_file(path)
        learner = Learner.from_state(tree)
        rest = {key: value for key, value in tree.items() if key not in _LEARNERS_KEYS}
        state = FileState.of(tree, path)
        pinned = learner.settings
        # A model that was taught a DataFrame knows its columns too.
        names = state.names or tuple(tree["model"].get("columns") or ()) or None
        layout = Layout(pinned.dimension, names, state.first_index, pinned.encoder, pinned.fields)
        return cls(path, learner, layout, state.version, loaded_at, rest)

    def save(self) -> None:
        if _modified(self.path) != self.loaded_at:
            raise UserError(
                f"{self.path} was changed by another program meanwhile, so it was left alone; "
                "run this command again"
            )
        state = FileState(self.layout.names, self.layout.first_index, self.version)
        tree = self.rest | self.learner.state() | state.tree()
        tree["model"]["columns"] = self.layout.names
        kept = [item for item in tree.get("records", ()) if item[0] not in self.records]
        tree["records"] = [*kept, *self.records.values()]
        storage.write_file(self.path, tree)


def check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UserError(f"cannot save {path}: {folder} is missing or is not writable")


def _modified(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None
