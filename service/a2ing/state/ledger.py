"""What the service keeps beside the model. It is cheap to change, so the loop keeps it current."""

from typing import NamedTuple, Self

from msgspec import Struct, field

from a2ing import storage
from a2ing.state import journal, positions
from a2ing.state.changes import Refusal
from a2ing.state.label_index import LabelIndex
from a2ing.state.positions import Position
from a2ing.state.requests import OpenRequests
from a2ing.storage import Tree

_REFUSALS_KEPT = 1000


class Outcome(NamedTuple):
    applied: bool
    error: str | None


class Ledger(Struct, dict=True):
    """`position` and the fields that end in `_at` are journal offsets."""

    format: int = storage.FORMAT_VERSION
    generation: int = 0
    position: int = 0
    changed_at: int = 0
    retracted_at: int = 0
    requests: OpenRequests = field(default_factory=OpenRequests)
    inputs: dict[str, Position] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)
    checkpoint: journal.Checkpointed | None = None

    def __post_init__(self) -> None:
        self.labels = LabelIndex()  # not a field, as it is stored as arrays

    def tree(self) -> Tree:
        return {"ledger": journal.to_tree(self), "labels": self.labels.tree()}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        ledger: Self = journal.from_tree(tree.get("ledger"), cls)
        if ledger.format > 1:
            ledger.labels = LabelIndex.from_tree(tree.get("labels", {}))
        return ledger

    def note_consumed(self, role: str, position: Position) -> None:
        known = self.inputs.get(role, position)
        if role == "labels" and not positions.same_topic(known.topic_id, position.topic_id):
            self.refusals.clear()  # their offsets mean nothing on the new topic
        positions.advance(self.inputs, role, position)

    def note_refusal(self, refusal: Refusal) -> None:
        self.refusals.append(refusal)
        del self.refusals[:-_REFUSALS_KEPT]

    def outcome(self, partition: int, offset: int) -> Outcome | None:
        """What came of a recent message of the labels topic. None while it waits."""
        read = self.inputs.get("labels")
        if read is None or read.offsets.get(partition, 0) <= offset:
            return None
        for refusal in self.refusals:
            if refusal.offset == offset and refusal.partition == partition:
                return Outcome(False, refusal.error)
        return Outcome(True, None)
