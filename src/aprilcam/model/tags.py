"""What a tag is called, and what one picture showed of tags."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Family = Literal["apriltag", "aruco"]
FAMILIES: tuple[Family, Family] = ("apriltag", "aruco")
DEFAULT_DICTIONARIES: dict[Family, str] = {"apriltag": "36h11", "aruco": "4x4_50"}


class TagId(NamedTuple):
    family: Family
    number: int

    def __str__(self) -> str:
        """Also the name of a robot that has not been given one."""
        return f"{self.family}_{self.number}"


@dataclass(frozen=True)
class Detections:
    """Two copies of one id are two rows."""

    families: list[Family]
    numbers: NDArray[np.int32]
    corners: NDArray[np.float64]  # N x 4 x 2 pixels: front-left, front-right, back-right, back-left
    sigmas: NDArray[np.float64]  # standard deviation of the centre along one axis, in pixels
    dictionaries: list[str] = field(default_factory=list)  # of each tag, as stored; a tracker fills it in
    view_moved: bool = False  # the background has shifted since a marker was last in view

    def __len__(self) -> int:
        return len(self.families)

    @property
    def ids(self) -> list[TagId]:
        return list(map(TagId, self.families, self.numbers.tolist()))

    @property
    def centres(self) -> NDArray[np.float64]:
        """Where the diagonals cross, which under perspective is not the corners' mean."""
        start = self.corners[:, 0]
        along = self.corners[:, 2] - start
        across = self.corners[:, 3] - self.corners[:, 1]
        gap = self.corners[:, 1] - start
        share = (gap[:, 0] * across[:, 1] - gap[:, 1] * across[:, 0]) / (
            along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0]
        )
        centres: NDArray[np.float64] = start + along * share[:, None]
        return centres
