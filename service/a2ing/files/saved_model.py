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
    # What others keep in the file, such as the answers that `a2ing export` adds.
    rest: Tree = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        loaded_at = _modified(path)
        tree = storage.read_file(path)
        learner = Learner.from_state(tree)
        rest = {key: value for key, value in tree.items() if key not in ("model", "stream")}
        state = FileState.of(tree, path)
        layout = Layout(learner.settings.dimension, state.names, state.first_index)
        return cls(path, learner, layout, state.version, loaded_at, rest)

    def check_writable(self) -> None:
        folder = self.path.resolve().parent
        if not os.access(folder, os.W_OK | os.X_OK):
            raise UserError(f"cannot save {self.path}: {folder} is missing or is not writable")

    def save(self) -> None:
        if _modified(self.path) != self.loaded_at:
            raise UserError(
                f"{self.path} was changed by another program meanwhile, so it was left alone; "
                "run this command again"
            )
        state = FileState(self.layout.names, self.layout.first_index, self.version)
        storage.write_file(self.path, self.rest | self.learner.state() | state.tree())


def _modified(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None
