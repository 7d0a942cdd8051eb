"""The state that the field process owns, and every rule for changing it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aprilcam.field.field import Field

__all__ = ["Field"]


def __getattr__(name: str) -> Any:
    # Other processes import the snapshot alone, and should not pay for the pose pipeline.
    if name != "Field":
        raise AttributeError(name)
    from aprilcam.field.field import Field

    return Field
