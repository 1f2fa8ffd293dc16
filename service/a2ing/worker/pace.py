"""How many records to take at once, so that no step of the loop takes long."""

_BUDGET_SECONDS = 0.25
_FIRST = 25
_GROWTH = 8


class Pace:
    """A record may cost microseconds or a tenth of a second, according to the encoder.

    It starts small, so a worker whose batch outlasted its transaction gets through on the next try.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self.limit = min(_FIRST, most)

    def note(self, records: int, seconds: float) -> None:
        """`seconds` is the thread's own CPU time.

        Waiting for a core or for the trainer is no shorter with a smaller batch, so counting it
        would shrink the batches, and the throughput, just when the worker is busiest.
        """
        # A short batch that was quick says little, since much of its cost is fixed.
        if records >= self.limit or seconds > _BUDGET_SECONDS:
            affordable = int(records * _BUDGET_SECONDS / max(seconds, 1e-9))
            self.limit = max(1, min(affordable, _GROWTH * self.limit, self._most))
