"""After a change of leader, a consumer can stop fetching a partition and report nothing.

https://github.com/confluentinc/librdkafka/issues/4492 and
https://github.com/confluentinc/librdkafka/issues/3396 have the symptom. Both are closed, but it
was seen with 2.16. Only a new consumer helps.
"""

CHECK_SECONDS = 10


class SilenceDetector:
    def __init__(self) -> None:
        self._behind: set[tuple[int, int]] = set()  # partitions, each with its position
        self._silent: set[tuple[int, int]] = set()

    def observe(self, positions: dict[int, int], ends: dict[int, int]) -> None:
        """Call it every CHECK_SECONDS, from any thread."""
        behind = {(number, at) for number, at in positions.items() if at < ends[number]}
        self._silent, self._behind = behind & self._behind, behind

    def is_silent(self, positions: dict[int, int]) -> bool:
        """Whether a partition has stood still, with records waiting, since two checks ago."""
        return bool(self._silent & positions.items())
