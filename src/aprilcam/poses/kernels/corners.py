"""Tags' middles in the picture."""

from aprilcam.geometry.plane import Flags, Points
from aprilcam.poses.kernels.common import centre_front_left, pose_kernel


@pose_kernel
def find_centres(corners: Points, centres: Points, well_formed: Flags) -> bool:
    """Fills the last two, and says whether every tag's area is neither tiny, huge nor NaN.

    The mean of the corners is near enough for watching and looking up.
    """
    every = True
    for row in range(len(corners)):
        centres[row], front, left = centre_front_left(corners, row)
        well_formed[row] = 0.5 < abs((front * left.conjugate()).imag) < 1e12
        every &= well_formed[row]
    return every
