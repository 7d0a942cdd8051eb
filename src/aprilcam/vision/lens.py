"""Learns from all the tags together how the lens bends each of them.

A homography cannot bend, and a wide lens puts the corners of a 30-pixel tag a tenth of a pixel from where its
inner edges say they are. One small tag barely shows that, but radial distortion bends every tag by its
area times its offset from the middle of the picture times a curvature that varies slowly with that offset.
"""

from aprilcam.model.compiling import kernel
from aprilcam.vision.homography import half_widths, to_tag
from aprilcam.vision.state import BEND_U, ROW, Raster, Record, X, Y

MEMORY = 0.99  # the share of the evidence that is kept from one frame to the next
USUAL_CURVATURE = 0.3  # k1, with the picture's width for a focal length


@kernel
def _bend_by_curvature(track: Record, picture: Raster) -> tuple[float, float, float]:
    """Along u and v, and the squared distance from the middle of the picture."""
    _, width, height = picture
    half_u, half_v = half_widths(track.pose)
    x, y = track.pose[X] / width - 0.5, (track.pose[Y] - 0.5 * height) / width
    u, v = to_tag(track.pose, x, y)
    scale = (half_u * half_u + half_v * half_v) / width
    return u * scale, v * scale, 4.0 * (x * x + y * y)


@kernel
def expected_bend(track: Record, work: Record, picture: Raster) -> tuple[float, float]:
    u, v, radius = _bend_by_curvature(track, picture)
    curvature = work.curvature[0] + work.curvature[1] * radius
    return u * curvature, v * curvature


@kernel
def observe_bend(track: Record, work: Record, picture: Raster) -> None:
    """Call straight after a fit. Its prior is taken back out, so that only the picture's evidence counts."""
    slopes, sums = _bend_by_curvature(track, picture), work.lens_sums
    radius = slopes[2]
    for axis in range(2):
        prior_weight, slope = work.prior_weight[BEND_U + axis], slopes[axis]
        weight = max(0.0, prior_weight * (1.0 - prior_weight * track.covariance[(BEND_U + axis) * (ROW + 1)]))
        assumed = (work.curvature[0] + work.curvature[1] * radius) * slope
        force = slope * (prior_weight * (track.bend[axis] - assumed) + weight * assumed)
        for power in range(3):
            sums[power] += weight * slope * slope * radius**power
        sums[3] += force
        sums[4] += force * radius


@kernel
def update_curvature(work: Record) -> None:
    sums = work.lens_sums
    first, both, second = sums[0] + USUAL_CURVATURE**-2, sums[1], sums[2] + USUAL_CURVATURE**-2
    determinant = first * second - both * both
    work.curvature[0] = min(max((second * sums[3] - both * sums[4]) / determinant, -3.0), 1.0)
    work.curvature[1] = min(max((first * sums[4] - both * sums[3]) / determinant, -3.0), 1.0)
    for index in range(5):
        sums[index] *= MEMORY
