"""What one tag in one picture says of its body's state."""

import math

from aprilcam.geometry.plane import Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.free.kernels.algebra import (
    Matrix,
    Vector,
    apply,
    cross,
    dot,
    matrix,
    moved,
    product,
    put,
    reflection,
    scaled,
    transposed,
    turned,
    unit,
    vector,
)
from aprilcam.poses.free.state import CLOCK, COLUMNS, READOUT, RESIDUAL, Record, Records

_NEAREST_CM = 0.1
# The tracker fits a homography, whose perspective terms are less certain than its size and stretch.
_KEYSTONE_WEIGHT = 0.8


@kernel
def edges(corners: Reals) -> tuple[Vector, Vector, Vector]:
    """A square's centre, its edge from back to front, and its edge from right to left."""
    a, b, c, d = vector(corners[0], 0), vector(corners[1], 0), vector(corners[2], 0), vector(corners[3], 0)
    centre = scaled(moved(moved(a, b, 1.0), moved(c, d, 1.0), 1.0), 0.25)
    return centre, moved(moved(a, b, 1.0), centre, -2.0), moved(moved(a, d, 1.0), centre, -2.0)


@kernel
def area(corners: Reals) -> float:
    ax, ay = corners[2, 0] - corners[0, 0], corners[2, 1] - corners[0, 1]
    return float(abs(ax * (corners[3, 1] - corners[1, 1]) - ay * (corners[3, 0] - corners[1, 0])) / 2)


@kernel
def line_of_sight(seen: Record, camera: Record) -> Vector:
    x = y = 0.0
    for corner in range(4):
        x, y = x + seen.rays[corner, 0], y + seen.rays[corner, 1]
    return unit(apply(transposed(matrix(camera.rotation)), (x, y, 4.0)))


@kernel
def mean_delay(sightings: Records, number: int, camera: Record) -> float:
    """From a camera's stamp to when it exposed the middle of the tags that it sees of the body."""
    total = count = 0.0
    for seen in sightings:
        if seen.camera == number:
            for axis in range(2):
                middle = (seen.pixels[0, axis] + seen.pixels[2, axis] + 1.0) / 2
                total += (middle / camera.image_size[axis] - 0.5) * camera.readout[axis]
            count += 1.0
    return total / count


@kernel
def stretch_per_speed(seen: Record, camera: Record) -> float:
    """The variance of a tag's stretch, for a unit variance of speed times readout."""
    front = edges(seen.shape)[1]
    return float(area(seen.pixels) / (camera.image_size[1] ** 2 * dot(front, front)))


@kernel
def _after(mean: Reals, start: int, seconds: float) -> Vector:
    return moved(
        vector(mean, start), moved(vector(mean, start + 6), vector(mean, start + 12), seconds / 2), seconds
    )


@kernel
def linearise(
    seen: Record, camera: Record, rotation: Matrix, mean: Reals, stamp: float, work: Record
) -> None:
    """Fills `work.rows`, two for each corner and in standard deviations.

    Each corner is compared with where the body was when its own row of the picture was exposed.
    """
    rows, to_camera = work.rows, matrix(camera.rotation)
    offset, lean, start = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), seen.stamp - stamp
    if seen.slot:
        offset, lean = vector(mean, seen.slot), vector(mean, seen.slot + 3)
        start += mean[seen.slot + CLOCK]
    offset = moved(offset, vector(camera.position, 0), -1.0)
    for corner in range(4):
        across = (seen.pixels[corner, 0] + 0.5) / camera.image_size[0] - 0.5
        down = (seen.pixels[corner, 1] + 0.5) / camera.image_size[1] - 0.5
        time = start + across * camera.readout[0] + down * camera.readout[1]
        arm = turned(apply(rotation, vector(seen.shape[corner], 0)), moved(_after(mean, 3, time), lean, 1.0))
        x, y, z = apply(to_camera, moved(moved(_after(mean, 0, time), offset, 1.0), arm, 1.0))
        nearness = 1.0 / max(z, _NEAREST_CM)
        velocity = moved(vector(mean, 6), cross(vector(mean, 9), arm), 1.0)
        for axis in range(2):
            ray = (y if axis else x) * nearness
            row = rows[2 * corner + axis]
            by_position = scaled(moved(to_camera[axis], to_camera[2], -ray), nearness)
            put(row, 0, by_position)
            put(row, 3, cross(arm, by_position))
            by_time = dot(by_position, velocity)
            row[READOUT], row[READOUT + 1] = by_time * across, by_time * down
            row[RESIDUAL] = seen.rays[corner, axis] - ray
            work.flow[corner, axis] = by_time
    _straighten(seen, camera, work)
    # An error that the four corners share takes weight from their mean alone.
    shared = (1.0 - seen.sigma / math.sqrt(seen.sigma**2 + 4.0 * seen.shift**2)) / 4.0
    for axis in range(2):
        for column in range(COLUMNS):
            even = rows[axis, column] + rows[4 + axis, column]
            odd = rows[2 + axis, column] + rows[6 + axis, column]
            keystone = (1.0 - _KEYSTONE_WEIGHT) * (even - odd) / 4.0
            for corner in range(4):
                doubted = shared * (even + odd) + (-keystone if corner % 2 else keystone)
                rows[2 * corner + axis, column] = (rows[2 * corner + axis, column] - doubted) / seen.sigma


