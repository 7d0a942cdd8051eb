"""Poses: homographies from a tag's coordinates to pixels, kept as eight numbers."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.state import W_U, W_V, Doubles, Raster, X, Y

Step = tuple[float, float, float, float, float, float, float, float]


@kernel
def project(pose: Doubles, u: float, v: float) -> tuple[float, float]:
    scale = 1.0 / (pose[6] * u + pose[7] * v + 1.0)
    return (pose[0] * u + pose[1] * v + pose[2]) * scale, (pose[3] * u + pose[4] * v + pose[5]) * scale


@kernel
def corner(pose: Doubles, index: int, reach: float) -> tuple[float, float]:
    """Clockwise from the front left, of a square `reach` times the size of the black one."""
    return project(pose, reach if 0 < index < 3 else -reach, reach if index > 1 else -reach)


@kernel
def bounds(pose: Doubles, reach: float) -> tuple[float, float, float, float]:
    left = right = pose[X]
    top = bottom = pose[Y]
    for index in range(4):
        x, y = corner(pose, index, reach)
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return left, top, right, bottom


@kernel
def axes(pose: Doubles) -> tuple[float, float, float, float]:
    """At the centre: x by u, x by v, y by u, y by v."""
    x, y = pose[2], pose[5]
    return pose[0] - x * pose[6], pose[1] - x * pose[7], pose[3] - y * pose[6], pose[4] - y * pose[7]


@kernel
def half_widths(pose: Doubles) -> tuple[float, float]:
    """Pixels from the centre to the sides u = 1 and v = 1, at right angles to them. Negative if mirrored."""
    xu, xv, yu, yv = axes(pose)
    area = xu * yv - xv * yu
    return area / math.sqrt(xv * xv + yv * yv), area / math.sqrt(xu * xu + yu * yu)


@kernel
def to_tag(pose: Doubles, x: float, y: float) -> tuple[float, float]:
    """A vector in pixels as one in the tag's coordinates."""
    xu, xv, yu, yv = axes(pose)
    area = xu * yv - xv * yu
    return (yv * x - xv * y) / area, (xu * y - yu * x) / area


@kernel
def compose(pose: Doubles, step: Step) -> None:
    """Makes `step`, a homography in the tag's coordinates, happen before `pose`."""
    a, b, c, d, e, f, g, h = step
    scale = 1.0 / (pose[6] * c + pose[7] * f + 1.0)
    for row in range(3):
        first, second = pose[3 * row], pose[3 * row + 1]
        third = pose[3 * row + 2] if row < 2 else 1.0
        pose[3 * row] = (first * a + second * d + third * g) * scale
        pose[3 * row + 1] = (first * b + second * e + third * h) * scale
        if row < 2:
            pose[3 * row + 2] = (first * c + second * f + third) * scale


@kernel
def slide(pose: Doubles, x: float, y: float) -> None:
    for column in range(2):
        pose[column] += x * pose[6 + column]
        pose[3 + column] += y * pose[6 + column]
    pose[2] += x
    pose[5] += y


@kernel
def move(pose: Doubles, u: float, v: float, angle: float) -> None:
    """Carries the centre to (u, v), then turns about it. The foreshortening stays as it was."""
    xu, xv, yu, yv = axes(pose)
    slide(pose, xu * u + xv * v, yu * u + yv * v)
    cosine, sine = math.cos(angle), math.sin(angle)
    compose(pose, (cosine, -sine, 0.0, sine, cosine, 0.0, 0.0, 0.0))


@kernel
def set_from_corners(pose: Doubles, corners: Doubles) -> None:
    """`corners` is (8,): x and y by turns, clockwise from the front left."""
    x0, y0, x1, y1 = corners[0], corners[1], corners[2], corners[3]
    x2, y2, x3, y3 = corners[4], corners[5], corners[6], corners[7]
    skew_x, skew_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    pose[6] = (skew_x * (y3 - y2) - (x3 - x2) * skew_y) / area
    pose[7] = ((x1 - x2) * skew_y - skew_x * (y1 - y2)) / area
    pose[0], pose[1], pose[2] = x1 - x0 + pose[6] * x1, x3 - x0 + pose[7] * x3, x0
    pose[3], pose[4], pose[5] = y1 - y0 + pose[6] * y1, y3 - y0 + pose[7] * y3, y0
    compose(pose, (0.5, 0.0, 0.5, 0.0, 0.5, 0.5, 0.0, 0.0))


@kernel
def is_plausible(pose: Doubles, picture: Raster) -> bool:
    """Face up, wide enough to read, and not far outside the picture. False of anything not a number."""
    _, width, height = picture
    half_u, half_v = half_widths(pose)
    return bool(
        half_u > 2.0
        and half_v > 2.0
        and half_u + half_v < 2.0 * (width + height)
        and abs(pose[W_U]) + abs(pose[W_V]) < 0.7
        and 0.0 < pose[X] < width
        and 0.0 < pose[Y] < height
    )
