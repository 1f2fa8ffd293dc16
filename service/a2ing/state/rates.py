"""Bounding how often something happens."""


class TokenBucket:
    """Allows `capacity` at once, and `per_second` in the long run. It starts full."""

    def __init__(self, per_second: float, capacity: float) -> None:
        self.capacity = capacity
        self._per_second = per_second
        self._tokens = capacity
        self._filled_at = 0.0

    def available(self, now: float) -> int:
        earned = max(0, now - self._filled_at) * self._per_second
        self._tokens, self._filled_at = min(self.capacity, self._tokens + earned), now
        return max(0, int(self._tokens))

    def take(self, amount: int, now: float) -> int:
        """Return how many of them were allowed."""
        taken = min(amount, self.available(now))
        self._tokens -= taken
        return taken
