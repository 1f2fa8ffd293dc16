"""How far a topic has been read, in a form that cannot be taken for another topic of its name."""

from msgspec import Struct


class Position(Struct):
    """The next offset of each partition, on the topic that has this id."""

    topic_id: str
    offsets: dict[int, int]


def advance(positions: dict[str, Position], role: str, new: Position) -> None:
    """Workers report their own partitions, so their reports are merged."""
    old = positions.get(role)
    offsets = dict(old.offsets) if old and old.topic_id == new.topic_id else {}
    for partition, offset in new.offsets.items():
        offsets[partition] = max(offset, offsets.get(partition, 0))
    positions[role] = Position(new.topic_id, dict(sorted(offsets.items())))
