"""How the estimator's entry points are compiled."""

from pathlib import Path

from aprilcam.model.compiling import Function, entry_kernel


def estimator_kernel(function: Function) -> Function:
    """It keeps the interpreter's lock: a call is shorter than the wait to get that back."""
    return entry_kernel(function, also=[Path(__file__).parents[1] / "state.py"], nogil=False)
