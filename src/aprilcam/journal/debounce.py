class Debounced:
    """A yes or no that changes only once the new answer has held for a while."""

    def __init__(self, rise_s: float, fall_s: float, state: bool = False) -> None:
        self.state = state
        self.changed_at = 0.0
        self._hold_s = (rise_s, fall_s)
        self._differs_since: float | None = None

    def update(self, value: bool, stamp: float) -> bool:
        """True when the state flips. `changed_at` is then when the change began, not when it was believed."""
        if value == self.state:
            self._differs_since = None
            return False
        if self._differs_since is None:
            self._differs_since = stamp
        if stamp - self._differs_since < self._hold_s[self.state]:
            return False
        self.state, self.changed_at, self._differs_since = value, self._differs_since, None
        return True

    def interrupt(self) -> None:
        """Time in which nothing could be seen is no evidence of a change."""
        self._differs_since = None