@kernel
def _along_edges(values: Reals) -> tuple[complex, complex]:
    """How a pair given at each corner changes from the tag's centre to its front, and to its left."""
    first = complex(values[0, 0] - values[2, 0], values[0, 1] - values[2, 1]) * 0.25
    second = complex(values[1, 0] - values[3, 0], values[1, 1] - values[3, 1]) * 0.25
    return first + second, first - second


@kernel
def _straighten(seen: Record, camera: Record, work: Record) -> None:
    """A rolling shutter bends a turning tag, and the tracker fits a straight one to it.

    With u to the front and v to the left, the bend is uu * u² + uv * u * v + vv * v². A homography can follow
    (u², uv) and (uv, v²), and a tag's edges weigh the two parts of each about equally.
    """
    front, left = _along_edges(seen.rays)
    flow_u, flow_v = _along_edges(work.flow)
    pixels_u, pixels_v = _along_edges(seen.pixels)
    to_u = left.conjugate() * (1.0 / (front * left.conjugate()).imag)
    to_v = front.conjugate() * (1.0 / (left * front.conjugate()).imag)
    for side in range(2):
        time_u = (pixels_u.imag if side else pixels_u.real) / camera.image_size[side]
        time_v = (pixels_v.imag if side else pixels_v.real) / camera.image_size[side]
        uu, uv, vv = flow_u * time_u, flow_u * time_v + flow_v * time_u, flow_v * time_v
        tilt_u = ((uu * to_u).imag + (uv * to_v).imag) / 2
        tilt_v = ((vv * to_v).imag + (uv * to_u).imag) / 2
        shift = (front * tilt_u + left * tilt_v - uu - vv) * 0.5
        keystone = front * tilt_v + left * tilt_u - uv
        for corner in range(4):
            change = shift - keystone if corner % 2 else shift + keystone
            for axis in range(2):
                row, part = work.rows[2 * corner + axis], change.imag if axis else change.real
                row[READOUT + side] += part
                row[RESIDUAL] -= part * camera.readout[side]


@kernel
def rough_pose(seen: Record, camera: Record) -> tuple[Matrix, Vector]:
    """One of the two poses that explain the tag's outline if perspective is ignored."""
    to_world, sight = transposed(matrix(camera.rotation)), line_of_sight(seen, camera)
    front = left = (0.0, 0.0, 0.0)
    for corner in range(4):
        ray = apply(to_world, (seen.rays[corner, 0], seen.rays[corner, 1], 1.0))
        ray = scaled(ray, 0.5 / dot(ray, sight))
        front = moved(front, ray, 1.0 if corner < 2 else -1.0)
        left = moved(left, ray, -1.0 if 0 < corner < 3 else 1.0)
    ff, ll, fl = dot(front, front), dot(left, left), dot(front, left)
    widest = (ff + ll) / 2 + math.hypot((ff - ll) / 2, fl)
    front = unit(moved(front, sight, math.sqrt(max(widest - ff, 0.0))))
    left = unit(moved(left, sight, -math.copysign(math.sqrt(max(widest - ll, 0.0)), fl)))
    centre, own_front, own_left = edges(seen.shape)
    distance = math.sqrt(dot(own_front, own_front) / widest)
    own_front, own_left = unit(own_front), unit(own_left)
    rotation = product(
        transposed((front, left, cross(front, left))), (own_front, own_left, cross(own_front, own_left))
    )
    return rotation, moved(moved(vector(camera.position, 0), sight, distance), apply(rotation, centre), -1.0)


@kernel
def mirrored(seen: Record, camera: Record, rotation: Matrix, position: Vector) -> tuple[Matrix, Vector]:
    """The other pose with nearly the same outline: the tag reflected along the line of sight."""
    centre, front, left = edges(seen.shape)
    place = moved(position, apply(rotation, centre), 1.0)
    sight = unit(moved(place, vector(camera.position, 0), -1.0))
    other = product(reflection(sight), product(rotation, reflection(unit(cross(front, left)))))
    return other, moved(place, apply(other, centre), -1.0)


@kernel
def camera_error(seen: Record, camera: Record, rotation: Matrix, position: Vector, work: Record) -> None:
    """Sets `work.block` to the covariance that the calibration and the tag's size give the body's pose."""
    arm = apply(rotation, edges(seen.shape)[0])
    reach = moved(moved(position, arm, 1.0), vector(camera.position, 0), -1.0)
    distance = math.sqrt(dot(reach, reach))
    to_pose = work.map
    for row in range(6):
        for column in range(9):
            to_pose[row, column] = 0.0
    for axis in range(3):
        to_pose[axis, axis], to_pose[axis, 3 + axis], to_pose[3 + axis, 6 + axis] = 1.0, distance, 1.0
        to_pose[axis, 6 + (axis + 1) % 3] = -arm[(axis + 2) % 3]
        to_pose[axis, 6 + (axis + 2) % 3] = arm[(axis + 1) % 3]
    for row in range(6):
        for column in range(9):
            total = 0.0
            for term in range(9):
                total += to_pose[row, term] * seen.errors[column, term]
            work.row[column] = total
        for column in range(6):
            total = reach[row] * reach[column] * seen.size_variance if max(row, column) < 3 else 0.0
            for term in range(9):
                total += work.row[term] * to_pose[column, term]
            work.block[row, column] = total
