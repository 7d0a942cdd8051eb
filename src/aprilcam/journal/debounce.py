"""Flags that ignore brief changes."""


class Debounced:
    """A flag that changes only once the new value has held for a while."""

    def __init__(self, rise_s: float, fall_s: float, state: bool = False) -> None:
        self.state = state
        self.changed_at = 0.0
        self._hold_s = (rise_s, fall_s)
        self._differs_since: float | None = None

    def update(self, value: bool, stamp: float) -> bool:
        """True when the state flips. `changed_at` is then when the change began, not when it was accepted."""
        if value == self.state:
            self._differs_since = None
            return False
        if self._differs_since is None:
            self._differs_since = stamp
        if stamp - self._differs_since < self._hold_s[self.state]:
            return False
        self.state, self.changed_at, self._differs_since = value, self._differs_since, None
        return True

    @property
    def is_steady(self) -> bool:
        return self._differs_since is None

    def interrupt(self) -> None:
        """Restarts the timer, for a gap in which nothing was observed."""
        self._differs_since = None
