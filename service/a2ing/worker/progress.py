"""Telling the journal how far the inputs are read, so that the state does not rest on the group."""

import math
import time

from a2ing.state import journal
from a2ing.state.positions import Position

# With every commit, each worker would write to the one journal partition.
_FLOOR_SECONDS = 5


class Progress:
    """For one assignment: it takes each entry that it has made to be committed."""

    def __init__(self, journalled: dict[str, Position], internal_ids: dict[str, str]) -> None:
        self._journalled = dict(journalled)
        self._internal = {role: Position(id, {}) for role, id in internal_ids.items()}
        self._floor_due = -math.inf

    def report_soon(self) -> None:
        self._floor_due = -math.inf

    def entries(self, positions: dict[str, Position]) -> list[journal.Consumed]:
        new = {role: at for role, at in positions.items() if at.offsets} | self._internal
        new = {role: at for role, at in new.items() if not self._is_journalled(role, at)}
        if time.monotonic() < self._floor_due:
            new.pop("features", None)
        elif "features" in new:
            self._floor_due = time.monotonic() + _FLOOR_SECONDS
        self._journalled |= new
        return [journal.Consumed(role, position) for role, position in new.items()]

    def _is_journalled(self, role: str, position: Position) -> bool:
        known = self._journalled.get(role)
        return (
            known is not None
            and known.topic_id == position.topic_id
            and position.offsets.items() <= known.offsets.items()
        )
