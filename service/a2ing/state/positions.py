"""How far a topic has been read, in a form that cannot be taken for another topic of its name."""

from msgspec import Struct


class Position(Struct):
    """The next offset of each partition, on the topic that has this id."""

    topic_id: str
    offsets: dict[int, int]

    def beyond(self, other: Position) -> int:
        """How many offsets this is ahead, on the partitions that both have."""
        return sum(
            max(0, at - other.offsets.get(number, at)) for number, at in self.offsets.items()
        )


def same_topic(one_id: str, other_id: str) -> bool:
    """An id is empty where the broker gives none, and then the name has to do."""
    return one_id == other_id or not one_id or not other_id


def offsets_on(topic_id: str, position: Position | None) -> dict[int, int]:
    """Nothing, if the position is on an earlier topic."""
    return position.offsets if position and same_topic(position.topic_id, topic_id) else {}


def advance(positions: dict[str, Position], role: str, new: Position) -> None:
    """Each worker reports its own partitions, in the order in which it commits them."""
    offsets = offsets_on(new.topic_id, positions.get(role)) | new.offsets
    positions[role] = Position(new.topic_id, dict(sorted(offsets.items())))
