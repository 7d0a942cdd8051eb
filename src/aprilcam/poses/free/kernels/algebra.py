"""Vectors and rotations as tuples, which stay in registers."""

import math

from aprilcam.geometry.plane import Reals
from aprilcam.model.compiling import kernel

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]  # rows


@kernel
def vector(values: Reals, start: int) -> Vector:
    return values[start], values[start + 1], values[start + 2]


@kernel
def put(values: Reals, start: int, a: Vector) -> None:
    values[start], values[start + 1], values[start + 2] = a


@kernel
def matrix(m: Reals) -> Matrix:
    return (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2]), (m[2, 0], m[2, 1], m[2, 2])


@kernel
def put_matrix(values: Reals, m: Matrix) -> None:
    for row in range(3):
        values[row, 0], values[row, 1], values[row, 2] = m[row]


@kernel
def moved(a: Vector, b: Vector, share: float) -> Vector:
    """a + share * b"""
    return a[0] + share * b[0], a[1] + share * b[1], a[2] + share * b[2]


@kernel
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def unit(a: Vector) -> Vector:
    return scaled(a, 1.0 / math.sqrt(dot(a, a)))


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def apply(m: Matrix, a: Vector) -> Vector:
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@kernel
def transposed(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@kernel
def product(a: Matrix, b: Matrix) -> Matrix:
    columns = transposed(b)
    return apply(columns, a[0]), apply(columns, a[1]), apply(columns, a[2])


@kernel
def turned(a: Vector, turn: Vector) -> Vector:
    angle = math.sqrt(dot(turn, turn)) + 1e-30
    axis = scaled(turn, 1.0 / angle)
    sideways = cross(axis, a)
    return moved(moved(a, sideways, math.sin(angle)), cross(axis, sideways), 1.0 - math.cos(angle))


@kernel
def turned_matrix(m: Matrix, turn: Vector) -> Matrix:
    x, y, z = transposed(m)
    x, y = unit(turned(x, turn)), turned(y, turn)
    # Made orthogonal again, as rounding would build up over hours of frames.
    z = unit(cross(x, y))
    return transposed((x, cross(z, x), z))


@kernel
def turn_between(start: Matrix, end: Matrix) -> Vector:
    m = product(end, transposed(start))
    axis = m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1]
    sine = math.sqrt(dot(axis, axis)) + 1e-30
    return scaled(axis, math.atan2(sine, m[0][0] + m[1][1] + m[2][2] - 1.0) / sine)


@kernel
def reflection(normal: Vector) -> Matrix:
    x, y, z = scaled(normal, -2.0)
    return (
        moved((1.0, 0.0, 0.0), normal, x),
        moved((0.0, 1.0, 0.0), normal, y),
        moved((0.0, 0.0, 1.0), normal, z),
    )


@kernel
def squared_sigmas(a: Vector, covariance: Reals, start: int) -> float:
    """The squared Mahalanobis length of `a` under the 3 x 3 block at `start`."""
    x, y = vector(covariance[start], start), vector(covariance[start + 1], start)
    z = vector(covariance[start + 2], start)
    adjugate = cross(y, z), cross(z, x), cross(x, y)
    return dot(a, apply(adjugate, a)) / dot(x, adjugate[0])


@kernel
def eliminate(normal: Reals, count: int) -> None:
    """Sweeps the first `count` unknowns out of symmetric normal equations, in place.

    Their block becomes their covariance, their rows become the solution for each other column, and the rest
    becomes what is left of the other columns once they are fitted.
    """
    size = len(normal)
    for pivot in range(count):
        inverse = 1.0 / normal[pivot, pivot]
        normal[pivot, pivot] = 1.0
        for column in range(size):
            normal[pivot, column] *= inverse
        for row in range(size):
            if row != pivot:
                factor = normal[row, pivot]
                normal[row, pivot] = 0.0
                for column in range(size):
                    normal[row, column] -= factor * normal[pivot, column]
