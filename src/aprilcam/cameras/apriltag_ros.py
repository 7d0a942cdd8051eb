"""apriltag_ros's conventions, which are the AprilTag library's."""

import numpy as np
from numpy.typing import NDArray

from aprilcam.model.tags import Family

Corners = NDArray[np.float64]

_PIXEL_CENTRE = 0.5
_TAG_CORNERS = np.array([[-1.0, 1.0, 1.0], [1.0, 1.0, 1.0], [1.0, -1.0, 1.0], [-1.0, -1.0, 1.0]])


def family_name(family: Family, dictionary: str) -> str:
    return f"tag{dictionary}" if family == "apriltag" else f"aruco{dictionary.removeprefix('aruco')}"


def their_corners(corners: Corners) -> Corners:
    """AprilTag's corners start at the back-left and run the other way; its first pixel's centre is 0.5."""
    return corners[:, ::-1] + _PIXEL_CENTRE


def our_corners(corners: Corners) -> Corners:
    return corners[:, ::-1] - _PIXEL_CENTRE


def homographies(corners: Corners) -> NDArray[np.float64]:
    """N x 3 x 3, from the square of side 2 to AprilTag's corners."""
    equations = np.zeros((len(corners), 4, 2, 8))
    equations[:, :, 0, :3] = equations[:, :, 1, 3:6] = _TAG_CORNERS
    equations[..., 6:] = -corners[..., None] * _TAG_CORNERS[:, None, :2]
    terms = np.linalg.solve(equations.reshape(-1, 8, 8), corners.reshape(-1, 8, 1))[..., 0]
    return np.column_stack([terms, np.ones(len(terms))]).reshape(-1, 3, 3)
