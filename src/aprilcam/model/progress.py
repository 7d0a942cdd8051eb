"""How a long operation reports on itself, and learns that it is no longer wanted."""

from collections.abc import Callable

# Takes the feedback as keywords. Raises `Cancelled` once the caller has cancelled.
Progress = Callable[..., None]


def no_progress(**_feedback: object) -> None:
    """For a caller that neither listens nor cancels."""
