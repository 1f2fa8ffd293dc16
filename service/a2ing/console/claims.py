"""Keeping people out of each other's way. Claims are advice: any open request can be answered."""

import time

CLAIM_SECONDS = 5
# A page moves on without asking, so the next few are reserved too, unless the queue is short.
_AHEAD = 5
_FREE_PER_RESERVED = 4


class Claims:
    def __init__(self) -> None:
        self._held: dict[str, tuple[set[str], float]] = {}

    def renew(self, tab: str, showing: set[str], groups: list[list[str]]) -> set[str]:
        """Reserve what a browser tab shows and will show next. Return what others have reserved."""
        now = time.monotonic()
        self._held = {
            other: (held, until)
            for other, (held, until) in self._held.items()
            if until > now and other != tab
        }
        taken = {request_id for held, _ in self._held.values() for request_id in held}
        if showing:
            busy = taken | showing
            free = [rest for group in groups if (rest := set(group) - busy)]
            ahead = free[: min(_AHEAD, len(free) // _FREE_PER_RESERVED)]
            self._held[tab] = (showing - taken).union(*ahead), now + CLAIM_SECONDS
        return taken
